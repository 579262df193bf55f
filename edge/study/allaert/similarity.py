"""How alike two registered faces are."""

from functools import cache

import cv2
import numpy as np
from skimage.metrics import structural_similarity

from edge.face.points import OVAL
from edge.face.shape import load_shape
from edge.messages import VIEW_SIZE, Array

_WINDOW = 7


@cache
def face_mask() -> Array:
    """The pixels whose whole window is inside the mean face, so that no background counts."""
    outline = np.rint(load_shape().template[list(OVAL)]).astype(np.int32)
    inside = cv2.fillPoly(np.zeros((VIEW_SIZE, VIEW_SIZE), np.uint8), [outline], (1,))
    return cv2.erode(inside, np.ones((_WINDOW, _WINDOW), np.uint8), borderValue=(0,)).astype(bool)


def ssim(first: Array, second: Array, mask: Array) -> float:
    """The mean structural similarity of two grey images over `mask`."""
    _, local = structural_similarity(first, second, win_size=_WINDOW, data_range=255, full=True)
    return float(local[mask].mean())
