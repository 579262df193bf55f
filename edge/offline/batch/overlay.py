"""The overlay: the input's frames with the results drawn on them, its cameras side by side."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from edge.capture.files import is_recording, open_input
from edge.capture.images import pixels_of
from edge.capture.stream import Input
from edge.errors import EdgeError, UsageError
from edge.messages import Array, Frame, Row, Scene, Stamp
from edge.offline.batch.drawing import annotate
from edge.offline.batch.steps import is_one_photo
from edge.support.files import naming, output_file

_VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov")
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")
_SHORTEST_SIDE, _LONGEST_SIDE = 640, 1920  # of a tile: text must be legible, and encoding quick
_BT601 = 6  # what OpenCV converts to; a player would take a large video for BT.709
_TICKS = 90_000
_STILL_SECONDS = 1.0
_LONGEST_PAUSE = 3600.0  # MP4 cannot hold a frame for 7 hours, and nobody would watch it for one
_USUAL_INTERVAL = 1 / 30


@contextmanager
def open_overlay(
    path: Path, inputs: Sequence[Input], force: bool, files_read: Iterable[Path], mesh_only: bool
) -> Iterator[Callable[[Frame, Scene, list[Row]], None]]:
    """Inputs follow one another in one video. One photo may go to a picture instead.

    With `mesh_only`, none of the input's pixels is used.
    """
    if path.suffix.lower() not in _VIDEO_SUFFIXES + (_PICTURE_SUFFIXES if is_one_photo(inputs) else ()):
        raise UsageError("--overlay must end in .mp4, .mkv or .mov, or for one photo in .jpg or .png.")
    recordings = [found for found in inputs if is_recording(found.path)]
    cameras: dict[str, tuple[str, ...]] = {}
    for found in recordings:
        with suppress(EdgeError):  # reported when its turn comes
            cameras[found.source] = open_input(found).cameras
    with output_file(path, force, files_read, private=True) as draft, ExitStack() as stack:
        film: _Film | None = None

        def draw(frame: Frame, scene: Scene, rows: list[Row]) -> None:
            nonlocal film
            if scene.error:
                return
            tile = partial(_tile, None if mesh_only else frame, scene, rows)
            with naming(path):
                if path.suffix.lower() in _PICTURE_SUFFIXES:
                    draft.write_bytes(cv2.imencode(path.suffix, tile(_tile_size(scene.size)))[1].tobytes())
                    return
                film = film or _Film(stack.enter_context(av.open(f"file:{draft}", "w")), scene.size, cameras)
                film.add(frame.stamp, tile)

        yield draw
        if film:
            film.finish()
        elif not draft.stat().st_size:
            draft.unlink()  # no frame could be read


def _tile_size(size: tuple[int, int]) -> tuple[int, int]:
    """Even, as H.264 needs."""
    scale = min(max(max(size), _SHORTEST_SIDE), _LONGEST_SIDE) / max(size)
    width, height = (max(2, 2 * round(side * scale / 2)) for side in size)
    return width, height


def _tile(frame: Frame | None, scene: Scene, rows: list[Row], size: tuple[int, int]) -> Array:
    """The frame fitted into `size`, and then drawn on. Without a frame, the faces are meshes on black."""
    pixels = pixels_of(frame) if frame else None
    scale = min(size[0] / scene.size[0], size[1] / scene.size[1])
    width, height = (max(1, round(side * scale)) for side in scene.size)
    tile = np.zeros((size[1], size[0], 3), np.uint8)
    if pixels is not None:
        rule = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        tile[:height, :width] = cv2.resize(pixels, (width, height), interpolation=rule)
    annotate(tile, scene, rows, scale, mesh_only=frame is None)
    return tile


class _Film:
    """Keeps the input's own timing. A picture is held back until each camera has had its turn."""

    def __init__(self, container: Any, size: tuple[int, int], cameras: dict[str, tuple[str, ...]]) -> None:
        self._container, self._cameras = container, cameras
        self._size = width, height = _tile_size(size)
        self._canvas = np.zeros((height, width * max(map(len, cameras.values()), default=1), 3), np.uint8)
        options = {"preset": "veryfast", "crf": "20", "bf": "0"}
        self._stream = container.add_stream("h264", options=options)
        self._stream.codec_context.height, self._stream.codec_context.width = self._canvas.shape[:2]
        self._stream.time_base = self._stream.codec_context.time_base = Fraction(1, _TICKS)
        self._stream.codec_context.colorspace = _BT601
        self._source: str | None = None
        self._drawn: set[str] = set()
        self._shift = self._time = self._interval = 0.0
        self._tick = -1

    def add(self, stamp: Stamp, tile: Callable[[tuple[int, int]], Array]) -> None:
        if stamp.camera in self._drawn or stamp.source != self._source:
            self._show()
        if stamp.source != self._source:
            self._source, self._shift = stamp.source, self._time + self._interval - stamp.time
            self._interval = _STILL_SECONDS if stamp.still else _USUAL_INTERVAL
            self._canvas[:] = 0
        elif not self._drawn:
            self._interval = stamp.time + self._shift - self._time
            if self._interval > _LONGEST_PAUSE:
                self._interval = _STILL_SECONDS
                self._shift = self._time + self._interval - stamp.time
        if not self._drawn:
            self._time = stamp.time + self._shift
        names = self._cameras.get(stamp.source, ())
        left = self._size[0] * (names.index(stamp.camera) if stamp.camera in names else 0)
        self._canvas[:, left : left + self._size[0]] = tile(self._size)
        self._drawn.add(stamp.camera)

    def finish(self) -> None:
        self._show()
        self._mux(self._stream.encode(None))

    def _show(self) -> None:
        if self._drawn:
            planes: Array = cv2.cvtColor(self._canvas, cv2.COLOR_BGR2YUV_I420)
            picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
            self._tick = picture.pts = max(round(self._time * _TICKS), self._tick + 1)
            picture.time_base = Fraction(1, _TICKS)
            self._mux(self._stream.encode(picture))
            self._drawn.clear()

    def _mux(self, packets: list[Any]) -> None:
        for packet in packets:
            # Players heed the duration of the last one alone.
            packet.duration = max(1, round(self._interval / packet.time_base))
            self._container.mux(packet)
