"""The one triangle renderer."""

import math

import numpy as np
from numba import njit

from edge.messages import Array


@njit(cache=True, nogil=True, fastmath={"contract", "arcp", "reassoc"})
def rasterize(points: Array, triangles: Array, values: Array, height: int, width: int) -> tuple[Array, Array]:
    """Spread per-point `values` (n, channels) over the triangles; the smallest z wins.

    `points` (n, 3) and `values` are float32. Returns the values (height, width, channels), 0 where nothing
    was drawn, and the depth (height, width), infinite there. To draw a texture, make its coordinates the
    values and pass the result to `cv2.remap`.
    """
    channels = values.shape[1]
    drawn = np.zeros((height, width, channels), np.float32)
    depth = np.full((height, width), np.inf, np.float32)
    edge = np.float32(-1e-4)  # a pixel on a shared edge belongs to both triangles, never to neither
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ax, ay = points[a, 0], points[a, 1]
        bx, by, cx, cy = points[b, 0], points[b, 1], points[c, 0], points[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not abs(area) > 1e-6:
            continue
        b_dx, b_dy, c_dx, c_dy = (cy - ay) / area, (ax - cx) / area, (ay - by) / area, (bx - ax) / area
        left, right = max(math.ceil(min(ax, bx, cx)), 0), min(math.floor(max(ax, bx, cx)), width - 1)
        top, bottom = max(math.ceil(min(ay, by, cy)), 0), min(math.floor(max(ay, by, cy)), height - 1)
        for y in range(top, bottom + 1):
            down = np.float32(y) - ay
            for x in range(left, right + 1):
                across = np.float32(x) - ax
                of_b, of_c = b_dx * across + b_dy * down, c_dx * across + c_dy * down
                of_a = np.float32(1) - of_b - of_c
                if min(of_a, of_b, of_c) < edge:
                    continue
                z = of_a * points[a, 2] + of_b * points[b, 2] + of_c * points[c, 2]
                if z < depth[y, x]:
                    depth[y, x] = z
                    for k in range(channels):
                        drawn[y, x, k] = of_a * values[a, k] + of_b * values[b, k] + of_c * values[c, k]
    return drawn, depth
