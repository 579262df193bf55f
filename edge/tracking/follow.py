"""Carries landmarks from one frame to the next by optical flow, at a fraction of the network's cost."""

from functools import cache

import cv2
import numpy as np
from numba import njit

from edge.face.shape import load_shape
from edge.messages import Array
from edge.tracking.picture import Patch

# Brows, eyes, nose, lips and chin: where there is texture to follow.
_ANCHORS = np.array([70, 107, 336, 300, 33, 133, 362, 263, 98, 327, 61, 291, 0, 17, 199])
# How much each anchor's movement across and down says about the head's, and not about the expression.
_STEADINESS = np.array(
    [
        [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0.5, 0.5, 1, 1, 1],
        [0.5, 0.3, 0.3, 0.5, 1, 1, 1, 1, 1, 1, 0.2, 0.2, 0.3, 0.03, 0.03],
    ]
).T.copy()
# For two shifts, growth, roll, yaw and pitch. The last two show only in parallax, so they are held back.
_DAMPING = np.array([0, 0, 0, 0, 0.01, 0.01])
_SWEEPS = 8
_WINDOW = (12, 12)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)
_REACH_MM = 25.0
# Past these the face has changed or been covered, and only the network can say how.
_MAX_DEFORMATION = 0.02  # of the face's size
_MAX_CHANGE = 0.25  # of the picture's contrast


@cache
def _spread() -> Array:
    """Weights (anchors, 468) that carry any affine movement over exactly, and the rest locally."""
    places = load_shape().mean[:, :2].astype(np.float64)
    affine = np.column_stack([places, np.ones(len(places))])
    fit = affine @ np.linalg.pinv(affine[_ANCHORS])
    nearness = np.exp(-np.square((places[:, None] - places[_ANCHORS]) / _REACH_MM).sum(2))
    local = nearness @ np.linalg.inv(nearness[_ANCHORS] + 0.1 * np.eye(len(_ANCHORS)))
    weights: Array = (fit + local @ (np.eye(len(_ANCHORS)) - fit[_ANCHORS])).T.astype(np.float32, order="C")
    return weights


def follow(before: Patch, landmarks: Array, after: Patch, size: float) -> Array | None:
    """Where `landmarks` of a face `size` pixels large went, or None if it did more than move as a whole.

    `after` is cut where the face is expected.
    """
    if before.pixels.shape != after.pixels.shape or before.step != after.step:
        return None
    start = np.ascontiguousarray(before.inside(landmarks.take(_ANCHORS, 0))[:, :2])
    end, found, change = cv2.calcOpticalFlowPyrLK(
        before.pixels, after.pixels, start, start.copy(), winSize=_WINDOW, maxLevel=1, criteria=_STOP
    )
    if not found.all() or change.max() > _MAX_CHANGE * cv2.meanStdDev(after.pixels)[1].item():
        return None
    moved = (end - start) * after.step + (after.corner - before.corner)[:2]
    followed, deformation = _carry(landmarks, moved, size, _spread())
    return followed if deformation <= _MAX_DEFORMATION * size else None


@njit(cache=True, nogil=True, fastmath=True)
def _carry(landmarks: Array, moved: Array, size: float, spread: Array) -> tuple[Array, float]:
    """Move and turn the head as its anchors `moved`, then bend it by what is left. Also gives that bend."""
    centre_x = centre_y = centre_z = 0.0
    for anchor in _ANCHORS:
        centre_x += landmarks[anchor, 0] / len(_ANCHORS)
        centre_y += landmarks[anchor, 1] / len(_ANCHORS)
        centre_z += landmarks[anchor, 2] / len(_ANCHORS)
    effects, left = np.empty((len(_ANCHORS), 2, 6)), moved.copy()
    for at, anchor in enumerate(_ANCHORS):
        x, y = (landmarks[anchor, 0] - centre_x) / size, (landmarks[anchor, 1] - centre_y) / size
        z = (landmarks[anchor, 2] - centre_z) / size
        effects[at, 0], effects[at, 1] = (1.0, 0.0, x, -y, z, 0.0), (0.0, 1.0, y, x, 0.0, -z)
    across, down, growth, roll, yaw, pitch = _explain(left, effects)
    bend = np.zeros((2, len(landmarks)), np.float32)
    for at in range(len(_ANCHORS)):
        for axis in range(2):
            for point in range(len(landmarks)):
                bend[axis, point] += spread[at, point] * left[at, axis]
    followed = landmarks.copy()
    for point in range(len(landmarks)):
        x, y = (landmarks[point, 0] - centre_x) / size, (landmarks[point, 1] - centre_y) / size
        z = (landmarks[point, 2] - centre_z) / size
        followed[point, 0] += across + growth * x - roll * y + yaw * z + bend[0, point]
        followed[point, 1] += down + growth * y + roll * x - pitch * z + bend[1, point]
        followed[point, 2] += growth * z - yaw * x + pitch * y
    return followed, max(left.max(), -left.min())


@njit(cache=True, nogil=True, fastmath=True)
def _explain(moved: Array, effects: Array) -> Array:
    """The least-squares amount of each effect, found one at a time. `moved` keeps the remainder."""
    amounts = np.zeros(len(_DAMPING))
    for _ in range(_SWEEPS):
        for kind in range(len(amounts)):
            pull, stiffness = -_DAMPING[kind] * amounts[kind], _DAMPING[kind]
            for at in range(len(moved)):
                for axis in range(2):
                    pull += _STEADINESS[at, axis] * effects[at, axis, kind] * moved[at, axis]
                    stiffness += _STEADINESS[at, axis] * effects[at, axis, kind] ** 2
            amounts[kind] += pull / stiffness
            for at in range(len(moved)):
                for axis in range(2):
                    moved[at, axis] -= pull / stiffness * effects[at, axis, kind]
    return amounts
