"""What `analyze`, `run`, `demo`, `protocol` and the Python API can be asked for."""

import math
from dataclasses import dataclass
from pathlib import Path

from edge.errors import UsageError, unknown

EXPRESSIONS = ("neutral", "happiness", "sadness", "anger", "fear", "surprise", "disgust")
ACTIONS = (
    *("brow_lower", "eye_widen", "cheek_raise", "lid_tighten"),
    *("upper_lip_raise", "smile", "lips_part", "jaw_drop", "eye_closure_left", "eye_closure_right"),
)
REASONS = ("covered", "turned", "small", "cut_off", "starting")
MOTIONS = ("static", "tx", "roll", "pitch", "yaw", "diagonal")
IDENTITY_METHODS = ("default", "image", "flow", "integrated")
MAX_FACES = 64
MAX_PIXELS = 2**27  # 134 megapixels: four 8K frames


@dataclass(frozen=True)
class Settings:
    """The shared flags. `region` is left, top, width and height as fractions of the frame."""

    model: str | Path = "default"
    models: str | Path | None = None
    faces: int = MAX_FACES
    region: tuple[float, float, float, float] | None = None
    smooth: float = 0.1
    neutral: str | Path | None = None
    gallery: str | Path | None = None
    identity_method: str = "default"
    landmarks: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.faces <= MAX_FACES:
            raise UsageError(f"--faces must be between 1 and {MAX_FACES}, not {self.faces}.")
        if not 0 <= self.smooth < math.inf:
            raise UsageError(f"--smooth must be 0 or more seconds, not {self.smooth}.")
        if self.identity_method not in IDENTITY_METHODS:
            raise UsageError(unknown("identity method", self.identity_method, IDENTITY_METHODS))
        if self.region is not None and not _inside_frame(self.region):
            raise UsageError(
                "--region is LEFT,TOP,WIDTH,HEIGHT as fractions of the frame, "
                f"such as 0.5,0,0.5,1 for its right half, not {self.region}."
            )


def _inside_frame(region: tuple[float, ...]) -> bool:
    return len(region) == 4 and all(
        start >= 0 and length > 0 and start + length <= 1 + 1e-9
        for start, length in zip(region[:2], region[2:], strict=True)
    )
