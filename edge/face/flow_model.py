"""The universal neutral face, and what is known of expressions' flow on it (Hsieh 2009, section 3)."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from edge.face.flow import FEATURE_POINTS, constrained_flow, resize
from edge.face.points import INNER_LIPS, OVAL
from edge.messages import VIEW_SIZE, Array, View
from edge.model.weights import SHIPPED

WEIGHTS = SHIPPED / "identity.npz"
SIZE = 48


@dataclass(frozen=True)
class Sketch:
    """A face at the flow's SIZE: float32 `image`, the 21 `points`, and a `mask` of skin that was seen."""

    image: Array
    points: Array
    mask: Array

    @classmethod
    def of(cls, view: View) -> Sketch:
        """The mask leaves out the inside of the mouth, which a neutral face does not show."""
        mask = np.zeros((VIEW_SIZE, VIEW_SIZE), np.uint8)
        for outline, value in ((OVAL, 255), (INNER_LIPS, 0)):
            cv2.fillPoly(mask, [view.points[list(outline)].round().astype(np.int32)], (value,))
        points = (view.points[FEATURE_POINTS].astype(float) + 0.5) * SIZE / VIEW_SIZE - 0.5
        image = resize(view.image.astype(np.float32), SIZE, SIZE)
        return cls(image, points, resize(mask * view.seen, SIZE, SIZE) == 255)

    def flow_to(self, other: Sketch) -> Array:
        return constrained_flow(self.image, other.image, self.points, other.points, warps=1)

    def masked(self, flow: Array) -> Array:
        """A flow on this face as one vector."""
        vector: Array = flow[self.mask].ravel()
        return vector


@dataclass(frozen=True)
class FlowModel:
    """Every row of `bases`, `centres` and `axes` is a flow on `neutral`, as `neutral.masked` gives it.

    The mixture's Gaussians share a covariance: `spreads` are its standard deviations along the orthonormal
    `axes`, and last in every other direction.
    """

    neutral: Sketch
    bases: Array
    centres: Array
    axes: Array
    spreads: Array

    def coefficients(self, vector: Array) -> tuple[Array, float]:
        """Equation 5: the non-negative mix of bases nearest to a flow, and the distance that is left."""
        from scipy.optimize import nnls

        span, mixing = self._span
        weights, _ = nnls(mixing, vector @ span)
        return weights, float(np.linalg.norm(vector - weights @ self.bases))

    def log_prior(self, vectors: Array) -> Array:
        """Equation 13, less a constant, for each of several flows."""
        whitened, centres = self._whiten(vectors), self._white_centres
        exponents = whitened @ centres.T - ((whitened**2).sum(1)[:, None] + (centres**2).sum(1)) / 2
        total: Array = np.logaddexp.reduce(exponents, axis=1)
        return total

    def _whiten(self, vectors: Array) -> Array:
        shrink = 1 - self.spreads[-1] / self.spreads[:-1]
        whitened: Array = (vectors - (vectors @ self.axes.T * shrink) @ self.axes) / self.spreads[-1]
        return whitened

    @cached_property
    def _white_centres(self) -> Array:
        return self._whiten(self.centres)

    @cached_property
    def _span(self) -> tuple[Array, Array]:
        span, mixing = np.linalg.qr(self.bases.T.astype(float))
        return span, mixing

    def arrays(self) -> dict[str, Array]:
        rows = {name: getattr(self, name).astype(np.float16) for name in ("bases", "centres", "axes")}
        return {**vars(self.neutral), **rows, "spreads": self.spreads}


@cache
def load_flow_model() -> FlowModel:
    with np.load(WEIGHTS) as stored:
        neutral = Sketch(stored["image"], stored["points"], stored["mask"])
        return FlowModel(
            neutral, *(stored[name].astype(float) for name in ("bases", "centres", "axes", "spreads"))
        )
