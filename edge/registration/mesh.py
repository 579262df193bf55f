"""`mesh`: undo the head's rigid pose on the tracked 3D points, and draw the face from the front.

The points keep their expression, so the picture does too. Skin that the camera cannot see comes from this
face's earlier frames while the expression is still the same, and otherwise from the face's other half.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numba import njit

from edge.face.alignment import FittedHead
from edge.face.render import NOTHING, cover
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
            visible[at] = _ramp(seen_area[at] / (front_area[at] * scale * scale), _CLEAR_ABOVE, _HIDDEN_BELOW)
        if not (-1 <= points[at, 0] <= width and -1 <= points[at, 1] <= height):
            visible[at] = 0
    return visible


@njit(cache=True, nogil=True, inline="always")
def _area(points: Array, a: int, b: int, c: int) -> float:
    across: float = (points[b, 0] - points[a, 0]) * (points[c, 1] - points[a, 1])
    down: float = (points[b, 1] - points[a, 1]) * (points[c, 0] - points[a, 0])
    return across - down


@njit(cache=True, nogil=True, inline="always")
def _ramp(value: float, full: float, none: float) -> float:
    return min(max((none - value) / (none - full), 0.0), 1.0)


@njit(cache=True, nogil=True, fastmath=True)
def _on_depth_map(points: Array) -> Array:
    left = right = points[0, 0]
    top = bottom = points[0, 1]
    for at in range(len(points)):
        left, right = min(left, points[at, 0]), max(right, points[at, 0])
        top, bottom = min(top, points[at, 1]), max(bottom, points[at, 1])
    zoom, placed = np.float32((_DEPTH_MAP - 1) / max(right - left, bottom - top)), points.copy()
    for at in range(len(points)):
        placed[at, 0], placed[at, 1] = (points[at, 0] - left) * zoom, (points[at, 1] - top) * zoom
    return placed


@njit(cache=True, nogil=True)
def _hide_far_side(
    visible: Array, placed: Array, depth: Array, mean: Array, turn: float, scale: float
) -> None:
    """Lower `visible` behind another part of the face, and where a turn makes the landmarks guesses."""
    guessed = _ramp(abs(turn), _FAR_HALF_LOST, _FAR_HALF_CLEAR)
    for at in range(len(placed)):
        x, y = int(placed[at, 0]), int(placed[at, 1])
        beside, below = min(x + 1, _DEPTH_MAP - 1), min(y + 1, _DEPTH_MAP - 1)
        # The farthest of the four pixels around a point, so that a steep cheek does not cover itself.
        surface = max(depth[y, x], depth[y, beside], depth[below, x], depth[below, beside])
        visible[at] *= _ramp((placed[at, 2] - surface) / scale, _BEHIND_MM, 2 * _BEHIND_MM)
        visible[at] *= 1 - guessed * _ramp(mean[at, 0] * math.copysign(1, turn), _MIDDLE_MM, 0)


@njit(cache=True, nogil=True, fastmath=True)
def _paint(
    pixels: Array, points: Array, visible: Array, triangles: Array, shown: Array, weights: Array
) -> tuple[Array, Array, Array, float]:
    """The picture, how much of each pixel to fill in, what was seen, and the share of the face to fill."""
    image, fill = np.empty(shown.shape, np.float32), np.zeros(shown.shape, np.float32)
    seen, clear = np.empty(shown.shape, np.bool_), np.empty(VIEW_SIZE, np.float32)
    last_x, last_y = np.float32(pixels.shape[1] - 1.001), np.float32(pixels.shape[0] - 1.001)
    corners, zero, one = triangles.view(np.uint32), np.float32(0), np.uint32(1)
    total, count, filled = 0.0, 0, zero
    for y in range(VIEW_SIZE):
        for x in range(VIEW_SIZE):
            clear[x] = 0
            if shown[y, x] != NOTHING:
                triangle = np.uint32(shown[y, x])
                a, b, c = corners[triangle, 0], corners[triangle, 1], corners[triangle, 2]
                of_b, of_c = weights[y, x, 0], weights[y, x, 1]
                of_a = np.float32(1) - of_b - of_c
                u = of_a * points[a, 0] + of_b * points[b, 0] + of_c * points[c, 0]
                v = of_a * points[a, 1] + of_b * points[b, 1] + of_c * points[c, 1]
                u, v = min(max(u, zero), last_x), min(max(v, zero), last_y)
                left, top = np.uint32(u), np.uint32(v)
                u, v = u - np.float32(left), v - np.float32(top)
                upper, lower = np.float32(pixels[top, left]), np.float32(pixels[top + one, left])
                upper += u * (np.float32(pixels[top, left + one]) - upper)
                lower += u * (np.float32(pixels[top + one, left + one]) - lower)
                image[y, x] = upper + v * (lower - upper)
                clear[x] = of_a * visible[a] + of_b * visible[b] + of_c * visible[c]
                total, count = total + image[y, x], count + 1
        for x in range(VIEW_SIZE):
            # Only as far as the other half is seen better.
            own, twin = clear[x], clear[VIEW_SIZE - 1 - x]
            if twin > own + np.float32(0.01) and shown[y, x] != NOTHING:
                fill[y, x] = (twin - own) / twin
                filled += fill[y, x]
            seen[y, x] = own >= 0.5
    background = np.float32(total / max(count, 1))
    for y in range(VIEW_SIZE):
        for x in range(VIEW_SIZE):
            image[y, x] = background if shown[y, x] == NOTHING else image[y, x]
    return image, fill, seen, float(filled) / max(count, 1)


@njit(cache=True, nogil=True, fastmath=True)
def _recalled(
    mirrored: Array, old: Array, lighting: Array, unlike: Array, gain: float, trust: float
) -> Array:
    recalled = np.empty_like(mirrored)
    for y in range(VIEW_SIZE):
        for x in range(VIEW_SIZE):
            share = trust * _ramp(gain * unlike[y, x], _SAME_LOOK, _OTHER_LOOK)
            recalled[y, x] = mirrored[y, x] + share * (old[y, x] + lighting[y, x] - mirrored[y, x])
    return recalled


@dataclass(frozen=True)
class _Memory:
    """The last view in which both halves of the face were seen."""

    image: Array
    places: Array
    time: float

    @cached_property
    def mirrored(self) -> Array:
        return cv2.flip(self.image, 1)

    @cached_property
    def contrast(self) -> float:
        return max(float(cv2.meanStdDev(self.image)[1].item()), 1.0)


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
        visible = _visibility(points, frontal, shape.triangles, rigid.scale, *head.pixels.shape)
        if abs(turn := float(rigid.rotation[2, 0])) > _COVERS_FROM:
            placed = _on_depth_map(points)
            depth = cover(placed, shape.triangles, _DEPTH_MAP, _DEPTH_MAP)[2]
            _hide_far_side(visible, placed, depth, shape.mean, turn, rigid.scale)
        frontal[:, :2] = places = head.places
        shown, weights, _ = cover(frontal, shape.triangles, VIEW_SIZE, VIEW_SIZE)
        image, fill, seen, filled = _paint(
            np.array(head.pixels), points, visible, shape.triangles, shown, weights
        )
        if filled:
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
        moved = (places[_EXPRESSIVE, 1] - memory.places[_EXPRESSIVE, 1]).tolist()
        middle = sum(moved) / len(moved)
        trust = _ramp(max(abs(each - middle) for each in moved), _SAME_SHAPE, _OTHER_SHAPE)
        trust *= _ramp(time - memory.time, _REMEMBER_FOR / 2, _REMEMBER_FOR)
        if not trust:
            return mirrored
        change = mirrored - memory.mirrored
        lighting = cv2.blur(change, _NEIGHBOURHOOD)
        unlike = cv2.blur(cv2.absdiff(change, lighting), _NEIGHBOURHOOD)
        return _recalled(mirrored, memory.image, lighting, unlike, math.sqrt(2) / memory.contrast, trust)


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
