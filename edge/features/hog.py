"""`hog`: which way the skin's edges and wrinkles run, on the face redrawn in the mean shape.

Redrawn, the same fold lies in the same cell for everyone. The face's two halves are averaged.
"""

import math
from functools import cache

import cv2
import numpy as np
from numba import njit

from edge.face.render import rasterize
from edge.face.shape import load_shape
from edge.messages import VIEW_SIZE, Array, Crop, View

_CELLS, _DIRECTIONS = 12, 12
_BLOCK = 4  # pixels that are summed before they are shared out between the cells
_BLOCKS = VIEW_SIZE // _BLOCK
_MIRRORED = (_DIRECTIONS // 2 - np.arange(_DIRECTIONS)) % _DIRECTIONS
_LIGHT_SPREAD, _BLACK = (11, 11), 10  # shading wider than this is the room's, and is divided out
_GLOBAL_CONTRAST = 0.2  # keeps the noise of smooth skin from counting as much as a wrinkle


@cache
def _mean_face() -> tuple[Array, Array]:
    """For each pixel of the mean face, the three landmarks around it and their weights."""
    shape = load_shape()
    places = np.column_stack([shape.template, shape.mean[:, 2]]).astype(np.float32)
    corners = shape.triangles.ravel()
    apart = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
    values = np.hstack([shape.triangles.repeat(3, 0), np.eye(3)[apart.ravel() % 3]], dtype=np.float32)
    drawn, depth = rasterize(places[corners], apart, values, VIEW_SIZE, VIEW_SIZE)
    # Pixels outside the face repeat the nearest inside, so that its outline makes no edge.
    outside = np.isinf(depth).astype(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(outside, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    drawn = drawn[outside == 0][nearest - 1]
    return drawn[..., :3].round().astype(np.uint16), drawn[..., 3:].copy()


@cache
def _sharing() -> Array:
    """Weights (cells, blocks) that fall from a cell's middle to its neighbours' middles."""
    blocks, cells = ((np.arange(count) + 0.5) / count for count in (_BLOCKS, _CELLS))
    weights: Array = np.maximum(1 - np.abs(cells[:, None] - blocks) * _CELLS, 0).astype(np.float32)
    return weights


@njit(cache=True, nogil=True, fastmath=True)
def _sources(points: Array, corners: Array, weights: Array) -> Array:
    sources = np.empty((2, VIEW_SIZE, VIEW_SIZE), np.float32)
    for y in range(VIEW_SIZE):
        for x in range(VIEW_SIZE):
            a, b, c = corners[y, x, 0], corners[y, x, 1], corners[y, x, 2]
            of_a, of_b, of_c = weights[y, x, 0], weights[y, x, 1], weights[y, x, 2]
            sources[0, y, x] = of_a * points[a, 0] + of_b * points[b, 0] + of_c * points[c, 0]
            sources[1, y, x] = of_a * points[a, 1] + of_b * points[b, 1] + of_c * points[c, 1]
    return sources


@njit(cache=True, nogil=True, fastmath=True)
def _count(strength: Array, angle: Array) -> Array:
    counts = np.zeros((_BLOCKS, _BLOCKS, _DIRECTIONS + 2), np.float32)
    for y in range(VIEW_SIZE):
        for x in range(VIEW_SIZE):
            direction = angle[y, x] * np.float32(_DIRECTIONS / (2 * math.pi))
            lower = np.uint32(direction)
            passed_on = strength[y, x] * (direction - np.float32(lower))
            counts[y // _BLOCK, x // _BLOCK, lower] += strength[y, x] - passed_on
            counts[y // _BLOCK, x // _BLOCK, lower + 1] += passed_on
    for row in range(_BLOCKS):
        for column in range(_BLOCKS):
            for wrapped in range(2):
                counts[row, column, wrapped] += counts[row, column, _DIRECTIONS + wrapped]
    return counts


class Hog:
    dynamic = False

    def describe(self, view: View, crop: Crop, time: float) -> Array:
        across, down = _sources(np.array(view.points, np.float32), *_mean_face())
        image = view.image.astype(np.float32)
        face = cv2.remap(image, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        light = cv2.blur(cv2.blur(face, _LIGHT_SPREAD), _LIGHT_SPREAD)
        face = cv2.divide(cv2.GaussianBlur(face, (3, 3), 0.7), light + _BLACK, scale=100)
        slopes = cv2.Sobel(face, -1, 1, 0, ksize=1), cv2.Sobel(face, -1, 0, 1, ksize=1)
        counts = _count(*cv2.cartToPolar(*slopes))
        rows = (_sharing() @ counts.reshape(_BLOCKS, -1)).reshape(_CELLS, _BLOCKS, -1)
        cells = (_sharing() @ rows)[..., :_DIRECTIONS]
        contrast = cv2.blur(cells.sum(2), (3, 3))
        roots = np.sqrt(cells / (contrast + _GLOBAL_CONTRAST * contrast.mean() + 1e-3)[..., None])
        both: Array = roots[:, : _CELLS // 2] + roots[:, : _CELLS // 2 - 1 : -1].take(_MIRRORED, 2)
        return both.ravel()

    def finish(self, pooled: Array) -> Array:
        return pooled
