"""`lbp-top`: local binary patterns on the xy, xt and yt planes (Zhao and Pietikäinen 2007)."""

from collections import deque

import cv2
import numpy as np

from edge.face.lbp import code_histogram, lbp_codes, lbp_histogram, plane_codes
from edge.features.lbp import Lbp
from edge.features.recent import RecentViews, face_mask
from edge.messages import Array, Crop, View

_NOISE = 6  # grey levels by which a neighbour in time must be brighter, to count as brighter


def _across_time(before: Array, now: Array, after: Array) -> Array:
    """The codes of the plane that each row but the first and last sweeps through time."""
    codes: Array = plane_codes(before[1:-1], now[1:-1], after[1:-1], False)
    return codes


class FrameLbpTop(Lbp):
    """`lbp-top-1`: a step describes the middle one of the last three frames, over the whole view."""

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


def _clear_changes(before: Array, now: Array, after: Array) -> Array:
    """As `_across_time`, on the eight nearest pixels, and blind to differences that noise could make."""
    left, middle, right = (np.s_[1:-1, start : start + now.shape[1] - 2] for start in range(3))
    around = (
        now[right],
        before[right],
        before[middle],
        before[left],
        now[left],
        after[left],
        after[middle],
        after[right],
    )
    least = cv2.add(now[middle], (_NOISE,))
    codes = np.zeros(least.shape, np.uint8)
    for bit, neighbour in enumerate(around):
        codes |= (neighbour >= least) * np.uint8(1 << bit)
    return codes


class LbpTop(Lbp):
    """A step describes the inside of the face in three views that are a tenth of a second apart."""

    dynamic = True

    def __init__(self) -> None:
        self._recent = RecentViews(3)

    def describe(self, view: View, crop: Crop, time: float) -> Array | None:
        if not (views := self._recent.add(view.image, time)):
            return None
        planes = (
            lbp_codes(views[1]),
            _clear_changes(*views),
            cv2.transpose(_clear_changes(*map(cv2.transpose, views))),
        )
        return np.concatenate([code_histogram(codes * face_mask()[1:-1, 1:-1]) for codes in planes])
