"""The result row's fields: the same in files, the Python API and the stream."""

from dataclasses import dataclass
from functools import cached_property

from edge.messages import Origin, Row, Stamp
from edge.settings import EXPRESSIONS, Settings

POSE = ("yaw", "pitch", "roll")
BOX = ("x", "y", "width", "height")
IMU = ("imu_yaw", "imu_pitch", "imu_roll")
LANDMARKS = tuple(f"{axis}_{index}" for axis in "xyz" for index in range(468))

_NOT_FLOAT: dict[str, type] = {
    **dict.fromkeys(("source", "camera", "status", "expression", "identity"), str),
    **dict.fromkeys(("frame", "faces", "face"), int),
    "calibrated": bool,
}


def column_type(name: str) -> type:
    return _NOT_FLOAT.get(name, float)


@dataclass(frozen=True)
class Layout:
    """Which columns a run has, fixed when it starts.

    `imu` adds the IMU's columns. `origin`, which a live run and a recording have, adds the clocks and
    `calibrated`, since a calibrate request can then arrive.
    """

    settings: Settings
    origin: Origin | None = None
    imu: bool = False

    @cached_property
    def clocks(self) -> dict[str, float]:
        """Each clock column, and what it reads at time 0."""
        if self.origin is None:
            return {}
        lsl = {} if self.origin.lsl is None else {"lsl_time": self.origin.lsl}
        return {"captured": self.origin.monotonic, "unix_time": self.origin.unix, **lsl}

    @cached_property
    def columns(self) -> tuple[str, ...]:
        settings = self.settings
        return (
            *("source", "camera", "frame", "time", "faces", "face", "status", "expression"),
            *EXPRESSIONS,
            *POSE,
            *BOX,
            *self.clocks,
            *(IMU if self.imu else ()),
            *(("calibrated",) if self.origin or settings.neutral or settings.gallery else ()),
            *(("identity",) if settings.gallery else ()),
            *(LANDMARKS if settings.landmarks else ()),
        )

    def empty_row(self, stamp: Stamp, status: str) -> Row:
        """A row that says only which frame it is about. An `error` row does not know how many faces."""
        row: Row = dict.fromkeys(self.columns)
        row.update(source=stamp.source, camera=stamp.camera, frame=stamp.frame, time=stamp.time)
        row.update(status=status, faces=None if status == "error" else 0)
        for name, start in self.clocks.items():
            row[name] = start + stamp.time
        return row
