"""Histograms over a regular grid of cells, which every texture and motion descriptor shares."""

import numpy as np
from numba import njit

from edge.messages import Array

CELLS = 5


@njit(cache=True, nogil=True)
def grid_histogram(bins: Array, count: int, weights: Array | None = None, cells: int = CELLS) -> Array:
    """Each cell's histogram of `bins` (height, width), divided by its area, joined in reading order.

    Every bin must be under `count`. With `weights`, a pixel adds its weight instead of 1.
    """
    height, width = bins.shape
    histogram = np.zeros((cells, cells, count), np.float32)
    for row in range(cells):
        top, bottom = row * height // cells, (row + 1) * height // cells
        for column in range(cells):
            left, right = column * width // cells, (column + 1) * width // cells
            cell = histogram[row, column]
            for y in range(top, bottom):
                for x in range(left, right):
                    cell[bins[y, x]] += np.float32(1) if weights is None else weights[y, x]
            cell /= np.float32(max((bottom - top) * (right - left), 1))
    return histogram.reshape(-1)
