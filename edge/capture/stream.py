"""What every source of frames looks like to the pipeline."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from edge.errors import EdgeError
from edge.messages import Event, Frame, Origin


@dataclass(frozen=True)
class Input:
    """One thing to analyse: an image, a video, a recording or, with `fps`, a folder of frames.

    `source` is its name in the rows. With `start` or `end`, only the frames with start <= time < end are
    read, and they keep the times and numbers that they have in the whole. A lone image is always read.
    """

    source: str
    path: Path
    fps: float | None = None
    start: float | None = None
    end: float | None = None

    @property
    def span(self) -> tuple[float, float]:
        """`start` and `end`, infinite where they are not given."""
        return -math.inf if self.start is None else self.start, math.inf if self.end is None else self.end

    @property
    def is_whole(self) -> bool:
        return self.start is None and self.end is None

    def nothing_in_part(self, last: float | None = None) -> EdgeError:
        """The error for a part that holds no frame. `last` is the time of the input's last frame."""
        limits = [("from --start", self.start), ("before --end", self.end)]
        part = " and ".join(f"{words} {time:g}" for words, time in limits if time is not None)
        ending = "" if last is None else f": its last frame is at {last:.2f} s"
        return EdgeError(f"{self.source} has no frame {part}{ending}.")


@dataclass(frozen=True)
class Stream:
    """An opened input. Iterating gives its messages in time order, events before frames of equal time.

    Damage raises EdgeError after everything readable has been given. `frames` counts all cameras' frames,
    where the file says, and is an estimate for a part. `seconds` is the length of the whole video or
    sequence, where it is known. Only a recording has an `origin` or an `imu`.
    """

    read: Callable[[], Iterator[Frame | Event]]
    cameras: tuple[str, ...] = ("main",)
    frames: int | None = None
    fps: float | None = None
    origin: Origin | None = None
    imu: bool = False
    seconds: float | None = None

    @property
    def frontal_camera(self) -> str:
        """The camera most likely to see the face from the front."""
        return "helmet" if "helmet" in self.cameras else self.cameras[0]

    def __iter__(self) -> Iterator[Frame | Event]:
        return self.read()
