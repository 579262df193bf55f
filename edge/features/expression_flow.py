"""Tells an expression's share of a flow from the false flow that a wrong pose or depth leaves in it.

Each is a Gaussian process on a coarse grid, and the answer is the expression's posterior mean. A flow is
one vector here: every cell's movement across, and then every cell's movement down, in a view's pixels.
"""

from functools import cache

import cv2
import numpy as np

from edge.face.points import OVAL, RIGID
from edge.face.shape import load_shape
from edge.messages import VIEW_SIZE, Array

SKULL = np.setdiff1d(RIGID, OVAL)  # the nose's ridge and the eyes' corners
_GRID = 12
# Standard deviations and reaches, in a view's pixels. They were chosen on simulated takes of training actors.
_EXPRESSION, _EXPRESSION_REACH = (1.3, 2.5), 13.0  # across, and down
_ONE_SIDED = 0.35  # the size of an expression's asymmetric part, as a share of its symmetric part
_SKULL_SLACK = 0.4  # the variance with which the skull's points hold an expression at zero, as a share
_SHIFT, _GROWTH, _TURN, _LEVER_MM = 3.0, 0.7, 0.7, 50.0  # the pose's error, that far from the face's centre
_DEPTH, _DEPTH_REACH = 1.5, 20.0
_NOISE = 0.5


def expression_flow(flow: Array, seen: Array, surface: Array, parallax: Array) -> Array:
    """The part of `flow` (VIEW_SIZE, VIEW_SIZE, 2) that an expression best explains, also on unseen skin.

    `seen` is from 0 to 1 for each pixel, and `surface` is the head's point there in millimetres. `parallax`
    is how far a point seems to move, across and down, for each unit of error in its depth.
    """
    weights = _cells(seen)
    flow, surface = (_cells(field * seen[..., None]) / (weights + 1e-4) for field in (flow, surface))
    pose = _pose_errors(surface - (weights * surface).sum(0) / (weights.sum() + 1e-4))
    depth = _DEPTH**2 * np.outer(parallax, parallax)
    covariance = _expressions() + pose.T @ pose + np.kron(depth, _depth_errors())
    covariance[np.diag_indices_from(covariance)] += _NOISE**2 / np.tile(weights.ravel() ** 3 + 1e-6, 2)
    # Not OpenCV's solver: its own BLAS threads would fight NumPy's, and take four times as long.
    expression = _expressions() @ np.linalg.solve(covariance, flow.T.ravel())
    cells = np.dstack(list(expression.astype(np.float32).reshape(2, _GRID, _GRID)))
    dense: Array = cv2.resize(cells, (VIEW_SIZE, VIEW_SIZE), interpolation=cv2.INTER_CUBIC)
    return dense


def _cells(field: Array) -> Array:
    """One row for each cell, with its mean."""
    means = cv2.resize(field, (_GRID, _GRID), interpolation=cv2.INTER_AREA)
    return means.reshape(_GRID**2, -1).astype(np.float64)


def _pose_errors(surface: Array) -> Array:
    """The flows of a small shift across and down, growth, roll, yaw and pitch."""
    x, y, z = surface.T / _LEVER_MM
    one, zero = np.ones_like(x), np.zeros_like(x)
    flows = np.array([[one, zero], [zero, one], [x, y], [-y, x], [z, zero], [zero, z]]).reshape(6, -1)
    errors: Array = flows * np.array([_SHIFT, _SHIFT, _GROWTH, _TURN, _TURN, _TURN])[:, None]
    return errors


def _nearness(these: Array, those: Array, reach: float) -> Array:
    nearness: Array = np.exp(-np.square(these[:, None] - those).sum(2) / (2 * reach**2))
    return nearness


def _centres() -> Array:
    along = (np.arange(_GRID) + 0.5) * VIEW_SIZE / _GRID - 0.5
    return np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2)


@cache
def _depth_errors() -> Array:
    return _nearness(_centres(), _centres(), _DEPTH_REACH)


@cache
def _expressions() -> Array:
    """The covariance of expressions: smooth, small near the skull's points, and mostly symmetric."""
    cells = _GRID**2
    points = np.vstack([_centres(), load_shape().template[SKULL]])
    near = _nearness(points, points, _EXPRESSION_REACH)
    skull = near[cells:, cells:] + _SKULL_SLACK * np.eye(len(SKULL))
    smooth = near[:cells, :cells] - near[:cells, cells:] @ np.linalg.solve(skull, near[cells:, :cells])
    mirror = np.kron(np.diag([-1, 1]), np.kron(np.eye(_GRID), np.fliplr(np.eye(_GRID))))
    symmetric, asymmetric = (np.eye(2 * cells) + mirror) / 2, (np.eye(2 * cells) - mirror) / 2
    mixing = symmetric + _ONE_SIDED * asymmetric
    covariance: Array = mixing @ np.kron(np.diag(np.square(_EXPRESSION)), smooth) @ mixing
    return covariance
