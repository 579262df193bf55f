"""`mesh`: undo the head's rigid pose on the tracked 3D points, and draw the face from the front.

The points keep their expression, so the picture does too. Skin that the camera cannot see comes from this
face's earlier frames while the expression is still the same, and otherwise from the face's other half.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numba import njit

from edge.face.alignment import FittedHead
from edge.face.render import rasterize
from edge.face.shape import load_shape
from edge.face.steady import SteadyHead
from edge.messages import VIEW_SIZE, Array, Crop, View

# How wide a piece of skin looks, as a share of its width from the front.
_HIDDEN_BELOW, _CLEAR_ABOVE = 0.25, 0.6
_DEPTH_MAP = 40
_BEHIND_MM = 6.0  # skin this far behind the nearest surface is covered by it
_COVERS_FROM = 0.2  # the sine of the yaw at which the nose starts to cover the cheek
_FAR_HALF_CLEAR, _FAR_HALF_LOST = 0.4, 0.58  # and between which the far half's landmarks become guesses
_MIDDLE_MM = 6.0
_REMEMBER_FOR = 3.0  # seconds
_ALL_SEEN = 0.03  # share of the face that may be filled in a view that is worth remembering
_SAME_SHAPE, _OTHER_SHAPE = 1.2, 2.2  # pixels that the brows, lids and lips may have moved
_SAME_LOOK, _OTHER_LOOK = 0.25, 0.5  # local change of the visible half, in contrasts
_NEIGHBOURHOOD = (13, 13)
_EXPRESSIVE = np.array([105, 107, 159, 145, 61, 13, 14, 334, 336, 386, 374, 291])


@njit(cache=True, nogil=True, fastmath=True)
def _visibility(
    points: Array, frontal: Array, triangles: Array, scale: float, height: int, width: int
) -> Array:
    """From 0 to 1, how well the camera sees the skin around each point."""
    seen_area, front_area = np.zeros(len(points), np.float32), np.zeros(len(points), np.float32)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        seen, front = _area(points, a, b, c), _area(frontal, a, b, c)
        for corner in (a, b, c):
            seen_area[corner] += seen
            front_area[corner] += front
    visible = np.ones(len(points), np.float32)
    for at in range(len(points)):
        if front_area[at] > 1:
            share = seen_area[at] / (front_area[at] * scale * scale)
            visible[at] = min(max((share - _HIDDEN_BELOW) / (_CLEAR_ABOVE - _HIDDEN_BELOW), 0), 1)
        if not (-1 <= points[at, 0] <= width and -1 <= points[at, 1] <= height):
            visible[at] = 0
    return visible


@njit(cache=True, nogil=True, inline="always")
def _area(points: Array, a: int, b: int, c: int) -> float:
    across: float = (points[b, 0] - points[a, 0]) * (points[c, 1] - points[a, 1])
    down: float = (points[b, 1] - points[a, 1]) * (points[c, 0] - points[a, 0])
    return across - down


def _uncovered(points: Array, triangles: Array, scale: float) -> Array:
    """From 0 to 1, how far each point is from lying behind another part of the face."""
    low = points.min(0)
    zoom = np.float32((_DEPTH_MAP - 1) / (points.max(0) - low)[:2].max())
    placed = (points - low) * zoom
    _, nearest = rasterize(placed, triangles, np.empty((len(points), 0), np.float32), _DEPTH_MAP, _DEPTH_MAP)
    # The farthest of the four pixels around a point, so that a steep cheek does not cover itself.
    nearest = cv2.dilate(nearest, np.ones((2, 2), np.uint8), anchor=(0, 0))
    behind = placed[:, 2] - nearest[placed[:, 1].astype(int), placed[:, 0].astype(int)]
    uncovered: Array = np.clip(2 - behind / np.float32(zoom * scale * _BEHIND_MM), 0, 1)
    return uncovered


@njit(cache=True, nogil=True, fastmath=True)
def _paint(pixels: Array, drawn: Array, depth: Array) -> tuple[Array, Array, Array, float]:
    """The picture, how much of each pixel to fill in, what was seen, and the share of the face to fill."""
    image, fill = np.zeros(depth.shape, np.float32), np.zeros(depth.shape, np.float32)
    seen = np.zeros(depth.shape, np.bool_)
    last_x, last_y = np.float32(pixels.shape[1] - 1.001), np.float32(pixels.shape[0] - 1.001)
    total, count, filled = 0.0, 0, 0.0
    for y in range(VIEW_SIZE):
        for x in range(VIEW_SIZE):
            if depth[y, x] < 1e30:
                u, v = (
                    min(max(drawn[y, x, 0], np.float32(0)), last_x),
                    min(max(drawn[y, x, 1], np.float32(0)), last_y),
                )
                left, top = int(u), int(v)
                u, v = u - np.float32(left), v - np.float32(top)
                upper, lower = np.float32(pixels[top, left]), np.float32(pixels[top + 1, left])
                upper += u * (np.float32(pixels[top, left + 1]) - upper)
                lower += u * (np.float32(pixels[top + 1, left + 1]) - lower)
                image[y, x] = upper + v * (lower - upper)
                # Only as far as the other half is seen better.
                own, twin = drawn[y, x, 2], drawn[y, VIEW_SIZE - 1 - x, 2]
                if twin > own + np.float32(0.01):
                    fill[y, x] = (twin - own) / twin
                    filled += fill[y, x]
                seen[y, x] = own >= 0.5
                total, count = total + image[y, x], count + 1
    background = np.float32(total / max(count, 1))
    for y in range(VIEW_SIZE):
        for x in range(VIEW_SIZE):
            if not depth[y, x] < 1e30:
                image[y, x] = background
    return image, fill, seen, filled / max(count, 1)


def _ramp(value: Array | float, full: float, none: float) -> Array:
    weight: Array = np.clip((none - value) / (none - full), 0, 1)
    return weight


@dataclass(frozen=True, slots=True)
class _Memory:
    """The last view in which both halves of the face were seen."""

    image: Array
    places: Array
    time: float


class UnsteadyMesh:
    """`mesh-1`, which draws each frame by that frame's landmarks alone."""

    def __init__(self, remembers: bool = True) -> None:
        self._remembers = remembers  # or else the hidden side is filled by symmetry alone
        self._memory: _Memory | None = None

    def register(self, crop: Crop, time: float) -> View:
        points = np.array(crop.points, np.float32)
        return self.draw(FittedHead.of(crop.pixels, points), points, time)

    def draw(self, head: FittedHead, points: Array, time: float) -> View:
        """`points` are where the head's shape lies in its crop."""
        shape, rigid, frontal = load_shape(), head.pose, head.frontal.copy()
        values = points.copy()
        values[:, 2] = _visibility(points, frontal, shape.triangles, rigid.scale, *head.pixels.shape)
        turn = float(rigid.rotation[2, 0])
        if abs(turn) > _COVERS_FROM:
            far_half = np.clip(shape.mean[:, 0] * (math.copysign(1, turn) / _MIDDLE_MM), 0, 1)
            values[:, 2] *= _uncovered(points, shape.triangles, rigid.scale)
            values[:, 2] *= 1 - far_half * _ramp(abs(turn), _FAR_HALF_LOST, _FAR_HALF_CLEAR)
        places = head.places
        frontal[:, :2] = places
        drawn, depth = rasterize(frontal, shape.triangles, values, VIEW_SIZE, VIEW_SIZE)
        image, fill, seen, filled = _paint(np.array(head.pixels), drawn, depth)
        hidden = cv2.flip(image, 1)
        if filled > _ALL_SEEN and self._memory and 0 <= time - self._memory.time < _REMEMBER_FOR:
            hidden = self._recall(self._memory, hidden, places, time)
        fill = cv2.blur(fill, (3, 3))
        image = cv2.blendLinear(image, hidden, 1 - fill, fill)
        if filled <= _ALL_SEEN and self._remembers:
            self._memory = _Memory(image, places, time)
        return View(cv2.convertScaleAbs(image), places, seen)

    @staticmethod
    def _recall(memory: _Memory, mirrored: Array, places: Array, time: float) -> Array:
        """The old pixels of the hidden half wherever the visible half still looks as it did then."""
        moved = (places - memory.places).take(_EXPRESSIVE, 0)
        same_shape = _ramp(float(np.abs(moved[:, 1] - moved[:, 1].mean()).max()), _SAME_SHAPE, _OTHER_SHAPE)
        fresh = _ramp(time - memory.time, _REMEMBER_FOR / 2, _REMEMBER_FOR)
        if not same_shape * fresh:
            return mirrored
        change = mirrored - cv2.flip(memory.image, 1)
        lighting = cv2.blur(change, _NEIGHBOURHOOD)
        contrast = max(float(cv2.meanStdDev(memory.image)[1].item()), 1.0)
        unlike = cv2.blur(cv2.absdiff(change, lighting), _NEIGHBOURHOOD) * np.float32(math.sqrt(2) / contrast)
        trust = _ramp(unlike, _SAME_LOOK, _OTHER_LOOK) * np.float32(same_shape * fresh)
        recalled: Array = mirrored + trust * (memory.image + lighting - mirrored)
        return recalled


class Mesh(UnsteadyMesh):
    """In a video, it draws the head as `SteadyHead` follows it, so that only the expression moves."""

    def __init__(self, remembers: bool = True) -> None:
        super().__init__(remembers)
        self._steady = SteadyHead()

    def register(self, crop: Crop, time: float) -> View:
        points = np.array(crop.points, np.float32)
        tracked = FittedHead.of(crop.pixels, points)
        head = self._steady.step(tracked, time)
        if head is tracked:
            return self.draw(head, points, time)
        drawn = head.pose.apply(head.shape).astype(np.float32)
        view = self.draw(head, drawn, time)
        # The surface follows an expression slowly, but the landmarks' places in the view must not lag.
        moved = head.pose.undo(points) - head.shape
        return replace(view, points=load_shape().to_view(head.frontal + moved).astype(np.float32))
