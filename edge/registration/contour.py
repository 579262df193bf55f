"""The face's visible contour, as the paper's 2D landmarker gives it.

As the head turns, the far side of the mesh's own outline goes behind the cheek. The contour that the camera
sees slides over the cheek instead, each point along its parallel: landmark marching (Zhu et al. 2015).
"""

from functools import cache

import numpy as np

from edge.face.points import CHIN, LEFT_EYE, OVAL, RIGHT_EYE
from edge.face.shape import load_shape
from edge.messages import Array

SIDES = np.array(OVAL[4:15] + OVAL[22:33])
ENDS = (109, 10, 338, 148, CHIN, 377)  # the top and the bottom, which do not slide
_PARALLEL_POINTS = 8
_OUTER_SHARE = 0.55


@cache
def _parallels() -> tuple[Array, Array]:
    """For each of SIDES, the outer points of its height, and which way is out."""
    mean = load_shape().mean
    across, down = mean[SIDES, :1], mean[SIDES, 1:2]
    off_the_line = np.where(mean[:, 0] / across > _OUTER_SHARE, np.abs(mean[:, 1] - down), np.inf)
    return np.argsort(off_the_line, axis=1)[:, :_PARALLEL_POINTS], np.sign(across)


def march(across: Array) -> Array:
    """The points that stand in for SIDES, given how far across the face each of the 468 appears."""
    parallels, outward = _parallels()
    outermost: Array = parallels[np.arange(len(SIDES)), (across[parallels] * outward).argmax(1)]
    return outermost


def eye_line(landmarks: Array) -> Array:
    """The unit vector from the left eye to the right one, in the image."""
    line = landmarks[RIGHT_EYE[8], :2] - landmarks[LEFT_EYE[0], :2]
    direction: Array = line / np.hypot(*line)
    return direction
