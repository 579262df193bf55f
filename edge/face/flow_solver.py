"""The linear system of one flow step, solved by incomplete Cholesky preconditioned conjugate gradients.

Each pixel has four unknowns: motion u and v, a brightness multiplier m and a brightness offset c. They are
factored together, as a 4×4 block, because one brightness equation ties them.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from edge.messages import Array

_kernel = njit(cache=True, nogil=True, fastmath={"contract", "arcp", "reassoc", "nsz"}, error_model="numpy")
_MAX_STEPS = 2000


class System(NamedTuple):
    """Minimise Σ (slope · x + change)² + Σ right · (x's step rightward)² + Σ down · (x's step downward)².

    `change` is (height, width). `slope`, `right` and `down` are (height, width, 4), with 0 for the steps
    that leave the picture. Where `pinned` (height, width) is true, u and v keep their starting values.
    """

    slope: Array
    change: Array
    right: Array
    down: Array
    pinned: Array


def solve(system: System, start: Array, tolerance: float) -> Array:
    """The minimum (height, width, 4), to a residual of `tolerance` times the residual at `start`.

    Residuals are measured through the preconditioner, so that the four unknowns' units do not matter.
    """
    solution: Array = _conjugate_gradients(*system, start, tolerance)
    return solution


@_kernel
def _padded(field: Array) -> Array:
    """One row for each pixel, between two picture rows of zeros, so that every pixel has four neighbours."""
    height, width = field.shape[:2]
    source, rows = field.reshape(-1), np.zeros((height + 2) * width * 4)
    for index in range(len(source)):
        rows[4 * width + index] = source[index]
    return rows.reshape(-1, 4)


@_kernel
def _factor(slope: Array, right: Array, down: Array, pinned: Array, width: int) -> Array:
    """The inverse of each diagonal block. A pinned unknown's row and column are 0, so it never moves."""
    inverse = np.zeros((len(slope), 4, 4))
    for at in range(width, len(slope) - width):
        left, up, block = at - 1, at - width, inverse[at]
        for j in range(4):
            for k in range(4):
                block[j, k] = (
                    slope[at, j] * slope[at, k]
                    - right[left, j] * inverse[left, j, k] * right[left, k]
                    - down[up, j] * inverse[up, j, k] * down[up, k]
                )
            block[j, j] += right[at, j] + right[left, j] + down[at, j] + down[up, j]
        for pivot in range(4):  # Gauss-Jordan in place
            fixed = pivot < 2 and pinned[up]
            scale = 0.0 if fixed else 1 / (block[pivot, pivot] + 1e-12)
            block[pivot, pivot] = 1
            for k in range(4):
                block[pivot, k] *= scale
            for j in range(4):
                if j != pivot:
                    factor, block[j, pivot] = block[j, pivot], 0
                    for k in range(4):
                        block[j, k] -= factor * block[pivot, k]
    return inverse


@_kernel
def _multiply(slope: Array, right: Array, down: Array, x: Array, product: Array, width: int) -> float:
    """Fill `product` with K x, and return x · K x."""
    total, one, row = 0.0, np.uint64(1), np.uint64(width)  # unsigned: no test for negative indices
    for at in range(row, np.uint64(len(x) - width)):
        along = 0.0
        for k in range(4):
            along += slope[at, k] * x[at, k]
        for k in range(4):
            here = x[at, k]
            value = slope[at, k] * along
            value += right[at, k] * (here - x[at + one, k]) + right[at - one, k] * (here - x[at - one, k])
            value += down[at, k] * (here - x[at + row, k]) + down[at - row, k] * (here - x[at - row, k])
            product[at, k] = value
            total += here * value
    return total


@_kernel
def _precondition(inverse: Array, right: Array, down: Array, residual: Array, z: Array, width: int) -> float:
    """Fill `z` by a sweep down the factor and one back up, and return residual · z."""
    total, one, row = 0.0, np.uint64(1), np.uint64(width)
    for at in range(row, np.uint64(len(z) - width)):
        left, up = at - one, at - row
        u = residual[at, 0] + down[up, 0] * z[up, 0] + right[left, 0] * z[left, 0]
        v = residual[at, 1] + down[up, 1] * z[up, 1] + right[left, 1] * z[left, 1]
        m = residual[at, 2] + down[up, 2] * z[up, 2] + right[left, 2] * z[left, 2]
        c = residual[at, 3] + down[up, 3] * z[up, 3] + right[left, 3] * z[left, 3]
        for k in range(4):
            z[at, k] = (
                inverse[at, k, 0] * u + inverse[at, k, 1] * v + inverse[at, k, 2] * m + inverse[at, k, 3] * c
            )
    for ahead in range(row, np.uint64(len(z) - width)):
        at = np.uint64(len(z) - 1) - ahead  # type: ignore[assignment]
        u = down[at, 0] * z[at + row, 0] + right[at, 0] * z[at + one, 0]
        v = down[at, 1] * z[at + row, 1] + right[at, 1] * z[at + one, 1]
        m = down[at, 2] * z[at + row, 2] + right[at, 2] * z[at + one, 2]
        c = down[at, 3] * z[at + row, 3] + right[at, 3] * z[at + one, 3]
        for k in range(4):
            z[at, k] += (
                inverse[at, k, 0] * u + inverse[at, k, 1] * v + inverse[at, k, 2] * m + inverse[at, k, 3] * c
            )
            total += z[at, k] * residual[at, k]
    return total


@_kernel
def _combine(target: Array, own: float, other: Array, weight: float) -> None:
    into, added = target.reshape(-1), other.reshape(-1)
    for index in range(len(into)):
        into[index] = own * into[index] + weight * added[index]


@_kernel
def _conjugate_gradients(
    slope: Array, change: Array, right: Array, down: Array, pinned: Array, start: Array, tolerance: float
) -> Array:
    width = change.shape[1]
    slope, right, down, x = _padded(slope), _padded(right), _padded(down), _padded(start)
    inverse = _factor(slope, right, down, pinned.reshape(-1), width)
    residual, z = np.zeros_like(x), np.zeros_like(x)
    direction, product = np.zeros_like(x), np.zeros_like(x)
    _multiply(slope, right, down, x, product, width)
    for index, value in enumerate(change.reshape(-1)):
        for k in range(4):
            residual[width + index, k] = -value * slope[width + index, k] - product[width + index, k]
    previous = current = _precondition(inverse, right, down, residual, z, width)
    goal = tolerance**2 * current + 1e-20
    for _ in range(_MAX_STEPS):
        if not current > goal:
            break
        _combine(direction, current / previous, z, 1.0)
        step = current / _multiply(slope, right, down, direction, product, width)
        _combine(x, 1.0, direction, step)
        _combine(residual, 1.0, product, -step)
        previous, current = current, _precondition(inverse, right, down, residual, z, width)
    return x[width:-width].reshape(start.shape)
