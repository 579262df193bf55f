"""The Razor IMU on a serial port.

One firmware's commands change another's saved settings, so the driver listens. The only byte that it ever
writes is Ctrl-Z, when the factory firmware waits at its menu.
"""

import math
import time
from collections import deque
from collections.abc import Sequence
from typing import Self

import serial

from edge.capture.device import SILENCE, DeviceLost, why_closed
from edge.capture.imu.lines import (
    FACTORY_MENU,
    FACTORY_SELF_TEST,
    GYRO_LIMITS,
    MAX_LINE_BYTES,
    LineSplitter,
    Parser,
    Reading,
)
from edge.capture.imu.orientation import Orientation
from edge.capture.rig import ImuSettings
from edge.messages import ImuSample

# Opening the port resets most boards, and the slowest takes 5 s to boot.
START_UP = 8.0
# After its self-test, the factory firmware blinks for this many seconds more.
BLINKING = 9.0
# It prints its menu even with autorun on, which Ctrl-Z would turn off. So wait this long for readings first.
MENU_WAIT = 0.5
# A reading that has not changed for SILENCE gives no samples. Opening the port again costs a reboot and the
# heading, so that waits until no live sensor's last digit could have stood still: this many seconds.
FROZEN = 5.0
MAX_LINES_PER_SECOND = 2000
_USUAL_BAUD_RATES = (57600, 115200)
_AGREEING_LINES = 3
_NOISE_BYTES = 24
_TEXT = bytes(range(32, 127)) + b"\t\r\n"
_AUTORUN = b"\x1a"
_WAIT = 0.05


class Imu:
    """`firmware` is None until recognised, then factory, razor-ahrs, ros, m0 or artemis.

    `warning` is None, or says why the angles cannot be trusted until the next zeroing.
    """

    def __init__(self, settings: ImuSettings, origin: float, rest: Sequence[float] | None = None) -> None:
        self.firmware: str | None = None
        self.warning: str | None = None
        self.orientation = Orientation(settings.forward, rest)
        self._settings, self._origin = settings, origin
        self._lines, self._parser = LineSplitter(), Parser()
        self._layouts: deque[tuple[str, int]] = deque(maxlen=_AGREEING_LINES)
        self._layout: tuple[str, int] | None = None
        self._arrivals: deque[float] = deque(maxlen=MAX_LINES_PER_SECOND + 1)
        self._noise = self._noise_at_this_rate = 0
        self._last_line = ""
        self._menu_heard: float | None = None
        self._blinks = False
        self._fastest = 0.0
        baud = settings.baud or _USUAL_BAUD_RATES[0]
        try:
            self._port = serial.Serial(
                settings.port, baud, timeout=_WAIT, write_timeout=SILENCE, exclusive=True
            )
        except Exception as error:  # pyserial lets termios.error through, which is no OSError
            raise DeviceLost(why_closed(settings.port, "dialout")) from error
        self._opened = self._heard = self._changed = time.monotonic()

    @property
    def rest(self) -> list[float] | None:
        """The resting pose, to hand to the next `open_imu`."""
        return self.orientation.rest

    def zero(self) -> list[float] | None:
        """Make the present pose the resting one. With no sample yet, the first will be."""
        self.warning = None
        return self.orientation.zero()

    def read(self) -> list[ImuSample]:
        """The samples that came within 50 ms, stamped on arrival."""
        try:
            chunk = self._port.read(1)
            chunk += self._port.read(self._port.in_waiting)
            now = time.monotonic()
            readings = [(line, found) for line in self._lines.feed(chunk) if (found := self._hear(line, now))]
            self._follow_baud(chunk)
            if not chunk and self._menu_heard and now - self._menu_heard > MENU_WAIT:
                self._menu_heard = None
                self._port.write(_AUTORUN)
        except DeviceLost:
            raise
        except Exception as error:
            raise DeviceLost(f"The IMU on {self._settings.port} was unplugged.") from error
        samples = []
        for index, (line, reading) in enumerate(readings, 1 - len(readings)):
            if line != self._last_line:
                self._changed, self._last_line = now, line
            self._watch_gyroscope(reading)
            if now - self._changed > SILENCE:
                continue
            if pose := self.orientation.step(reading, (now - self._heard) / len(readings)):
                # Microseconds apart, so that lines that came together keep their order when sorted.
                samples.append(ImuSample(now - self._origin + index * 1e-6, *pose, raw=line))
        if readings:
            self._heard = now
        if problem := self._problem(now):
            raise DeviceLost(f"The IMU on {self._settings.port} {problem}")
        return samples

    def _watch_gyroscope(self, reading: Reading) -> None:
        """Users choose its range, so a reading is clipped if it is at a limit that none has passed."""
        rate = max(map(abs, reading.gyro or (0,)))
        self._fastest = max(self._fastest, rate)
        for limit in GYRO_LIMITS:
            if all(math.isclose(seen, limit, rel_tol=0.002) for seen in (rate, self._fastest)):
                self.warning = (
                    f"The IMU on {self._settings.port} turned faster than its limit of {limit:.0f}°/s, so "
                    "its angles are off. Zero it again, and widen the gyroscope's range in the board's menu."
                )

    def _follow_baud(self, chunk: bytes) -> None:
        """At the wrong rate, text arrives as bytes that are not text."""
        noise = len(chunk.translate(None, _TEXT))
        self._noise += noise
        self._noise_at_this_rate += noise
        if self._noise_at_this_rate > _NOISE_BYTES and not (self._settings.baud or self._layout):
            self._port.baudrate = sum(_USUAL_BAUD_RATES) - self._port.baudrate
            self._noise_at_this_rate = 0

    def _hear(self, line: str, now: float) -> Reading | None:
        self._arrivals.append(now)
        if len(self._arrivals) > MAX_LINES_PER_SECOND and now - self._arrivals[0] < 1:
            raise DeviceLost(
                f"{self._settings.port} sends over the limit of {MAX_LINES_PER_SECOND} lines a second."
            )
        if line.startswith(FACTORY_MENU) and self.firmware in (None, "factory"):
            self.firmware, self._menu_heard = "factory", now
        self._blinks |= line.startswith(FACTORY_SELF_TEST)
        if not (reading := self._parser.parse(line)):
            return None
        self._noise_at_this_rate, self._menu_heard = 0, None
        layout = (reading.firmware, reading.columns)
        self._layouts.append(layout)
        if not self._layout and self._layouts.count(layout) == _AGREEING_LINES:
            self._layout, self.firmware, self._heard = layout, reading.firmware, now
        return reading if layout == self._layout else None

    def _problem(self, now: float) -> str | None:
        working = self.orientation.attitude is not None
        if self._layout and now - self._heard > SILENCE:
            return self._too_long() or "stopped sending."
        if working:
            return "is frozen on one reading." if now - self._changed > FROZEN else None
        if now - self._opened < START_UP + (BLINKING if self._blinks else 0):
            return None
        if self._layout:
            return "shows no calm moment. Hold it still, and turn its accelerometer and gyroscope columns on."
        if self._noise > _NOISE_BYTES:
            fix = "Correct `baud`, or leave it out" if self._settings.baud else "Give its rate as `baud`"
            return f"sends no readable text at {self._settings.baud or 'the usual'} baud. {fix} in rig.toml."
        if self._arrivals:
            return (
                "sends lines of no known firmware. Restore its default output, then press its reset button."
            )
        return self._too_long() or "sends nothing. Switch it on, or press its reset button."

    def _too_long(self) -> str | None:
        return f"sends lines over the limit of {MAX_LINE_BYTES} bytes." if self._lines.overlong else None

    def close(self) -> None:
        self._port.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_imu(settings: ImuSettings, origin_monotonic: float, rest: Sequence[float] | None = None) -> Imu:
    """Returns at once, or raises DeviceLost. Samples are stamped in seconds from `origin_monotonic`."""
    return Imu(settings, origin_monotonic, rest)
