"""`3dmm`: fit a morphable model to 2D landmarks, and draw it from the front (after Zhu et al. 2015).

Unlike `mesh`, it ignores the tracker's depth, and the outline where the camera cannot see it.
"""

from functools import cache

import cv2
import numpy as np

from edge.face import points as parts
from edge.face.pose import Rigid
from edge.face.shape import load_shape
from edge.messages import Array, Crop, View
from edge.registration.contour import ENDS, eye_line, march
from edge.registration.mesh import Mesh, UnsteadyMesh

_NOSE = (168, 6, 197, 195, 5, 4, parts.NOSE_TIP, 2, 64, 98, 294, 327)
_OUTLINES = parts.LEFT_EYE + parts.RIGHT_EYE + parts.OUTER_LIPS + parts.INNER_LIPS
INNER = np.array(_OUTLINES[::2] + parts.LEFT_BROW + parts.RIGHT_BROW + _NOSE + ENDS)
_NOISE_MM = 0.5  # of a landmark: weighs the fit against the prior on the shape
_ROUNDS = 2


@cache
def _model() -> tuple[Array, Array, Array]:
    """The mean, the bases (468, 3, modes), and what takes INNER's places to the affine camera that fits."""
    shape = load_shape()
    mean = shape.mean.astype(np.float64)
    bases = np.concatenate([shape.identity, shape.expression]).transpose(1, 2, 0)
    return mean, bases.astype(np.float64, order="C"), np.linalg.pinv(mean[INNER] - mean[INNER].mean(0))


def fit(landmarks: Array) -> tuple[Rigid, Array]:
    """The pose and the frontal shape (468, 3) that best explain `landmarks` (468, 2), by Gauss-Newton."""
    mean, bases, to_camera = _model()
    # Work with the eyes level, where a point of the visible contour says only how far out it is, along x.
    cos, sin = eye_line(landmarks)
    level = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    levelled = landmarks @ level[:2, :2].T
    silhouette = levelled[march(levelled[:, 0]), 0]
    wanted = np.concatenate([levelled[INNER, 0], silhouette, levelled[INNER, 1]])
    is_x = np.arange(len(wanted)) < len(INNER) + len(silhouette)

    left, strengths, right = np.linalg.svd((to_camera @ levelled[INNER]).T, full_matrices=False)
    first, second = left @ right
    turn, scale = np.array([first, second, np.cross(first, second)]), float(strengths.mean())
    offset, weights, shape = np.zeros(2), np.zeros(bases.shape[2]), mean
    prior = np.diag([0] * 6 + [_NOISE_MM**2] * len(weights))
    for _ in range(_ROUNDS):
        turned = shape @ turn.T
        used = np.concatenate([INNER, march(turned[:, 0]), INNER])
        x, y, z = turned[used].T
        drawn = np.where(is_x, x, y)
        slopes = np.empty((len(used), 6 + len(weights)))
        slopes[:, :6].T[:] = -z * ~is_x, z * is_x, np.where(is_x, -y, x), drawn, is_x, ~is_x
        slopes[:, 6:] = (turn[1 - is_x, None] @ bases[used])[:, 0]
        pull = slopes.T @ ((wanted - offset[1 - is_x]) / scale - drawn)
        pull[6:] -= _NOISE_MM**2 * weights
        step = np.linalg.solve(slopes.T @ slopes + prior, pull)
        turn = cv2.Rodrigues(step[:3])[0] @ turn
        offset, scale, weights = offset + scale * step[4:6], scale * (1 + step[3]), weights + step[6:]
        shape = mean + (bases.reshape(-1, len(weights)) @ weights).reshape(-1, 3)
    return Rigid(level.T @ turn, scale, level.T @ np.append(offset, 0)), shape


def _fitted(crop: Crop) -> Crop:
    pose, shape = fit(crop.points[:, :2].astype(np.float64))
    return Crop(crop.pixels, pose.apply(shape).astype(np.float32))


class Morphable:
    def __init__(self) -> None:
        self._mesh = Mesh(remembers=False)

    def register(self, crop: Crop, time: float) -> View:
        return self._mesh.register(_fitted(crop), time)


class UnsteadyMorphable:
    """`3dmm-1`, which draws each frame by that frame's landmarks alone."""

    def register(self, crop: Crop, time: float) -> View:
        return UnsteadyMesh().register(_fitted(crop), time)
