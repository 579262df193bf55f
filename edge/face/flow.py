"""Constrained optical flow (Hsieh, Lai and Chen 2009, equation 1), solved coarse to fine.

A flow is float32 (height, width, 2): where each pixel of the source lies in the target, less its own place.
"""

import math
from functools import cache

import cv2
import numpy as np
from numba import njit

from edge.face.flow_solver import System, solve
from edge.messages import Array

# Three on each brow, four on each eye, the nose's tip and six around the mouth.
FEATURE_POINTS = np.array(
    [70, 105, 107, 300, 334, 336, 33, 159, 133, 145, 362, 386, 263, 374, 1, 61, 37, 267, 291, 314, 84]
)

_MOTION_SMOOTHNESS = 0.003  # λ
_BRIGHTNESS_SMOOTHNESS = 3.0  # μ
_GREY = 128.0  # an offset of this many levels weighs as much as a multiplier of 1
_IMAGE_EDGE = 100.0  # grey levels a pixel at which smoothness is halved
_MOTION_EDGE = 1.0  # pixels of flow a pixel, likewise
_OUTLIER = 0.1  # the share of brightness left unexplained at which a pixel's weight is halved
_TREND = 1 / 24  # of the picture's height
_COARSEST = 12
_TOLERANCE = 0.02


def constrained_flow(source: Array, target: Array, points: Array, moved: Array, warps: int = 2) -> Array:
    """The flow between two grey pictures of one size, in which `points` (n, 2) go exactly to `moved`.

    A point binds its nearest pixel, and points that share a pixel share their mean motion. Each level of the
    pyramid is linearised `warps` times.
    """
    pyramid = [np.dstack([source, target]).astype(np.float32)]
    while min(pyramid[-1].shape[:2]) >= 2 * _COARSEST:
        pyramid.append(resize(pyramid[-1], (pyramid[-1].shape[0] + 1) // 2, (pyramid[-1].shape[1] + 1) // 2))
    motion = (moved - points).astype(np.float64)
    unknowns: Array = np.zeros((1, 1, 4))
    unknowns[..., :2] = motion.mean(0) / source.shape[::-1] if len(motion) else 0
    for pair in reversed(pyramid):
        size = np.array(pair.shape[1::-1])
        unknowns[..., :2] *= size / unknowns.shape[1::-1]
        unknowns = resize(unknowns, *pair.shape[:2])
        scale = size / source.shape[::-1]
        for _ in range(warps):
            unknowns = cv2.GaussianBlur(unknowns, (5, 5), 1)  # so that a stray pixel does not stay astray
            pinned = pin(unknowns, (points + 0.5) * scale - 0.5, motion * scale)
            unknowns = _refine(pair[..., 0], pair[..., 1], unknowns, pinned)
    return unknowns[..., :2].astype(np.float32)


def _refine(source: Array, target: Array, unknowns: Array, pinned: Array) -> Array:
    """Smoothness binds only what departs from the flow's broad trend, or bare skin could not stretch."""
    system = linearise(source, target, unknowns, pinned)
    trend = cv2.GaussianBlur(unknowns, (0, 0), _TREND * len(source))
    trend[..., 2:] = 0
    system = system._replace(change=system.change + np.einsum("yxk,yxk->yx", system.slope, trend))
    detail = unknowns - trend
    refined: Array = unknowns + (solve(system, detail, _TOLERANCE) - detail)
    return refined


def synthesise(image: Array, flow: Array) -> Array:
    """The flow's target, or any field on it, drawn in the geometry of the flow's source."""
    places: Array = _grid(*flow.shape[:2]) + flow
    across, down = cv2.split(places)
    return cv2.remap(image, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def invert(flow: Array) -> Array:
    """The flow from target to source, by iteration in half steps, which bears an opening mouth."""
    back = -flow
    for _ in range(6):
        back = (back - synthesise(flow, back)) / 2
    return back


def resize(field: Array, height: int, width: int) -> Array:
    shrinking = height < field.shape[0]
    return cv2.resize(field, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def linearise(source: Array, target: Array, unknowns: Array, pinned: Array) -> System:
    """Equation 1 for float32 pictures, about the present `unknowns` (height, width, 4)."""
    warped = synthesise(target, unknowns[..., :2].astype(np.float32))
    return System(*_terms(np.ascontiguousarray(source), warped, unknowns), pinned)


@cache
def _grid(height: int, width: int) -> Array:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)


@njit(cache=True, nogil=True)
def pin(unknowns: Array, points: Array, motion: Array) -> Array:
    """Write each point's motion into its pixel, and return which pixels those are."""
    height, width = unknowns.shape[:2]
    count = np.zeros((height, width))
    for index in range(len(points)):
        x, y = math.floor(points[index, 0] + 0.5), math.floor(points[index, 1] + 0.5)
        if 0 <= x < width and 0 <= y < height:
            for k in range(2):
                unknowns[y, x, k] = (unknowns[y, x, k] * count[y, x] + motion[index, k]) / (count[y, x] + 1)
            count[y, x] += 1
    return count > 0


@njit(cache=True, nogil=True, error_model="numpy")
def _terms(source: Array, warped: Array, unknowns: Array) -> tuple[Array, Array, Array, Array]:
    height, width = source.shape
    slope, change = np.empty((height, width, 4)), np.empty((height, width))
    smoothness = np.zeros((2, height, width, 4))
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            left, right, grey = max(x - 1, 0), min(x + 1, width - 1), source[y, x]
            u, v, m, c = unknowns[y, x, 0], unknowns[y, x, 1], unknowns[y, x, 2], unknowns[y, x, 3]
            dx = (warped[y, right] - warped[y, left] + (1 - m) * (source[y, right] - source[y, left])) / 4
            dy = (warped[below, x] - warped[above, x] + (1 - m) * (source[below, x] - source[above, x])) / 4
            dt = warped[y, x] - grey
            # In black, noise would be all that the normalised equation holds: hence more than the paper's 1.
            norm = dx * dx + dy * dy + grey * grey + (_GREY / 4) ** 2
            inside = -0.5 <= x + u <= width - 0.5 and -0.5 <= y + v <= height - 0.5
            weight = math.sqrt(inside / (norm + ((dt + m * grey + c) / _OUTLIER) ** 2))
            slope[y, x, 0], slope[y, x, 1] = weight * dx, weight * dy
            slope[y, x, 2], slope[y, x, 3] = weight * grey, weight
            change[y, x] = weight * (dt - dx * u - dy * v)
            for axis, (next_y, next_x) in enumerate(((y, right), (below, x))):
                if next_y != y or next_x != x:
                    across = 1 / (1 + ((source[next_y, next_x] - grey) / _IMAGE_EDGE) ** 2)
                    for k in range(2):
                        jump = (unknowns[next_y, next_x, k] - unknowns[y, x, k]) / _MOTION_EDGE
                        smoothness[axis, y, x, k] = _MOTION_SMOOTHNESS * across / math.sqrt(1 + jump * jump)
                    smoothness[axis, y, x, 2] = _BRIGHTNESS_SMOOTHNESS * across
                    smoothness[axis, y, x, 3] = _BRIGHTNESS_SMOOTHNESS * across / _GREY**2
    return slope, change, smoothness[0], smoothness[1]
