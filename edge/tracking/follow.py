"""Carries landmarks from one frame to the next by optical flow, at a fraction of the network's cost."""

from functools import cache

import cv2
import numpy as np

from edge.face.shape import load_shape
from edge.messages import Array
from edge.tracking.picture import Patch

# Brows, eyes, nose, lips and chin: where there is texture to follow.
_ANCHORS = np.array([70, 107, 336, 300, 33, 133, 362, 263, 98, 327, 61, 291, 0, 17, 199])
_WINDOW = (12, 12)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)
_REACH_MM = 25.0
# Past these the face has turned, changed or been covered, and only the network can say how.
_MAX_DEFORMATION = 0.02  # of the face's size
_MAX_CHANGE = 0.25  # of the picture's contrast


@cache
def _spread() -> Array:
    """Weights (468, anchors) that carry any affine movement over exactly, and the rest locally."""
    places = load_shape().mean[:, :2].astype(np.float64)
    affine = np.column_stack([places, np.ones(len(places))])
    fit = affine @ np.linalg.pinv(affine[_ANCHORS])
    nearness = np.exp(-np.square((places[:, None] - places[_ANCHORS]) / _REACH_MM).sum(2))
    local = nearness @ np.linalg.inv(nearness[_ANCHORS] + 0.1 * np.eye(len(_ANCHORS)))
    weights: Array = (fit + local @ (np.eye(len(_ANCHORS)) - fit[_ANCHORS])).astype(np.float32)
    return weights


def follow(before: Patch, landmarks: Array, after: Patch, size: float) -> Array | None:
    """Where `landmarks` of a face `size` pixels large went, or None if it did more than slide."""
    if before.pixels.shape != after.pixels.shape or before.step != after.step:
        return None
    start = np.ascontiguousarray(before.inside(landmarks.take(_ANCHORS, 0))[:, :2])
    end, found, change = cv2.calcOpticalFlowPyrLK(
        before.pixels, after.pixels, start, start.copy(), winSize=_WINDOW, maxLevel=1, criteria=_STOP
    )
    if not found.all() or change.max() > _MAX_CHANGE * cv2.meanStdDev(after.pixels)[1].item():
        return None
    moved = (end - start) * after.step
    if np.abs(moved - moved.sum(0) / len(moved)).max() > _MAX_DEFORMATION * size:
        return None
    followed = landmarks.copy()
    followed[:, :2] += _spread() @ moved
    return followed
