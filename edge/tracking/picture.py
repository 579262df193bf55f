"""A frame's pixels, decoded no larger than needed, and the pieces that tracking cuts from them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge.errors import EdgeError
from edge.messages import Array, Frame
from edge.settings import MAX_PIXELS
from edge.support.jpeg import jpeg_size
from edge.support.jpeg_decoding import STEPS, Jpeg

_BLOCK = 16  # rows that a JPEG stores together
_CROP_FACE_SIZE = 176  # a crop is halved until the face is no larger than this
_CROP_MARGIN = 0.15
# Sensor noise varies a JPEG's length by about half of this, times the square root of the length.
_USUAL_CHANGE = 1.5


@dataclass(frozen=True, slots=True)
class Square:
    """A part of the frame, in its pixels, turned clockwise by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    @property
    def bottom(self) -> float:
        return self.y + self.side / 2 * (abs(math.cos(self.angle)) + abs(math.sin(self.angle)))

    def from_input(self, size: int) -> Array:
        """The affine map (2, 3) from a network's input of `size` pixels to the frame."""
        cos, sin = self.side / size * math.cos(self.angle), self.side / size * math.sin(self.angle)
        middle = (size - 1) / 2
        return np.array(
            [[cos, -sin, self.x - (cos - sin) * middle], [sin, cos, self.y - (sin + cos) * middle]]
        )


@dataclass(frozen=True, slots=True)
class Patch:
    """Grey pixels around a face. One of them spans `step` frame pixels, and the first is at `corner`.

    `start` is the first frame pixel that it was cut from.
    """

    pixels: Array
    corner: Array
    step: int
    start: tuple[int, int]

    def inside(self, landmarks: Array) -> Array:
        points: Array = (landmarks - self.corner) / np.float32(self.step)
        return points


def frame_size(frame: Frame) -> tuple[int, int]:
    size = frame.pixels.shape[1::-1] if frame.pixels is not None else jpeg_size(frame.jpeg or b"")
    if not size or not all(size):
        raise EdgeError("the frame holds no picture")
    if size[0] * size[1] > MAX_PIXELS:
        raise EdgeError(f"{size[0]}×{size[1]} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    return size[0], size[1]


class LengthWatch:
    """Whether a camera's JPEGs keep their length. One that lost a USB packet is suddenly shorter."""

    def __init__(self) -> None:
        self._length = self._steady_frames = 0

    def is_steady(self, frame: Frame) -> bool:
        length = len(frame.jpeg or b"")
        usual = abs(length - self._length) <= _USUAL_CHANGE * math.sqrt(length)
        self._length, self._steady_frames = length, self._steady_frames + 1 if usual else 0
        return self._steady_frames >= 2  # while lengths jump about, a gain could hide a loss


class Picture:
    """`spare` is how many times smaller the frame could be and still serve.

    A JPEG is decoded only down to the row `wanted`, and again whole if more turns out to be needed. Only the
    networks want its `colour`, and they do nearly as well without, so it is never decoded again for that.
    Without restart markers, lost bytes show only in the last row, so such a JPEG is decoded whole unless a
    LengthWatch finds it `steady`.
    """

    def __init__(
        self, frame: Frame, spare: float, wanted: float = math.inf, colour: bool = True, steady: bool = False
    ) -> None:
        self._step, self._rows = 1, math.inf
        if frame.pixels is not None:
            self._pixels = np.ascontiguousarray(frame.pixels)
        else:
            self._jpeg, self._colour = Jpeg(frame.jpeg or b""), colour
            self._step = max(step for step in STEPS if step <= max(spare, 1))
            self._decode(wanted if steady or self._jpeg.has_restarts else math.inf)

    def _decode(self, rows: float) -> None:
        # A further block, because the colour of a row depends on the rows below it.
        decoded = rows if rows == math.inf else (max(rows, 0) // _BLOCK + 2) * _BLOCK
        self._pixels = self._jpeg.decode(self._step, self._colour, decoded)
        self._rows = math.inf if len(self._pixels) * self._step >= self._jpeg.header.height else rows

    def _reach(self, row: float) -> None:
        if row > self._rows:
            self._decode(math.inf)

    def sample(self, square: Square, size: int, border: int, needed: float | None = None) -> Array:
        """`square` as RGB, `size` pixels wide.

        `border` is OpenCV's rule for what lies outside the frame. It may also serve below the row `needed`.
        """
        self._reach(square.bottom if needed is None else needed)
        mapping = square.from_input(size)
        mapping[:, 2] -= (self._step - 1) / 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        sampled = cv2.warpAffine(self._pixels, mapping / self._step, (size, size), None, flags, border)
        return cv2.cvtColor(sampled, cv2.COLOR_BGR2RGB if sampled.ndim == 3 else cv2.COLOR_GRAY2RGB)

    def patch(self, box: tuple[float, float, float, float]) -> Patch | None:
        """The grey surroundings of a face box, or None if it is not in the frame."""
        x, y, width, height = ((value / self._step) for value in box)
        size = max(width, height)
        halvings = max(math.ceil(math.log2(size / _CROP_FACE_SIZE)), 0)
        shrink, margin = 1 << halvings, _CROP_MARGIN * size
        self._reach((y + height + margin) * self._step)
        rows, columns = self._pixels.shape[:2]
        # On one grid for all frames, so that a still face gives the same pixels wherever its box falls.
        left, top = (int(max(edge - margin, 0)) // shrink * shrink for edge in (x, y))
        right = int(min(x + width + margin, columns)) // shrink * shrink
        bottom = int(min(y + height + margin, rows)) // shrink * shrink
        return (
            self._cut(left, top, right, bottom, shrink)
            if min(right - left, bottom - top) >= 4 * shrink
            else None
        )

    def patch_like(self, other: Patch, shift: tuple[float, float]) -> Patch | None:
        """A patch of the same size, about `shift` frame pixels further on, as far as the frame reaches."""
        if not (shrink := other.step // self._step):
            return None
        height, width = (side * shrink for side in other.pixels.shape)
        left, top = (
            max(round((start + by) / self._step / shrink), 0) * shrink
            for start, by in zip(other.start, shift, strict=True)
        )
        self._reach((top + height) * self._step)
        rows, columns = (side // shrink * shrink for side in self._pixels.shape[:2])
        left, top = min(left, columns - width), min(top, rows - height)
        return self._cut(left, top, left + width, top + height, shrink) if min(left, top) >= 0 else None

    def _cut(self, left: int, top: int, right: int, bottom: int, shrink: int) -> Patch:
        # Reading the frame is the main cost, so a large face is read on two rows for each one kept.
        skip = max(shrink // 2, 1)
        part = self._pixels[top:bottom:skip, left:right]
        grey = cv2.cvtColor(part, cv2.COLOR_BGR2GRAY) if part.ndim == 3 else part.copy()
        for halving in range(shrink.bit_length() - 1):
            down = 0.5 if halving == 0 else 1
            grey = cv2.resize(grey, None, fx=0.5, fy=down, interpolation=cv2.INTER_LINEAR)
        step = self._step * shrink
        centre = (step - 1) / 2
        corner = (left * self._step + centre, (top - (skip - 1) / 2) * self._step + centre, 0)
        return Patch(grey, np.array(corner, np.float32), step, (left * self._step, top * self._step))
