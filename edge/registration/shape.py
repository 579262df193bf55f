"""`shape`: bend the picture onto the mean face by affine moving least squares (Schaefer et al. 2006)."""

from functools import cache

import cv2
import numpy as np
from numba import njit

from edge.face.points import LEFT_EYE, NOSE_TIP, RIGHT_EYE
from edge.face.shape import load_shape
from edge.messages import VIEW_SIZE, Array, Crop, View
from edge.registration.contour import ENDS, SIDES, eye_line, march

# With the contour, these are the anchors. Pinning the lips and brows too would undo the expression.
_INNER = np.array([*ENDS, *LEFT_EYE[::8], *RIGHT_EYE[::8], 168, NOSE_TIP, 2])


@njit(cache=True, nogil=True, fastmath={"contract", "arcp", "reassoc"}, error_model="numpy")
def blend_weights(anchors: Array, places: Array) -> Array:
    """Shares (places, anchors): when the anchors move to `targets`, the places move to `shares @ targets`."""
    shares = np.empty((len(places), len(anchors)), np.float32)
    xs, ys = anchors[:, 0].astype(np.float64), anchors[:, 1].astype(np.float64)
    weights = np.empty(len(anchors))
    for index in range(len(places)):
        x, y = places[index, 0], places[index, 1]
        total = centre_x = centre_y = xx = xy = yy = 0.0
        for k in range(len(anchors)):
            weights[k] = 1 / ((xs[k] - x) ** 2 + (ys[k] - y) ** 2 + 1e-8)
            total += weights[k]
            centre_x += weights[k] * xs[k]
            centre_y += weights[k] * ys[k]
        centre_x, centre_y = centre_x / total, centre_y / total
        for k in range(len(anchors)):
            xx += weights[k] * (xs[k] - centre_x) ** 2
            xy += weights[k] * (xs[k] - centre_x) * (ys[k] - centre_y)
            yy += weights[k] * (ys[k] - centre_y) ** 2
        along_x = ((x - centre_x) * yy - (y - centre_y) * xy) / (xx * yy - xy * xy)
        along_y = ((y - centre_y) * xx - (x - centre_x) * xy) / (xx * yy - xy * xy)
        for k in range(len(anchors)):
            leverage = along_x * (xs[k] - centre_x) + along_y * (ys[k] - centre_y)
            shares[index, k] = weights[k] * (1 / total + leverage)
    return shares


def anchors_of(landmarks: Array) -> Array:
    """The places that are pinned: the inner points, and the contour moved out to where it is seen."""
    direction = eye_line(landmarks)
    across = landmarks @ direction
    contour = landmarks[SIDES] + (across[march(across)] - across[SIDES])[:, None] * direction
    return np.vstack([landmarks[_INNER], contour[::2]])


@cache
def _template() -> tuple[Array, Array]:
    """The anchors' places in a view, and every pixel's shares of them, which are the same for all faces."""
    anchors = anchors_of(load_shape().template).astype(np.float32)
    rows, columns = np.indices((VIEW_SIZE, VIEW_SIZE), np.float32)
    return anchors, blend_weights(anchors, np.column_stack([columns.ravel(), rows.ravel()]))


class Shape:
    def register(self, crop: Crop, time: float) -> View:
        anchors, shares = _template()
        landmarks = np.ascontiguousarray(crop.points[:, :2], np.float32)
        found = anchors_of(landmarks)
        sources = (shares @ found).reshape(VIEW_SIZE, VIEW_SIZE, 2)
        image = cv2.remap(crop.pixels, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        height, width = crop.pixels.shape
        seen = cv2.inRange(sources, (-0.5, -0.5), (width - 0.5, height - 0.5))
        # The map has no closed inverse. The same method run the other way is exact at the anchors.
        return View(image, blend_weights(found, landmarks) @ anchors, seen.astype(bool))
