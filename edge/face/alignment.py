"""Finds the head's pose in one frame from how its skin looked in another (Lucas and Kanade, on a 3D surface).

Landmarks give the pose only to their own jitter, which is more than an expression moves in a frame.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np
from numba import njit

from edge.face.points import RIGID
from edge.face.pose import Rigid
from edge.face.render import rasterize
from edge.face.shape import fit_face, load_shape
from edge.messages import VIEW_SIZE, Array

_GRID = 40  # samples across the face
_BLUR = 1.2  # crop pixels
_LIGHT_SPREAD, _BLACK = (7, 7), 8  # shading wider than this many samples is the room's, and is divided out
_FACING = (0.3, 0.7)  # skin's area over its area from the front: from useless to fully trusted
_OUTLIER = 0.04  # the mismatch, as a share of the local brightness, past which skin counts less
_RIGID_REACH = 6.0  # view pixels around a landmark that expressions hardly move
_AROUND = np.ones((3, 3), np.uint8)
_DAMPING = 1e-3
_SETTLED = 0.15  # pixels: a step this small is the last
_LEVER = 50.0  # pixels: puts turns on the scale of shifts


@dataclass(frozen=True)
class FittedHead:
    """A face in one crop. `pose` takes its `shape` (468, 3) to the crop's `pixels`.

    `frontal` is that shape as it would be tracked from the front.
    """

    pixels: Array
    pose: Rigid
    shape: Array
    frontal: Array

    @classmethod
    def of(cls, pixels: Array, points: Array) -> FittedHead:
        """As the landmarks of this one frame have it."""
        shape = (pose := fit_face(points)).undo(points)
        return cls(pixels, pose, shape, load_shape().unbiased(shape, pose))

    @cached_property
    def places(self) -> Array:
        """Where the landmarks lie in a view."""
        return load_shape().to_view(self.frontal)

    def surface(self, size: int) -> tuple[Array, Array]:
        """For each pixel of a view `size` square, the point of `shape` there, and whether there is one."""
        corners = self.frontal.astype(np.float32)
        corners[:, :2] = (self.places + 0.5) * (size / VIEW_SIZE) - 0.5
        drawn, depth = rasterize(corners, load_shape().triangles, self.shape.astype(np.float32), size, size)
        return drawn, np.isfinite(depth)


def smoothed(pixels: Array) -> Array:
    blurred: Array = cv2.GaussianBlur(pixels.astype(np.float32), (5, 5), _BLUR)
    return blurred


class Template:
    """How a head's skin looks, on a grid over its surface. `image` is its crop, `smoothed`.

    Skin that expressions move counts `mobile` times as much as the nose, temples and forehead.
    """

    def __init__(self, head: FittedHead, image: Array, mobile: float) -> None:
        self._surface, on_face = head.surface(_GRID)
        self._on_face = on_face.astype(np.float32)
        self._seen = facing(self._surface, self._on_face, head.pose, image)
        self._weights = _rigidity() + np.float32(mobile)
        grey = _sample(image, self._surface, *_camera(head.pose))[0]
        self._look = grey / lighting(grey, self._seen, _LIGHT_SPREAD)

    def align(self, image: Array, pose: Rigid, rounds: int) -> Rigid:
        """Improve a `pose` that is within a pixel or two, until the skin in `image` looks the same."""
        seen = facing(self._surface, self._on_face, pose, image)
        weights = np.minimum(seen, self._seen) * self._weights
        for _ in range(rounds):
            samples = _sample(image, self._surface, *_camera(pose))
            light = lighting(samples[0], seen, _LIGHT_SPREAD)
            step: Array = cv2.solve(*_equations(samples, light, self._look, weights))[1][:, 0]
            turn, growth = cv2.Rodrigues(step[3:] / _LEVER)[0], 1 + step[2] / _LEVER
            pose = Rigid(turn @ pose.rotation, pose.scale * growth, pose.offset + np.append(step[:2], 0))
            if np.abs(step).max() < _SETTLED:
                break
        return pose


def lighting(grey: Array, weights: Array, spread: tuple[int, int]) -> Array:
    """The local brightness of the pixels that have `weights`."""
    weights = weights + np.float32(1e-3)
    light: Array = cv2.blur(grey * weights, spread) / cv2.blur(weights, spread) + np.float32(_BLACK)
    return light


def facing(surface: Array, on_face: Array, pose: Rigid, image: Array) -> Array:
    """From 0 where skin is edge-on, turned away or outside the crop, to 1 where the camera sees it well."""
    shares: Array = _facing(surface, on_face, *_camera(pose), image.shape)
    return cv2.erode(shares, _AROUND)


def _camera(pose: Rigid) -> tuple[Array, Array]:
    return (pose.rotation * pose.scale).astype(np.float32), pose.offset.astype(np.float32)


@cache
def _rigidity() -> Array:
    """Large on the nose, temples and forehead, and small on what expressions move."""
    along = (np.arange(_GRID) + 0.5) * VIEW_SIZE / _GRID - 0.5
    grid = np.stack(np.meshgrid(along, along), axis=-1)
    apart = np.square(grid[:, :, None] - load_shape().template[list(RIGID)]).sum(3).min(2)
    rigidity: Array = np.exp(-apart / (2 * _RIGID_REACH**2)).astype(np.float32)
    return rigidity


@njit(cache=True, nogil=True, inline="always")
def _along(matrix: Array, axis: int, surface: Array, y: int, x: int) -> float:
    total: float = (
        matrix[axis, 0] * surface[y, x, 0]
        + matrix[axis, 1] * surface[y, x, 1]
        + matrix[axis, 2] * surface[y, x, 2]
    )
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _facing(
    surface: Array,
    on_face: Array,
    matrix: Array,
    offset: Array,
    size: tuple[int, ...],
) -> Array:
    shares = np.zeros(on_face.shape, np.float32)
    (height, width), (low, high) = size, _FACING
    zoom = matrix[0, 0] ** 2 + matrix[0, 1] ** 2 + matrix[0, 2] ** 2
    for y in range(1, len(shares) - 1):
        for x in range(1, len(shares) - 1):
            u, v = _along(matrix, 0, surface, y, x) + offset[0], _along(matrix, 1, surface, y, x) + offset[1]
            inner = on_face[y - 1, x] * on_face[y + 1, x] * on_face[y, x - 1] * on_face[y, x + 1]
            if inner and 0 <= u < width and 0 <= v < height:
                u_across = _along(matrix, 0, surface, y, x + 1) - _along(matrix, 0, surface, y, x - 1)
                v_across = _along(matrix, 1, surface, y, x + 1) - _along(matrix, 1, surface, y, x - 1)
                u_down = _along(matrix, 0, surface, y + 1, x) - _along(matrix, 0, surface, y - 1, x)
                v_down = _along(matrix, 1, surface, y + 1, x) - _along(matrix, 1, surface, y - 1, x)
                front = (surface[y, x + 1, 0] - surface[y, x - 1, 0]) * (
                    surface[y + 1, x, 1] - surface[y - 1, x, 1]
                )
                share = (u_across * v_down - u_down * v_across) / (zoom * max(front, 1e-3))
                shares[y, x] = min(max((share - low) / (high - low), 0), 1)
    return shares


@njit(cache=True, nogil=True, fastmath=True)
def _sample(image: Array, surface: Array, matrix: Array, offset: Array) -> Array:
    """Planes of the grey where each point lands, its two slopes, and the turned point's x, y and z."""
    planes = np.zeros((6, _GRID, _GRID), np.float32)
    height, width = image.shape
    for y in range(_GRID):
        for x in range(_GRID):
            for axis in range(3):
                planes[3 + axis, y, x] = _along(matrix, axis, surface, y, x)
            u, v = planes[3, y, x] + offset[0], planes[4, y, x] + offset[1]
            if 0 <= u < width - 1 and 0 <= v < height - 1:
                left, top = int(u), int(v)
                u, v = u - np.float32(left), v - np.float32(top)
                upper_slope = image[top, left + 1] - image[top, left]
                lower_slope = image[top + 1, left + 1] - image[top + 1, left]
                upper, lower = image[top, left] + u * upper_slope, image[top + 1, left] + u * lower_slope
                planes[0, y, x] = upper + v * (lower - upper)
                planes[1, y, x] = upper_slope + v * (lower_slope - upper_slope)
                planes[2, y, x] = lower - upper
    return planes


@njit(cache=True, nogil=True, fastmath=True)
def _equations(samples: Array, light: Array, look: Array, weights: Array) -> tuple[Array, Array]:
    """The normal equations for a shift across and down, a growth, and turns about x, y and z."""
    matrix, pull, effect = np.eye(6) * _DAMPING, np.zeros((6, 1)), np.empty(6)
    for y in range(_GRID):
        for x in range(_GRID):
            if weights[y, x] > 0:
                gain = 1 / light[y, x]
                mismatch = look[y, x] - samples[0, y, x] * gain
                across, down = samples[1, y, x] * gain, samples[2, y, x] * gain
                right, below, away = (
                    samples[3, y, x] / _LEVER,
                    samples[4, y, x] / _LEVER,
                    samples[5, y, x] / _LEVER,
                )
                effect[0], effect[1], effect[2] = across, down, across * right + down * below
                effect[3], effect[4], effect[5] = -down * away, across * away, down * right - across * below
                weight = weights[y, x] / (1 + (mismatch / _OUTLIER) ** 2)
                for row in range(6):
                    pull[row, 0] += weight * effect[row] * mismatch
                    for column in range(6):
                        matrix[row, column] += weight * effect[row] * effect[column]
    return matrix, pull
