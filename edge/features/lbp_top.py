"""`lbp-top`: local binary patterns on the xy, xt and yt planes (Zhao and Pietikäinen 2007)."""

from collections import deque

import cv2
import numpy as np

from edge.face.lbp import code_histogram, lbp_histogram, plane_codes
from edge.features.lbp import Lbp
from edge.messages import Array, Crop, View


class LbpTop(Lbp):
    """A step describes the middle one of the last three frames."""

    dynamic = True

    def __init__(self) -> None:
        self._frames: deque[Array] = deque(maxlen=3)

    def describe(self, view: View, crop: Crop, time: float) -> Array | None:
        self._frames.append(np.ascontiguousarray(view.image))
        if len(self._frames) < 3:
            return None
        xt = plane_codes(*(frame[1:-1] for frame in self._frames), False)
        yt = cv2.transpose(plane_codes(*(cv2.transpose(frame)[1:-1] for frame in self._frames), False))
        return np.concatenate([lbp_histogram(self._frames[1]), code_histogram(xt), code_histogram(yt)])
