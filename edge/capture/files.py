"""Finds the inputs among the paths that a user gives, and opens each as a stream of frames."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from edge.capture.images import open_image, open_sequence, read_image
from edge.capture.stream import Input, Stream
from edge.errors import EdgeError, UsageError
from edge.messages import Event, Frame
from edge.support.regular_files import require_regular

__all__ = ["find_inputs", "is_image", "is_recording", "open_input", "read_image"]

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"),
    *(".pgm", ".ppm", ".pnm", ".heic", ".heif"),
}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".flv", ".wmv", ".asf", ".mpg", ".mpeg", ".ogv"),
    *(".ts", ".mts", ".m2ts", ".3gp", ".mxf", ".vob", ".dv", ".gif", ".y4m"),
    *(".mjpeg", ".mjpg", ".h264", ".264", ".h265", ".hevc"),
}
RECORDING_SUFFIX = ".mcap"
SUPERSEDED = "redone"  # where `edge protocol` leaves the takes that were not accepted
_MEDIA_SUFFIXES = {*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, RECORDING_SUFFIX}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_recording(path: Path) -> bool:
    return path.suffix.lower() == RECORDING_SUFFIX


def find_inputs(
    paths: Iterable[str | Path],
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
) -> list[Input]:
    """Each file, and the media under each folder in natural order.

    With `fps`, the images of one folder are one input. A missing file or an empty folder is an input
    too, which fails when it is opened, so that it does not stop the others.
    """
    if fps is not None and not 0 < fps < math.inf:
        raise UsageError(f"--fps must be a positive number, not {fps}.")
    _check_part(start, end)
    inputs: list[Input] = []
    for given in map(str, paths):
        if not given:
            raise UsageError("An input's name is empty.")
        found = list(_search(given, fps, frozenset())) if os.path.isdir(given) else []
        for name in map(_first_part, found or [given]):
            printable = os.fsencode(name).decode(errors="backslashreplace")
            inputs.append(Input(printable, Path(name).absolute(), fps, start, end))
    return list(dict.fromkeys(inputs))


def _first_part(name: str) -> str:
    """The files of one recording are one input, under the name of the first."""
    if not is_recording(Path(name)):
        return name
    from edge.recording.mcap_files.parts import first_part

    return name.removesuffix(Path(name).name) + first_part(Path(name)).name


def _check_part(start: float | None, end: float | None) -> None:
    for flag, seconds in (("--start", start), ("--end", end)):
        if seconds is not None and not 0 <= seconds < math.inf:
            raise UsageError(f"{flag} must be a number of seconds from 0 up, not {seconds:g}.")
    if end is not None and end <= (start or 0):
        raise UsageError(
            f"--end must come after {f'--start {start:g}' if start else 0}, and {end:g} does not."
        )


def open_input(found: Input) -> Stream:
    """Raises EdgeError if nothing can be read. No file stays open until the stream is iterated."""
    try:
        if found.path.is_dir():
            frames = [found.path / name for name in _visible(found.path) if is_image(Path(name))]
            if not frames:
                raise EdgeError(f"{found.source} holds no videos, recordings or images.")
            if found.fps is None:
                raise UsageError(f"{found.source} is a folder of frames. Give its frame rate with --fps.")
            return open_sequence(found, frames, found.fps)
        require_regular(found.path, found.source)
        if is_image(found.path):
            return open_image(found)
        if is_recording(found.path):
            return _open_recording(found)
        from edge.capture.video import open_video

        return open_video(found)
    except OSError as error:
        raise EdgeError(f"{found.source} cannot be read: {error.strerror}.") from error


def _open_recording(found: Input) -> Stream:
    from edge.recording.reader import Recording

    recording = Recording(found.path, found.source)
    header = recording.header
    if found.is_whole:
        return Stream(recording.replay, header.cameras, recording.frames, None, header.origin, header.imu)

    def read_part() -> Iterator[Frame | Event]:
        frames = 0
        for message in recording.replay(found.start, found.end):
            frames += isinstance(message, Frame)
            yield message
        if not frames:
            first, last = recording.span
            raise EdgeError(f"{found.nothing_in_part()} Its times run from {first:.2f} to {last:.2f} s.")

    return Stream(read_part, header.cameras, None, None, header.origin, header.imu)


def _search(folder: str, fps: float | None, above: frozenset[str]) -> Iterator[str]:
    """Follows links, but not one that leads back to a folder `above`."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        names = _visible(folder)
    except OSError:
        yield folder
        return
    if fps and any(is_image(Path(name)) for name in names):
        yield folder
    for name in names:
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            inside = _search(path, fps, above | {real})
            yield from (found for found in inside if name != SUPERSEDED or not is_recording(Path(found)))
        elif Path(name).suffix.lower() in _MEDIA_SUFFIXES and not (fps and is_image(Path(name))):
            yield path


def _visible(folder: str | Path) -> list[str]:
    """In the order 1, 2, ... 10. Hidden names hold drafts, thumbnails and macOS's `._` companions."""

    def natural(name: str) -> tuple[list[str | int], str]:
        parts = re.split(r"(\d+)", name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], name

    return sorted((name for name in os.listdir(folder) if not name.startswith(".")), key=natural)
