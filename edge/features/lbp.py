"""`lbp`: the texture of one frame."""

import numpy as np

from edge.face.lbp import lbp_histogram
from edge.messages import Array, Crop, View


class Lbp:
    dynamic = False

    def describe(self, view: View, crop: Crop, time: float) -> Array | None:
        return lbp_histogram(view.image)

    def finish(self, pooled: Array) -> Array:
        """Square roots, so that Euclidean distance is the Hellinger distance between histograms."""
        roots: Array = np.sqrt(pooled)
        return roots
