"""Local binary patterns: eight neighbours on a circle of radius 1, counted in 59 uniform bins."""

import numpy as np
from numba import njit

from edge.face.grid import CELLS, grid_histogram
from edge.messages import Array

BINS = 59
_DIAGONAL = 0.70711  # rounded as scikit-image rounds it


def _uniform_bins() -> Array:
    """A bin for each code with at most two changes around the circle, and a last one for the rest."""
    uniform = np.array([(code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2 for code in range(256)])
    return np.where(uniform, uniform.cumsum() - 1, BINS - 1).astype(np.uint8)


_UNIFORM = _uniform_bins()


@njit(cache=True, nogil=True, inline="always")
def _between(first: float, second: float, share: float) -> float:
    return (1 - share) * first + share * second


@njit(cache=True, nogil=True)
def plane_codes(above: Array, here: Array, below: Array, stacked: bool) -> Array:
    """The code of each pixel of `here` but the first and last of a row. All three are of one shape.

    The rows are `stacked` in one image, or else each is the middle of a plane of three rows. The arithmetic
    follows scikit-image's step by step, because rounding decides the ties in flat areas.
    """
    height, width = here.shape[0], here.shape[1] - 2
    columns = np.arange(1.0, width + 1)
    west, east = (columns - _DIAGONAL) - (columns - 1), (columns + _DIAGONAL) - columns
    codes = np.empty((height, width), np.uint8)
    for y in range(height):
        row = y + 1.0 if stacked else 1.0
        north, south = (row - _DIAGONAL) - (row - 1), (row + _DIAGONAL) - row
        up, level, down, out = above[y], here[y], below[y], codes[y]
        for x in range(width):
            centre = np.float64(level[x + 1])
            top, bottom = np.float64(up[x + 1]), np.float64(down[x + 1])
            left, right = np.float64(level[x]), np.float64(level[x + 2])
            to_left, to_right = _between(left, centre, west[x]), _between(centre, right, east[x])
            out[x] = (
                (right >= centre)
                | (_between(_between(top, np.float64(up[x + 2]), east[x]), to_right, north) >= centre) << 1
                | (top >= centre) << 2
                | (_between(_between(np.float64(up[x]), top, west[x]), to_left, north) >= centre) << 3
                | (left >= centre) << 4
                | (_between(to_left, _between(np.float64(down[x]), bottom, west[x]), south) >= centre) << 5
                | (bottom >= centre) << 6
                | (_between(to_right, _between(bottom, np.float64(down[x + 2]), east[x]), south) >= centre)
                << 7
            )
    return codes


def lbp_codes(image: Array) -> Array:
    """The 8-bit code of every pixel of a grey image but its border."""
    image = np.ascontiguousarray(image)
    codes: Array = plane_codes(image[:-2], image[1:-1], image[2:], True)
    return codes


def code_histogram(codes: Array, cells: int = CELLS) -> Array:
    """The share of each uniform pattern in each cell of the grid."""
    every_code = grid_histogram(codes, 256, None, cells).reshape(-1, 256)
    histogram: Array = _merge(every_code, _UNIFORM)
    return histogram


@njit(cache=True, nogil=True)
def _merge(every_code: Array, bins: Array) -> Array:
    merged = np.zeros((len(every_code), BINS), np.float32)
    for cell in range(len(every_code)):
        for code in range(256):
            merged[cell, bins[code]] += every_code[cell, code]
    return merged.reshape(-1)


def lbp_histogram(image: Array, cells: int = CELLS) -> Array:
    return code_histogram(lbp_codes(image), cells)
