"""`geometry`: where the brows, eyelids, nose, lips and chin lie in the registered face."""

import numpy as np

from edge.face import points
from edge.face.shape import load_shape
from edge.messages import Array, Crop, View

_PARTS = np.array(
    [
        *points.LEFT_BROW,
        *points.RIGHT_BROW,
        *points.LEFT_EYE[::2],
        *points.RIGHT_EYE[::2],
        *points.OUTER_LIPS[::5],
        *points.INNER_LIPS,
        *(55, 285, 98, 327, 205, 425, points.NOSE_TIP, points.CHIN),
    ]
)


class Geometry:
    dynamic = False

    def describe(self, view: View, crop: Crop, time: float) -> Array:
        offsets: Array = (view.points.take(_PARTS, 0) - load_shape().template.take(_PARTS, 0)).ravel()
        return offsets

    def finish(self, pooled: Array) -> Array:
        return pooled
