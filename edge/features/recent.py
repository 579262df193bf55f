"""What the features of movement share: a face's recent views, with the light divided out."""

from collections import deque
from functools import cache

import cv2
import numpy as np

from edge.face.points import OVAL
from edge.face.shape import load_shape
from edge.messages import VIEW_SIZE, Array

# In one frame an expression moves less than the noise. A time also keeps the frame rate from mattering.
STEP = 0.1  # seconds
_CLOCK_SLACK = 0.01
_LIGHT_SPREAD, _BLACK, _MID_GREY = (15, 15), 10, 110
_BLUR = 0.8
_MARGIN = 3


@cache
def face_mask() -> Array:
    """The pixels that lie a few pixels inside the mean face, so that no background counts."""
    outline = np.rint(load_shape().template[list(OVAL)]).astype(np.int32)
    inside = cv2.fillPoly(np.zeros((VIEW_SIZE, VIEW_SIZE), np.uint8), [outline], (1,))
    return cv2.erode(inside, np.ones((2 * _MARGIN + 1,) * 2, np.uint8), borderValue=(0,)).astype(bool)


def evenly_lit(image: Array) -> Array:
    """Shading moves over a face as it turns, and would pass for movement."""
    grey = image.astype(np.float32)
    light = cv2.blur(grey, _LIGHT_SPREAD) + _BLACK
    return cv2.divide(cv2.GaussianBlur(grey, (5, 5), _BLUR), light, scale=_MID_GREY, dtype=cv2.CV_8U)


class RecentViews:
    """Gives `count` evenly lit views that are a STEP apart, the oldest first, once it has seen that long."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._views: deque[tuple[float, Array]] = deque()

    def add(self, image: Array, time: float) -> list[Array] | None:
        if self._views and time <= self._views[-1][0]:
            self._views.clear()
        self._views.append((time, evenly_lit(image)))
        chosen = [self._views[-1]]
        for earlier in reversed(self._views):
            if len(chosen) < self._count and chosen[0][0] - earlier[0] >= STEP - _CLOCK_SLACK:
                chosen.insert(0, earlier)
        if len(chosen) < self._count:
            return None
        while self._views[0] is not chosen[0]:
            self._views.popleft()
        return [view for _, view in chosen]
