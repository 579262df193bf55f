"""The one triangle renderer."""

import numpy as np
from numba import njit

from edge.messages import Array

NOTHING = -1
_EDGE = np.float32(-1e-4)  # a pixel on a shared edge belongs to both triangles, never to neither
_FAR = np.float32(1e30)
_FAST = {"contract", "arcp", "reassoc", "nsz"}  # the rest of fastmath would rule out infinity


def rasterize(points: Array, triangles: Array, values: Array, height: int, width: int) -> tuple[Array, Array]:
    """Spread per-point `values` (n, channels) over the triangles; the smallest z wins.

    `points` (n, 3) and `values` are float32. Returns the values (height, width, channels), 0 where nothing
    was drawn, and the depth (height, width), infinite there. To draw a texture, make its coordinates the
    values and pass the result to `cv2.remap`.
    """
    shown, weights, depth = cover(points, triangles, height, width)
    return spread(shown, weights, triangles, values), depth


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def cover(points: Array, triangles: Array, height: int, width: int) -> tuple[Array, Array, Array]:
    """For each pixel: the nearest triangle or NOTHING, its last two corners' weights, and the depth."""
    shown = np.full((height, width), NOTHING, np.int32)
    weights = np.empty((height, width, 2), np.float32)
    depth = np.full((height, width), np.inf, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for triangle in range(len(triangles)):
        # Unsigned indices spare numba its check for negative ones, which would double the time.
        a, b, c = _corners(triangles, triangle)
        ax, ay, bx, by = points[a, 0], points[a, 1], points[b, 0], points[b, 1]
        cx, cy = points[c, 0], points[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        top, bottom = max(np.ceil(min(ay, by, cy)), zero), min(max(ay, by, cy), np.float32(height - 1))
        if not (abs(area) > 1e-6 and top <= bottom):
            continue
        left, right = max(min(ax, bx, cx), zero), min(max(ax, bx, cx), np.float32(width - 1))
        b_dx, b_dy, c_dx, c_dy = (cy - ay) / area, (ax - cx) / area, (ay - by) / area, (bx - ax) / area
        of_a, of_b, of_c = (
            _side(one, -b_dx - c_dx, -b_dy - c_dy),
            _side(zero, b_dx, b_dy),
            _side(zero, c_dx, c_dy),
        )
        az, b_z, c_z = points[a, 2], points[b, 2] - points[a, 2], points[c, 2] - points[a, 2]
        for y in range(np.uint32(top), np.uint32(bottom + one)):
            down = np.float32(y) - ay
            at_a, at_b, at_c = of_a[2] * down, of_b[2] * down, of_c[2] * down
            first = np.ceil(max(ax + max(of_a[0] + at_a, of_b[0] + at_b, of_c[0] + at_c), left))
            last = min(ax + min(of_a[1] + at_a, of_b[1] + at_b, of_c[1] + at_c), right)
            while first <= last:
                x, across = np.uint32(first), first - ax
                second, third = b_dx * across + b_dy * down, c_dx * across + c_dy * down
                z = az + second * b_z + third * c_z
                if z < depth[y, x]:
                    shown[y, x], weights[y, x, 0], weights[y, x, 1], depth[y, x] = triangle, second, third, z
                first += one
    return shown, weights, depth


@njit(cache=True, nogil=True, error_model="numpy")
def _side(weight: np.float32, by_x: np.float32, by_y: np.float32) -> tuple[np.float32, ...]:
    """Where a corner's weight is not negative: from and to which x, and how both move with each row."""
    if abs(by_x) < 1e-9:
        return -_FAR, _FAR, np.float32(0)
    limit = (_EDGE - weight) / by_x
    return limit if by_x > 0 else -_FAR, _FAR if by_x > 0 else limit, -by_y / by_x


@njit(cache=True, nogil=True)
def _corners(triangles: Array, triangle: int) -> tuple[np.uint32, ...]:
    row = np.uint32(triangle)
    return np.uint32(triangles[row, 0]), np.uint32(triangles[row, 1]), np.uint32(triangles[row, 2])


@njit(cache=True, nogil=True, fastmath=_FAST)
def spread(shown: Array, weights: Array, triangles: Array, values: Array) -> Array:
    """Per-point `values` on the pixels of a `cover`."""
    drawn = np.zeros((*shown.shape, values.shape[1]), np.float32)
    for y in range(shown.shape[0]):
        for channel in range(values.shape[1]):
            for x in range(shown.shape[1]):
                if shown[y, x] != NOTHING:
                    a, b, c = _corners(triangles, shown[y, x])
                    first = values[a, channel]
                    drawn[y, x, channel] = (
                        first
                        + weights[y, x, 0] * (values[b, channel] - first)
                        + weights[y, x, 1] * (values[c, channel] - first)
                    )
    return drawn
