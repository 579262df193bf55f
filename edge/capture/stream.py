"""What every source of frames looks like to the pipeline."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from edge.messages import Control, Frame, ImuSample, Origin


@dataclass(frozen=True)
class Input:
    """One thing to analyse: an image, a video, a recording or, with `fps`, a folder of frames.

    `source` is its name in the rows.
    """

    source: str
    path: Path
    fps: float | None = None


@dataclass(frozen=True)
class Stream:
    """An opened input. Iterating gives its messages in time order, events before frames of equal time.

    Damage raises EdgeError after everything readable has been given. `frames` counts all cameras' frames,
    where the file says. Only a recording has an `origin` or an `imu`.
    """

    read: Callable[[], Iterator[Frame | ImuSample | Control]]
    cameras: tuple[str, ...] = ("main",)
    frames: int | None = None
    fps: float | None = None
    origin: Origin | None = None
    imu: bool = False

    @property
    def frontal_camera(self) -> str:
        """The camera most likely to see the face from the front."""
        return "helmet" if "helmet" in self.cameras else self.cameras[0]

    def __iter__(self) -> Iterator[Frame | ImuSample | Control]:
        return self.read()
