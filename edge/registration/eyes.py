"""`eyes`: turn and scale the picture until the eyes lie on the mean face's."""

import cv2
import numpy as np

from edge.face.points import LEFT_EYE, RIGHT_EYE
from edge.face.shape import load_shape
from edge.messages import Array, Crop, View
from edge.registration.affine import affine_view

_CORNERS = np.array([LEFT_EYE[::8], RIGHT_EYE[::8]])  # a blink moves the lids, and not these


def _eye_triangle(points: Array) -> Array:
    """Both eyes' centres, and the corner of the square that hangs from them."""
    left, right = points[_CORNERS, :2].mean(1)
    across, down = right - left
    return np.array([left, right, left + np.array([-down, across])], np.float32)


class Eyes:
    def __init__(self) -> None:
        shape = load_shape()
        self._target = shape.to_view(_eye_triangle(shape.mean)).astype(np.float32)

    def register(self, crop: Crop, time: float) -> View:
        return affine_view(crop, cv2.getAffineTransform(_eye_triangle(crop.points), self._target))
