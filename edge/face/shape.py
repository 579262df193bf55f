"""The face shape that `models/train.py` learns from tracked landmarks."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np

from edge.face.pose import Rigid, fit_rigid
from edge.messages import VIEW_SIZE, Array
from edge.model.weights import SHIPPED


@dataclass(frozen=True)
class FaceShape:
    """Millimetres, in the axes of `edge.face.pose`, at zero pose.

    `mean` (468, 3) is symmetric about x = 0, and `mirror` (468,) gives each point's twin. `triangles`
    (n, 3) cover the face, eyes and mouth included, clockwise in the image, and none crosses the outline of
    a lip or an eyelid. Each of the `identity` and `expression` bases (k, 468, 3) is one standard deviation.
    `turn_bias` (2, 468, 3) is how the tracker distorts a turned face, per sine of its yaw and its square.
    """

    mean: Array
    mirror: Array
    triangles: Array
    identity: Array
    expression: Array
    turn_bias: Array

    def frontal(self, points: Array, rigid: Rigid) -> Array:
        """Tracked points as they would be tracked from the front, with their expression kept."""
        return self.unbiased(rigid.undo(points), rigid)

    def unbiased(self, unposed: Array, rigid: Rigid) -> Array:
        """The same, for points whose pose has been undone already."""
        turn = float(rigid.rotation[2, 0])
        frontal: Array = unposed.astype(np.float32) - turn * (self.turn_bias[0] + turn * self.turn_bias[1])
        return frontal

    @cached_property
    def _framing(self) -> Array:
        low, high = self.mean[:, :2].min(0), self.mean[:, :2].max(0)
        scale = VIEW_SIZE / (high - low)
        return np.column_stack([np.diag(scale), -low * scale - 0.5])

    def to_view(self, frontal: Array) -> Array:
        """Places (n, 2) in a registered image, which the mean face's box fills exactly."""
        return cv2.transform(frontal[:, None, :2], self._framing)[:, 0]

    @cached_property
    def template(self) -> Array:
        """Where the mean face's landmarks lie in a registered image."""
        return self.to_view(self.mean)


@cache
def load_shape() -> FaceShape:
    with np.load(SHIPPED / "shape.npz") as stored:
        return FaceShape(**stored)


def fit_face(points: Array) -> Rigid:
    """The mean face's placing on a crop's landmarks. Several stages ask, so the latest answers are kept."""
    return _fit_face(points.astype(np.float32, copy=False).tobytes())


@lru_cache(8)
def _fit_face(points: bytes) -> Rigid:
    return fit_rigid(np.frombuffer(points, np.float32).reshape(-1, 3), load_shape().mean)
