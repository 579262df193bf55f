"""`hog`: which way the skin's edges and wrinkles run, on the face redrawn in the mean shape.

Redrawn, the same fold lies in the same cell for everyone. The face's two halves are averaged.
"""

import math
from functools import cache

import cv2
import numpy as np
from numba import njit

from edge.face.render import NOTHING, cover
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
    """For each pixel of the mean face, the three landmarks around it and the weights of the last two."""
    shape = load_shape()
    places = np.column_stack([shape.template, shape.mean[:, 2]]).astype(np.float32)
    shown, weights, _ = cover(places, shape.triangles, VIEW_SIZE, VIEW_SIZE)
    # Pixels outside the face repeat the nearest inside, so that its outline makes no edge.
    outside = (shown == NOTHING).astype(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(outside, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    shown, weights = (each[outside == 0][nearest - 1] for each in (shown, weights))
    return shape.triangles[shown].astype(np.uint16), weights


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
            of_b, of_c = weights[y, x, 0], weights[y, x, 1]
            of_a = np.float32(1) - of_b - of_c
            sources[0, y, x] = of_a * points[a, 0] + of_b * points[b, 0] + of_c * points[c, 0]
            sources[1, y, x] = of_a * points[a, 1] + of_b * points[b, 1] + of_c * points[c, 1]
    return sources


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _slopes(face: Array, light: Array) -> Array:
    """Across and down, with the `light` divided out. Each is 0 on the two borders that it would cross."""
    slopes = np.zeros((2, VIEW_SIZE, VIEW_SIZE), np.float32)
    for y in range(VIEW_SIZE):
        for x in range(VIEW_SIZE):
            face[y, x] *= np.float32(100) / (light[y, x] + np.float32(_BLACK))
    for y in range(VIEW_SIZE):
        for x in range(VIEW_SIZE - 2):
            slopes[0, y, x + 1] = face[y, x + 2] - face[y, x]
    for y in range(VIEW_SIZE - 2):
        for x in range(VIEW_SIZE):
            slopes[1, y + 1, x] = face[y + 2, x] - face[y, x]
    return slopes


@njit(cache=True, nogil=True, fastmath=True)
def _count(strength: Array, angle: Array) -> Array:
    """The strength of each direction in each block, and two zeros."""
    counts = np.zeros((_BLOCKS, _BLOCKS, _DIRECTIONS + 2), np.float32)
    for y in range(VIEW_SIZE):
        # Neighbours often add to the same count, and would have to wait for each other.
        for inside in range(_BLOCK):
            for block in range(_BLOCKS):
                x = _BLOCK * block + inside
                direction = angle[y, x] * np.float32(_DIRECTIONS / (2 * math.pi))
                lower = np.uint32(direction)
                passed_on = strength[y, x] * (direction - np.float32(lower))
                counts[y // _BLOCK, block, lower] += strength[y, x] - passed_on
                counts[y // _BLOCK, block, lower + np.uint32(1)] += passed_on
    for row in range(_BLOCKS):
        for column in range(_BLOCKS):
            for wrapped in range(2):
                counts[row, column, wrapped] += counts[row, column, _DIRECTIONS + wrapped]
                counts[row, column, _DIRECTIONS + wrapped] = 0
    return counts


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _both_halves(cells: Array, contrast: Array) -> Array:
    both = np.zeros((_CELLS, _CELLS // 2, _DIRECTIONS), np.float32)
    floor = np.float32(_GLOBAL_CONTRAST * contrast.mean() + 1e-3)
    for row in range(_CELLS):
        for left in range(_CELLS // 2):
            right = _CELLS - 1 - left
            for direction in range(_DIRECTIONS):
                own = cells[row, left, direction] / (contrast[row, left] + floor)
                twin = cells[row, right, _MIRRORED[direction]] / (contrast[row, right] + floor)
                both[row, left, direction] = math.sqrt(own) + math.sqrt(twin)
    return both.ravel()


class Hog:
    dynamic = False

    def describe(self, view: View, crop: Crop, time: float) -> Array:
        across, down = _sources(np.array(view.points, np.float32), *_mean_face())
        image = view.image.astype(np.float32)
        face = cv2.remap(image, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        light = cv2.blur(cv2.blur(face, _LIGHT_SPREAD), _LIGHT_SPREAD)
        across, down = _slopes(cv2.GaussianBlur(face, (3, 3), 0.7), light)
        counts = _count(*cv2.cartToPolar(across, down))
        cells = _sharing() @ (_sharing() @ counts.reshape(_BLOCKS, -1)).reshape(_CELLS, _BLOCKS, -1)
        return _both_halves(cells, cv2.blur(cells.sum(2), (3, 3)))

    def finish(self, pooled: Array) -> Array:
        return pooled
