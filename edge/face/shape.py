"""The face shape that `models/train.py` learns from tracked landmarks."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from edge.face.pose import Rigid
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
        turn = float(rigid.rotation[2, 0])
        frontal: Array = rigid.undo(points).astype(np.float32)
        frontal -= turn * self.turn_bias[0] + turn * turn * self.turn_bias[1]
        return frontal

    @cached_property
    def _framing(self) -> tuple[Array, Array]:
        low, high = self.mean[:, :2].min(0), self.mean[:, :2].max(0)
        return low, VIEW_SIZE / (high - low)

    def to_view(self, frontal: Array) -> Array:
        """Places (n, 2) in a registered image, which the mean face's box fills exactly."""
        low, scale = self._framing
        places: Array = (frontal[:, :2] - low) * scale - 0.5
        return places

    @cached_property
    def template(self) -> Array:
        """Where the mean face's landmarks lie in a registered image."""
        return self.to_view(self.mean)


@cache
def load_shape() -> FaceShape:
    with np.load(SHIPPED / "shape.npz") as stored:
        return FaceShape(**stored)
