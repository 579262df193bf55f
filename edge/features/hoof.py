"""`hoof`: histograms of oriented optical flow (Chaudhry et al. 2009)."""

from functools import cache

import cv2
import numpy as np
from numba import njit

from edge.face.grid import grid_histogram
from edge.features.recent import RecentViews, face_mask
from edge.messages import VIEW_SIZE, Array, Crop, View

BINS = 8
_EDGES = np.tan(np.pi * (np.arange(1, BINS) / BINS - 0.5)).astype(np.float32)  # slopes between the bins
_NOISE = 0.4  # pixels a step that are taken off every flow's length
_REFINEMENTS = 5


class DenseFlow:
    """Where each pixel of one grey image has gone in the next: (height, width, 2), x then y."""

    def __init__(self, refinements: int = 0) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(1)  # the preset stops at a quarter of the size, where a lip is one pixel
        self._search.setVariationalRefinementIterations(refinements)

    def __call__(self, before: Array, after: Array) -> Array:
        flow: Array = self._search.calc(before, after, None)  # type: ignore[call-overload]
        return flow


@njit(cache=True, nogil=True)
def _orientations(flow: Array) -> tuple[Array, Array]:
    bins, lengths = np.empty(flow.shape[:2], np.uint8), np.empty(flow.shape[:2], np.float32)
    for y in range(flow.shape[0]):
        for x in range(flow.shape[1]):
            across, down = abs(flow[y, x, 0]), flow[y, x, 1]
            passed = 0
            for slope in _EDGES:
                passed += down >= slope * across
            bins[y, x], lengths[y, x] = passed, np.sqrt(across * across + down * down)
    return bins, lengths


def flow_histogram(flow: Array) -> Array:
    """Each cell's motion, binned by its angle to the horizontal and weighted by its length.

    Left and right share a bin, as in the definition. Bin 0 points up.
    """
    bins, lengths = _orientations(np.ascontiguousarray(flow, np.float32))
    histogram: Array = grid_histogram(bins, BINS, lengths)
    return histogram


class FrameHoof:
    """`hoof-1`: the flow from each frame to the next, over the whole view."""

    dynamic = True
    _still = 1e-3  # the sum over all cells, in pixels a step, below which a face is not stretched to unit sum

    def __init__(self) -> None:
        self._flow = DenseFlow()
        self._last: Array | None = None

    def describe(self, view: View, crop: Crop, time: float) -> Array | None:
        before, self._last = self._last, np.ascontiguousarray(view.image)
        return None if before is None else flow_histogram(self._flow(before, self._last))

    def finish(self, pooled: Array) -> Array:
        """Scaled to sum to 1 over the face, which removes speed and frame rate but keeps where it moved."""
        roots: Array = np.sqrt(pooled / max(float(pooled.sum()), self._still))
        return roots


@cache
def _sinking_and_growing() -> Array:
    """The symmetric flows of a whole head, inside the face, as two orthonormal rows."""
    down, across = np.mgrid[:VIEW_SIZE, :VIEW_SIZE] - (VIEW_SIZE - 1) / 2
    flows = np.stack([np.dstack([0 * down, np.ones_like(down)]), np.dstack([across, down])])
    rows: Array = np.linalg.qr((flows * face_mask()[..., None]).reshape(2, -1).T)[0].T
    return np.ascontiguousarray(rows, np.float32)


def _without_head(flow: Array) -> Array:
    """What a registration leaves of a turn, roll or shift sideways cancels between the face's halves."""
    symmetric = (flow + cv2.flip(flow, 1) * np.array([-1, 1], np.float32)).ravel() / 2
    head = _sinking_and_growing()
    left: Array = symmetric - (head @ symmetric) @ head
    return left.reshape(flow.shape)


class Hoof(FrameHoof):
    """The face's own symmetric flow over each tenth of a second, as far as it stands above the noise."""

    _still = 0.5

    def __init__(self) -> None:
        self._flow = DenseFlow(_REFINEMENTS)
        self._recent = RecentViews(2)

    def describe(self, view: View, crop: Crop, time: float) -> Array | None:
        if not (views := self._recent.add(view.image, time)):
            return None
        bins, lengths = _orientations(_without_head(self._flow(*views)))
        histogram: Array = grid_histogram(bins, BINS, np.maximum(lengths - _NOISE, 0) * face_mask())
        return histogram
