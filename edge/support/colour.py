"""Turns a video's luma and chroma into colours."""

from functools import cache

import cv2
import numpy as np

from edge.messages import Array, Planes

# The shares of red and blue in luma, by the matrix's number in ITU-T H.273. Any other is taken for BT.601.
_WEIGHTS = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
_BT601 = (0.299, 0.114)
_GREY = np.array([[0.299, 0.587, 0.114]], np.float32)


@cache
def rgb_matrix(matrix: int, full_range: bool) -> Array:
    """The `to_rgb` of Planes."""
    red, blue = _WEIGHTS.get(matrix, _BT601)
    green = 1 - red - blue
    from_blue, from_red = 2 * (1 - blue), 2 * (1 - red)
    linear = np.array(
        [[1, 0, from_red], [1, -blue * from_blue / green, -red * from_red / green], [1, from_blue, 0]]
    )
    if not full_range:
        linear *= 255 / np.array([219, 224, 224])
    black = np.array([0 if full_range else 16, 128, 128])
    return np.column_stack([linear, -linear @ black]).astype(np.float32)


def to_bgr(planes: Planes) -> Array:
    """The whole picture."""
    return _converted(planes, planes.to_rgb[::-1])


def to_grey(planes: Planes) -> Array:
    """The grey that OpenCV would make of the colours. In HD video, luma weighs them differently."""
    return _converted(planes, _GREY @ planes.to_rgb)


def _converted(planes: Planes, matrix: Array) -> Array:
    size = planes.luma.shape[::-1]
    chroma = (cv2.resize(plane, size) for plane in (planes.blue, planes.red))
    return cv2.transform(cv2.merge([planes.luma, *chroma]), matrix)
