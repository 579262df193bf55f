"""The default's description of a face: edge directions on the mean shape, whitened, one vector a half."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numba import njit

from edge.face.flow_model import WEIGHTS
from edge.face.pose import angles
from edge.face.render import NOTHING, cover, spread
from edge.face.shape import fit_face, load_shape
from edge.messages import VIEW_SIZE, Array, Crop, View

_CELLS, _DIRECTIONS = 16, 8
HALF_LENGTH = _CELLS * _CELLS // 2 * _DIRECTIONS

_CELL_SPREAD = 2.0  # pixels
_CONTRAST_WINDOW = (25, 25)
_FAINT = 0.04  # a change of log brightness that is mostly noise
_QUIET_CELL = 0.3  # of the mean cell: weaker cells are not raised to full length
_BOTH_HALVES, _NEAR_HALF = 15, 30  # degrees of yaw
_FRONTAL, _THREE_QUARTER = 10, 38
_MIRRORED = (_DIRECTIONS // 2 - np.arange(_DIRECTIONS)) % _DIRECTIONS


@dataclass(frozen=True)
class Texture:
    """`halves` (2, HALF_LENGTH) are the image's left and its mirrored right, so that they share one model."""

    halves: Array
    yaw: float

    @property
    def turn(self) -> float:
        """0 from the front, 1 in a three-quarter view."""
        return float(np.interp(abs(self.yaw), (_FRONTAL, _THREE_QUARTER), (0, 1)))

    @property
    def shares(self) -> Array:
        """How much each half counts: the far one less and less as the head turns."""
        far = np.interp(abs(self.yaw), (_BOTH_HALVES, _NEAR_HALF), (0.5, 0))
        return np.array([1 - far, far] if self.yaw > 0 else [far, 1 - far], np.float32)


def texture_of(view: View, crop: Crop) -> Texture:
    """`view` is the `mesh` registration of `crop`."""
    shown, weights, face, pooling = _layout()
    places = spread(shown, weights, load_shape().triangles, view.points.astype(np.float32))
    unwrapped = cv2.remap(view.image, places[..., 0], places[..., 1], cv2.INTER_LINEAR)
    level = cv2.GaussianBlur(np.log(unwrapped + np.float32(16)), (0, 0), 0.5)
    across, down = (cv2.Sobel(level, cv2.CV_32F, dx, 1 - dx, ksize=1) * face for dx in (1, 0))
    strength, angle = cv2.cartToPolar(across, down)
    votes = _vote(strength / (cv2.blur(strength, _CONTRAST_WINDOW) + _FAINT), angle)
    # Row by row first: one large product would wake BLAS's threads, which costs milliseconds.
    cells = np.sqrt(pooling @ (pooling @ votes).reshape(VIEW_SIZE, -1)).reshape(_CELLS, _CELLS, -1)
    halves = np.stack([cells[:, : _CELLS // 2], cells[:, ::-1][:, : _CELLS // 2, _MIRRORED]])
    yaw, _, _ = angles(fit_face(crop.points).rotation)
    return Texture(halves.reshape(2, HALF_LENGTH), yaw)


@cache
def _layout() -> tuple[Array, Array, Array, Array]:
    """The mean face's `cover`, the pixels inside it, and each cell's weights along one axis."""
    shape = load_shape()
    template = np.column_stack([shape.template, shape.mean[:, 2]]).astype(np.float32)
    shown, weights, _ = cover(template, shape.triangles, VIEW_SIZE, VIEW_SIZE)
    face = cv2.erode((shown != NOTHING).astype(np.float32), np.ones((3, 3), np.uint8))
    centres = (np.arange(_CELLS) + 0.5) * VIEW_SIZE / _CELLS - 0.5
    pooling = np.exp(-0.5 * ((np.arange(VIEW_SIZE) - centres[:, None]) / _CELL_SPREAD) ** 2)
    pooling[pooling < 1e-6] = 0  # subnormal numbers are slow to multiply
    return shown, weights, face, (pooling / pooling.sum(1, keepdims=True)).astype(np.float32)


@njit(cache=True, nogil=True)
def _vote(strength: Array, angle: Array) -> Array:
    votes = np.zeros((*strength.shape, _DIRECTIONS), np.float32)
    for y in range(VIEW_SIZE):
        for x in range(VIEW_SIZE):
            place = angle[y, x] * (_DIRECTIONS / math.tau)
            lower = int(place)
            votes[y, x, lower % _DIRECTIONS] = strength[y, x] * (1 - (place - lower))
            votes[y, x, (lower + 1) % _DIRECTIONS] = strength[y, x] * (place - lower)
    return votes


@njit(cache=True, nogil=True, fastmath=True)
def _symmetric_product(lower: Array, vector: Array) -> Array:
    """Reads half the memory that BLAS would, and wakes none of its threads, which costs milliseconds."""
    product = np.zeros(len(vector), np.float32)
    for row in range(len(vector)):
        entries, own = lower[row * (row + 1) // 2 :], vector[row]
        total = entries[row] * own
        for column in range(row):
            total += entries[column] * vector[column]
            product[column] += entries[column] * own
        product[row] += total
    return product


@dataclass(frozen=True)
class Metric:
    """Discounts what expression, light and pose change, and what most faces share.

    `turned` is the mean change of a half in a three-quarter view. `whitening` is the lower triangle of a
    symmetric matrix, row by row. A match needs a likeness of `threshold`, and a lead of `margin` over
    everyone else in the gallery.
    """

    mean: Array
    turned: Array
    whitening: Array
    threshold: float
    margin: float

    def describe(self, texture: Texture) -> Array:
        """Two unit vectors, end to end: a gallery's row."""
        return np.concatenate([self._whitened(half, texture.turn) for half in texture.halves])

    def signature(self, texture: Texture) -> Array:
        """One unit vector for both halves, so that any two views can be compared."""
        return self._whitened(texture.shares @ texture.halves, texture.turn)

    def _whitened(self, half: Array, turn: float) -> Array:
        centred = (half - self.mean - np.float32(turn) * self.turned).astype(np.float32)
        cells = _symmetric_product(self.whitening, centred).reshape(-1, _DIRECTIONS)
        # Cells of even length, so that one odd spot does not outvote the rest of the face.
        lengths = np.linalg.norm(cells, axis=1, keepdims=True)
        cells /= lengths + _QUIET_CELL * lengths.mean() + 1e-9
        unit: Array = (cells / (np.linalg.norm(cells) + 1e-9)).ravel()
        return unit

    def query(self, texture: Texture) -> Array:
        """Its product with a gallery's row is their likeness: a mean of the two halves' cosines."""
        weighted: Array = self.describe(texture) * texture.shares.repeat(HALF_LENGTH)
        return weighted

    def accepts(self, likeness: Array) -> bool:
        """Whether the nearest of a gallery's people is near enough, and clearly the nearest."""
        rival, best = np.partition(np.append(likeness, 0), -2)[-2:]
        return bool(best >= max(self.threshold, rival + self.margin))

    def arrays(self) -> dict[str, Array]:
        limits, whitening = np.array([self.threshold, self.margin]), self.whitening.astype(np.float16)
        return {"mean": self.mean, "turned": self.turned, "whitening": whitening, "limits": limits}


@cache
def load_metric() -> Metric:
    with np.load(WEIGHTS) as stored:
        whitening = stored["whitening"].astype(np.float32)
        return Metric(stored["mean"], stored["turned"], whitening, *stored["limits"].tolist())
