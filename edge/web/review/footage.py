"""Any frame of a video or a recording, found by its time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from edge.capture.files import find_inputs, is_image, is_recording, open_input
from edge.capture.stream import Input
from edge.errors import EdgeError, UsageError
from edge.messages import Frame
from edge.recording.reader import Recording
from edge.recording.topics import CAMERA

_ROUNDING = 1e-7  # seconds: more than an index rounds a time by, and less than any two frames lie apart
_LOOK_BACK = 0.05  # seconds, for the frame that is on show at a moment between two frames
_DECODE_ON = 0.5  # up to this far ahead, decoding on is quicker than seeking
_CAMERA_SILENT = 1.0  # a recorded frame stands for no longer than this


class CameraFootage(Protocol):
    def at(self, time: float) -> Frame | None:
        """The frame that is on show at that time."""

    def step(self, time: float, forward: bool) -> float:
        """The time of the nearest frame that way, or `time` itself if there is none."""


@dataclass(frozen=True)
class Footage:
    """`span` is the time of the first frame and of the end. A video that states no length ends at 0."""

    path: Path
    cameras: dict[str, CameraFootage]
    span: tuple[float, float]
    recording: Recording | None = None


def open_footage(path: Path) -> Footage:
    if path.is_dir() or is_image(path):
        raise UsageError(f"{path} is not a video or a recording. Name one such file.")
    (found,) = find_inputs([path])
    if not is_recording(path):
        return Footage(found.path, {"main": _Video(found)}, (0.0, open_input(found).seconds or 0.0))
    recording = Recording(found.path, found.source)
    cameras = {name: _Recorded(recording, name) for name in recording.header.cameras}
    if not (filled := [camera.times for camera in cameras.values() if len(camera.times)]):
        raise EdgeError(f"{found.source} holds no pictures.")
    span = float(min(times[0] for times in filled)), float(max(times[-1] for times in filled))
    return Footage(recording.path, dict(cameras), span, recording)


class _Recorded:
    def __init__(self, recording: Recording, name: str) -> None:
        self._frames = recording.series(CAMERA + name)
        self.times = self._frames.times

    def at(self, time: float) -> Frame | None:
        index = max(int(self.times.searchsorted(time + _ROUNDING)) - 1, 0)
        if not len(self.times) or abs(self.times[index] - time) > _CAMERA_SILENT:
            return None
        frame: Frame = self._frames[index]
        return frame

    def step(self, time: float, forward: bool) -> float:
        index = (
            self.times.searchsorted(time + _ROUNDING)
            if forward
            else self.times.searchsorted(time - _ROUNDING) - 1
        )
        return float(self.times[index]) if 0 <= index < len(self.times) else time


class _Video:
    """Keeps its place in the file, so that playing decodes each frame once."""

    def __init__(self, found: Input) -> None:
        self._found = found
        self._frames: Iterator[Frame] = iter(())
        self._shown: Frame | None = None
        self._next: Frame | None = None

    def at(self, time: float) -> Frame | None:
        behind = not self._shown or time < self._shown.stamp.time
        if behind or (self._next and time > self._next.stamp.time + _DECODE_ON):
            self._seek(time)
        while self._next and self._next.stamp.time <= time:
            self._shown, self._next = self._next, self._read()
        return self._shown

    def step(self, time: float, forward: bool) -> float:
        self.at(time if forward else time - _ROUNDING)
        frame = self._next if forward else self._shown
        return frame.stamp.time if frame else time

    def _seek(self, time: float) -> None:
        back = _LOOK_BACK
        while True:
            self._frames = _pictures(replace(self._found, start=time - back if back < time else None))
            self._shown = self._read()
            if back >= time or (self._shown and self._shown.stamp.time <= time):
                break
            back *= 4
        self._next = self._read()

    def _read(self) -> Frame | None:
        try:
            return next(self._frames, None)
        except EdgeError:  # damage is raised after the last frame, and the rows of that stretch say `error`
            return None


def _pictures(found: Input) -> Iterator[Frame]:
    yield from (frame for frame in open_input(found) if isinstance(frame, Frame))
