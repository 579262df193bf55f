"""The result row's fields: the same in files, the Python API and the stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from edge.messages import Origin, Row, Stamp
from edge.settings import ACTIONS, EXPRESSIONS, Settings

POSE = ("yaw", "pitch", "roll")
BOX = ("x", "y", "width", "height")
IMU = ("imu_yaw", "imu_pitch", "imu_roll")
LANDMARKS = tuple(f"{axis}_{index}" for axis in "xyz" for index in range(468))

_NOT_FLOAT: dict[str, type] = {
    **dict.fromkeys(("source", "camera", "status", "expression", "identity", "reason"), str),
    **dict.fromkeys(("frame", "faces", "face"), int),
    "calibrated": bool,
}

_MEANINGS = {
    "source": ("The file or device", "text"),
    "camera": ("The camera's name", "text"),
    "frame": ("The frame's number, from 0", "count"),
    "time": ("When the frame was taken, from the start of the file or run", "seconds"),
    "faces": ("How many faces were seen in the frame", "count"),
    "face": ("The person's number within this source and camera", "id"),
    "status": ("ok, unreliable, no_face or error", "text"),
    "expression": ("The most probable class, held through a near tie", "text"),
    "yaw": ("The nose's turn toward the picture's right", "degrees"),
    "pitch": ("The nose's turn upward", "degrees"),
    "roll": ("The head's tilt, clockwise in the picture", "degrees"),
    "x": ("The left edge of the face's box", "pixels"),
    "y": ("The top edge of the face's box", "pixels"),
    "width": ("The width of the face's box", "pixels"),
    "height": ("The height of the face's box", "pixels"),
    "captured": ("When the frame was taken, on the rig's monotonic clock", "seconds"),
    "unix_time": ("When the frame was taken, since 1970 UTC", "seconds"),
    "lsl_time": ("When the frame was taken, on LSL's clock", "seconds"),
    **{name: (f"The IMU's {name[4:]} from rest, as the fixed camera sees it", "degrees") for name in IMU},
    "calibrated": ("Whether the person's resting face was applied", "boolean"),
    "identity": ("The person's name in the gallery, or unknown", "text"),
    "quality": ("How sure it is that this is a face, clearly visible and rightly fitted", "share"),
    "reason": ("Why the face is unreliable: covered, turned, small, cut_off or starting", "text"),
    "intensity": ("The strength of the expression: 0 at rest, 1 at a full one", "share"),
}
_ACTION_UNITS = {
    "brow_lower": 4,
    "eye_widen": 5,
    "cheek_raise": 6,
    "lid_tighten": 7,
    "upper_lip_raise": 10,
    "smile": 12,
    "lips_part": 25,
    "jaw_drop": 26,
    "eye_closure_left": 43,
    "eye_closure_right": 43,
}
RESERVED = frozenset((*_MEANINGS, *_ACTION_UNITS, *LANDMARKS))


def column_type(name: str) -> type:
    return _NOT_FLOAT.get(name, float)


def describe_column(name: str) -> tuple[str, str]:
    """A column's meaning and unit. Any name that is not ours is a class of the model."""
    if name in ACTIONS:
        return (
            f"Facial action, near action unit {_ACTION_UNITS[name]}: 0 at rest, 1 at full strength",
            "share",
        )
    if name in LANDMARKS:
        return f"The {name[0]} of landmark {name[2:]}, in MediaPipe's numbering", "pixels"
    return _MEANINGS.get(name, (f"Probability that the face looks like {name}", "probability"))


def classes_in(columns: Sequence[str]) -> tuple[str, ...]:
    """The model's classes, which stand between `expression` and `yaw`."""
    return tuple(columns[columns.index("expression") + 1 : columns.index("yaw")])


@dataclass(frozen=True)
class Layout:
    """Which columns a run has, fixed when it starts.

    `imu` adds the IMU's columns. `origin`, which a live run and a recording have, adds the clocks and
    `calibrated`, since a calibrate request can then arrive.
    """

    settings: Settings
    origin: Origin | None = None
    imu: bool = False
    classes: tuple[str, ...] = EXPRESSIONS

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
            *self.classes,
            *POSE,
            *BOX,
            *self.clocks,
            *(IMU if self.imu else ()),
            *(("calibrated",) if self.origin or settings.neutral or settings.gallery else ()),
            *(("identity",) if settings.gallery else ()),
            *(LANDMARKS if settings.landmarks else ()),
            *("quality", "reason", "intensity", *ACTIONS),
        )

    def empty_row(self, stamp: Stamp, status: str) -> Row:
        """A row that says only which frame it is about. An `error` row does not know how many faces."""
        row: Row = dict.fromkeys(self.columns)
        row.update(source=stamp.source, camera=stamp.camera, frame=stamp.frame, time=stamp.time)
        row.update(status=status, faces=None if status == "error" else 0)
        for name, start in self.clocks.items():
            row[name] = start + stamp.time
        return row
