"""`lbp-top`: local binary patterns on the xy, xt and yt planes (Zhao and Pietikäinen 2007)."""

from collections import deque

import cv2
import numpy as np

from edge.face.lbp import code_histogram, lbp_histogram, plane_codes
from edge.features.lbp import Lbp
from edge.messages import Array, Crop, View


def _across_time(before: Array, now: Array, after: Array) -> Array:
    """The codes of the plane that each row but the first and last sweeps through time."""
    codes: Array = plane_codes(before[1:-1], now[1:-1], after[1:-1], False)
    return codes


class LbpTop(Lbp):
    """A step describes the middle one of the last three frames."""

    dynamic = True

    def __init__(self) -> None:
        self._frames: deque[Array] = deque(maxlen=3)

    def describe(self, view: View, crop: Crop, time: float) -> Array | None:
        self._frames.append(np.ascontiguousarray(view.image))
        if len(self._frames) < 3:
            return None
        xt = _across_time(*self._frames)
        yt = cv2.transpose(_across_time(*map(cv2.transpose, self._frames)))
        return np.concatenate([lbp_histogram(self._frames[1]), code_histogram(xt), code_histogram(yt)])
