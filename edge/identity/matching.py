"""Compares one face with everyone in a gallery."""

from collections.abc import Callable, Sequence

import numpy as np
from numba import njit

from edge.face.frontalizer import Frontalizer
from edge.identity.descriptor import HALF_LENGTH, Texture, load_metric, texture_of
from edge.messages import Array, Crop, View

_STEPS = 512  # for each unit; a row's values stay under 1/4


class FaceEncoder:
    """From a crop to its vectors. `mesh` makes a fresh registration, which remembers no other face."""

    def __init__(self, mesh: Callable[[], Frontalizer]) -> None:
        self._mesh = mesh
        self.metric = load_metric()

    def view(self, crop: Crop) -> View:
        return self._mesh().register(crop, 0.0)

    def texture(self, crop: Crop) -> Texture:
        return texture_of(self.view(crop), crop)

    def row(self, crop: Crop) -> Array:
        return self.metric.describe(self.texture(crop))

    def query(self, crop: Crop) -> Array:
        return self.metric.query(self.texture(crop))

    def signature(self, crop: Crop) -> Array:
        """A unit vector that can be compared with that of any other view."""
        return self.metric.signature(self.texture(crop))


class Rows:
    """Everyone's rows in one matrix of bytes: reading it from memory is all that a large gallery costs."""

    def __init__(self, people: Sequence[Array]) -> None:
        rows = np.concatenate([np.empty((0, 2 * HALF_LENGTH)), *people], dtype=np.float32)
        self._matrix = (rows * _STEPS).round().clip(-127, 127).astype(np.int8)
        self._starts = np.cumsum([0, *map(len, people)])[:-1]

    def likeness(self, query: Array) -> Array:
        """For each person, that of their nearest picture."""
        nearest: Array = np.maximum.reduceat(_product(self._matrix, query / _STEPS), self._starts)
        return nearest


@njit(cache=True, nogil=True, fastmath=True)
def _product(matrix: Array, vector: Array) -> Array:
    products = np.empty(len(matrix), np.float32)
    for row in range(len(matrix)):
        total = np.float32(0)
        for column in range(len(vector)):
            total += np.float32(matrix[row, column]) * vector[column]
        products[row] = total
    return products
