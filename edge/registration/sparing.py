"""Spares the work on a face that has only moved, or not even that."""

from functools import cache

import cv2
import numpy as np

from edge.face.frontalizer import Frontalizer
from edge.face.shape import load_shape
from edge.messages import Array, Crop, View

_ALIGNED_BY = np.array([70, 107, 336, 300, 33, 133, 362, 263, 98, 327, 61, 291, 0, 17, 199])
_CORNER, _SIZE = (12, 10), (72, 76)  # the brows, eyes and mouth, in a view's pixels
_SIDE, _BLOCKS = 72, 18  # a block is about as high as an eye's opening, so a blink stands out
_BESIDE_JAW = 3  # blocks
# Of the face's contrast. A smaller change moves the results by no more than the landmarks' jitter does.
_NOTICEABLE = 0.18
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 16)  # so that an eye in shadow counts as much


@cache
def _layout() -> tuple[Array, Array]:
    """What turns landmarks into the best affine map from a glance to the crop, and the blocks on the face."""
    places = (load_shape().template[_ALIGNED_BY] - _CORNER) / _SIZE * _SIDE
    on_face = np.ones((_BLOCKS, _BLOCKS), np.uint8)
    on_face[_BLOCKS // 2 :, :_BESIDE_JAW] = on_face[_BLOCKS // 2 :, -_BESIDE_JAW:] = 0
    return np.linalg.pinv(np.column_stack([places, np.ones(len(places))])).T.astype(np.float32), on_face


class Sparing:
    """Gives the last view again while the face looks as it did then, so slow changes add up."""

    def __init__(self, registration: Frontalizer) -> None:
        self._registration = registration
        self._blocks: Array | None = None
        self._limit = 0.0

    def register(self, crop: Crop, time: float) -> View:
        if self._has_changed(crop):
            self._view = self._registration.register(crop, time)
        return self._view

    def _has_changed(self, crop: Crop) -> bool:
        fit, on_face = _layout()
        mapping, flags = crop.points[_ALIGNED_BY, :2].T @ fit, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        glance = cv2.warpAffine(crop.pixels, mapping, (_SIDE, _SIDE), None, flags, cv2.BORDER_REPLICATE)
        blocks = cv2.LUT(cv2.resize(glance, (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA), _LOGARITHM)
        if self._blocks is not None and cv2.norm(blocks, self._blocks, cv2.NORM_INF, on_face) < self._limit:
            return False
        self._blocks, self._limit = blocks, _NOTICEABLE * cv2.meanStdDev(blocks, mask=on_face)[1].item()
        return True
