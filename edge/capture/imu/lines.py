"""The text that the five Razor firmwares send, as readings in one set of units."""

import math
import re
from dataclasses import dataclass

MAX_LINE_BYTES = 1024
FACTORY_MENU = "9DOF IMU Firmware"
FACTORY_SELF_TEST = "ITG: "
# What a gyroscope reads at the end of each of its ranges, in degrees a second.
GYRO_LIMITS = (250.13, 500.26, 999.0, 1998.0, 32767 / 14.375)

Vector = tuple[float, ...]

_NUMBER = r"[-+]?[0-9]{1,10}(?:\.[0-9]{1,20})?"
_FACTORY = re.compile(r"\$((?:-?[0-9]{1,5},){8}-?[0-9]{1,5})#")
_RAZOR_AHRS = re.compile(rf"#YPR=((?:{_NUMBER},){{2}}{_NUMBER})")
_ROS = re.compile(rf"#YPRAG=((?:{_NUMBER},){{8}}{_NUMBER})")
_M0 = re.compile(rf"(?:{_NUMBER}, ){{3,}}{_NUMBER}")
_FOUR_DECIMALS = re.compile(r"-?[0-9]+\.[0-9]{4}\b")
_CLOCK = re.compile(r"([0-9]{1,2}):([0-9]{2}):([0-9]{2}\.[0-9]{1,6})")
_ARTEMIS_MOTION = ("aX", "aY", "aZ", "gX", "gY", "gZ")
_ARTEMIS_DEFAULT = ("rtcDate", "rtcTime", *_ARTEMIS_MOTION, "mX", "mY", "mZ", "imu_degC", "output_Hz")
_FACTORY_COUNTS_PER_G = 256
_FACTORY_COUNTS_PER_DEGREE = 14.375
# The widest ranges of these chips, and a little. The lines have no checksum, so this is what shows damage.
_MAX_G = 17
_MAX_DEGREES_PER_SECOND = 2300


@dataclass(frozen=True, slots=True)
class Reading:
    """One line, in the board's own axes. It has `angles`, a `quaternion`, or `accel` and `gyro`.

    `angles` are yaw, pitch and roll in degrees from north, east, down. `quaternion` is w first, z up.
    `accel` is in g, +1 along the axis that points up. `gyro` is in degrees a second. `clock` is the board's
    own time in seconds. `columns` tells a whole line from one that lost its start or end.
    """

    firmware: str
    angles: Vector | None = None
    quaternion: Vector | None = None
    accel: Vector | None = None
    gyro: Vector | None = None
    clock: float | None = None
    columns: int = 0


class LineSplitter:
    """Lines from bytes, whichever way they end. An endless line takes no memory."""

    def __init__(self) -> None:
        self.overlong = 0
        self._pending = b""

    def feed(self, chunk: bytes) -> list[str]:
        *lines, rest = re.split(rb"[\r\n]+", self._pending + chunk)
        self._pending = rest[: MAX_LINE_BYTES + 1]
        self.overlong += sum(len(line) > MAX_LINE_BYTES for line in (*lines, rest))
        return [line.decode("ascii", "replace").strip() for line in lines if 0 < len(line) <= MAX_LINE_BYTES]


class Parser:
    """Remembers the Artemis's header, since its columns are the user's choice."""

    def __init__(self) -> None:
        self._artemis_columns: tuple[str, ...] = _ARTEMIS_DEFAULT

    def parse(self, line: str) -> Reading | None:
        """None for a banner, a menu, half a line or noise."""
        if match := _RAZOR_AHRS.fullmatch(line):
            return _angles("razor-ahrs", _numbers(match[1]))
        if match := _ROS.fullmatch(line):
            return _angles("ros", _numbers(match[1])[:3])
        if match := _FACTORY.fullmatch(line):
            counts = _numbers(match[1])
            accel = tuple(count / _FACTORY_COUNTS_PER_G for count in counts[:3])
            return _motion(
                "factory", accel, tuple(count / _FACTORY_COUNTS_PER_DEGREE for count in counts[3:6])
            )
        if _M0.fullmatch(line):
            return _m0(line)
        return self._artemis(tuple(line.split(",")[:-1])) if line.endswith(",") else None

    def _artemis(self, fields: tuple[str, ...]) -> Reading | None:
        if set(_ARTEMIS_MOTION) <= set(fields):
            self._artemis_columns = fields
            return None
        if len(fields) != len(self._artemis_columns):
            return None
        named = dict(zip(self._artemis_columns, fields, strict=True))
        if not all(re.fullmatch(_NUMBER, named[name]) for name in _ARTEMIS_MOTION):
            return None
        clock = None
        if "rtcTime" in named:
            if not (match := _CLOCK.fullmatch(named["rtcTime"])):
                return None
            clock = int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3])
        values = tuple(float(named[name]) for name in _ARTEMIS_MOTION)
        return _motion("artemis", tuple(milli / 1000 for milli in values[:3]), values[3:], clock)


def _m0(line: str) -> Reading | None:
    """The columns are the user's choice and have no header, but only the time is a whole number and only the
    quaternion has four decimals. Fusion starts only once the rest behave as accelerometer and gyroscope.
    """
    values = _numbers(line)
    columns, clock = len(values), None
    if line.partition(",")[0].isdigit():
        clock, values = values[0] / 1000, values[1:]
    if len(quaternion := tuple(map(float, _FOUR_DECIMALS.findall(line)))) == 4:
        sound = abs(math.hypot(*quaternion) - 1) < 0.01
        return Reading("m0", quaternion=quaternion, clock=clock, columns=columns) if sound else None
    return _motion("m0", values[:3], values[3:6], clock, columns) if len(values) >= 6 else None


def _numbers(text: str) -> Vector:
    return tuple(map(float, text.split(",")))


def _angles(firmware: str, angles: Vector) -> Reading | None:
    return Reading(firmware, angles=angles) if max(map(abs, angles)) <= 360 else None


def _motion(
    firmware: str, accel: Vector, gyro: Vector, clock: float | None = None, columns: int = 0
) -> Reading | None:
    if max(map(abs, accel)) > _MAX_G or max(map(abs, gyro)) > _MAX_DEGREES_PER_SECOND:
        return None
    return Reading(firmware, accel=accel, gyro=gyro, clock=clock, columns=columns)
