"""Where and when to run the detector, which costs more than all the other work on a frame."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from edge.messages import Array
from edge.tracking.networks import Detector
from edge.tracking.picture import Picture, Square

_THUMBNAIL = 64  # has room for one usable face, so the detector need not be asked first
_SMALL_FRAME = 320  # one look at the whole of it finds every usable face
_TILED_FRAME = 700  # in a larger one, a usable face can be too small for one look at the whole
_FINEST_TILE = 1000
_TILE_OVERLAP = 0.15
_LOOK_EVERY = 0.33  # seconds between looks for new faces, while there is room for one
_LOOK_WHEN_FULL = 1.0  # and between looks for a larger face, when there is none
_SWEEP_AFTER = 0.9  # after so long a gap between frames, anything may have changed
_GLANCE, _UNCHANGED = (48, 48), 5  # pixels, and the grey levels by which each may differ


class Search:
    """Plans the looks at one `area` of the frame: left, top, width and height in pixels."""

    def __init__(self, area: tuple[float, float, float, float]) -> None:
        self.area = area
        left, top, width, height = area
        longer = max(width, height)
        self._whole = Square(left + (width - 1) / 2, top + (height - 1) / 2, longer)
        # The detector misses a face that fills its input.
        self._padded = Square(self._whole.x, self._whole.y, 3 * min(width, height))
        self._tiles: list[Square] = []
        side = max(0.75 * min(width, height), longer / 8)
        if longer > _SMALL_FRAME:
            self._tiles = self._tiling(side) + (self._tiling(side / 2) if side > _FINEST_TILE else [])
        self._tile_always = longer > _TILED_FRAME
        tight = longer <= 1.3 * min(width, height)
        self.thumbnail = longer <= _THUMBNAIL
        self.tight_crop = Square(self._whole.x, self._whole.y, 1.4 * longer) if tight else None
        self._frame_time = self._look_time = self._turned_time = -math.inf
        self._turn = self._turned_looks = 0
        self._empty: dict[Square, Array] = {}

    def plan(self, time: float, tracked: int, room: bool) -> list[list[Square]]:
        """This frame's looks, in rounds. A later round is only for when no face has been found."""
        sweep = abs(time - self._frame_time) > _SWEEP_AFTER
        self._frame_time = time
        if sweep:
            self._look_time = time
            if self._tile_always:
                return [[self._whole, *self._tiles], [self._padded]]
            return [[self._whole], [self._padded], self._tiles]
        if tracked and abs(time - self._look_time) < (_LOOK_EVERY if room else _LOOK_WHEN_FULL):
            return []
        self._look_time = time
        self._turn += 1
        if not tracked:
            others = [self._padded, *self._tiles]
        else:
            others = self._tiles if room and self._tile_always else []
        every = 3 if tracked else 2
        if not others or self._turn % every == 0:
            return [[self._whole]]
        return [[others[(self._turn - self._turn // every - 1) % len(others)]]]

    def other_ways_up(self, time: float) -> list[Square]:
        """Looks for when no face is in view: the detector misses many that lie or hang."""
        gap = abs(time - self._turned_time)
        if gap < _LOOK_EVERY:
            return []
        self._turned_time = time
        parts = [self._whole, self._padded, *(self._tiles if self._tile_always else ())]
        looks = [replace(part, angle=quarters * math.pi / 2) for part in parts for quarters in (2, 1, 3)]
        self._turned_looks += 1
        return (
            looks
            if gap == math.inf
            else [*looks[:3], *looks[3 + self._turned_looks % (len(looks) - 3) :][:1]]
        )

    def look(
        self, detector: Detector, picture: Picture, square: Square, take: Callable[[list[Square]], bool]
    ) -> None:
        """Hand a look's detections to `take`, which says if any is a face.

        A part that held none, and looks just as it did, still holds none.
        """
        view = detector.view(picture, square)
        glance = cv2.resize(view, _GLANCE, interpolation=cv2.INTER_AREA)
        if square in self._empty and cv2.norm(glance, self._empty[square], cv2.NORM_INF) <= _UNCHANGED:
            return
        if not take(detector.find_in(view, square)):
            self._empty[square] = glance

    def holds(self, x: float, y: float) -> bool:
        left, top, width, height = self.area
        return left <= x <= left + width and top <= y <= top + height

    def _tiling(self, side: float) -> list[Square]:
        left, top, width, height = self.area

        def centres(start: float, length: float) -> list[float]:
            count = max(math.ceil((length - side) / (side * (1 - _TILE_OVERLAP))), 0) + 1
            return [float(at) for at in np.linspace(start + side / 2, start + length - side / 2, count)]

        return [Square(x, y, side) for y in centres(top, height) for x in centres(left, width)]
