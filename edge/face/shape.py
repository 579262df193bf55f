"""The face shape that `models/train.py` learns from tracked landmarks."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from edge.messages import VIEW_SIZE, Array
from edge.weights import SHIPPED


@dataclass(frozen=True)
class FaceShape:
    """Millimetres, in the axes of `edge.face.pose`, at zero pose.

    `mean` (468, 3) is symmetric about x = 0, and `mirror` (468,) gives each point's twin. `triangles`
    (n, 3) cover the face, eyes and mouth included, clockwise in the image, and none crosses the outline of
    a lip or an eyelid. Each of the `identity` and `expression` bases (k, 468, 3) is one standard deviation.
    """

    mean: Array
    mirror: Array
    triangles: Array
    identity: Array
    expression: Array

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
