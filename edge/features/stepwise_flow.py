"""`residual-flow-1`: dense flow from each frame to the next, with the head's rigid 3D movement taken out."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge.face.points import RIGID
from edge.face.pose import fit_rigid
from edge.face.render import rasterize
from edge.face.shape import load_shape
from edge.features.hoof import DenseFlow, FrameHoof, flow_histogram
from edge.messages import VIEW_SIZE, Array, Crop, View

# Skin's area in the crop over its area from the front: from no flow worth having, to full trust.
_FACING = (0.5, 0.85)
_FACING_BLUR = 3.0
_FIT_BLURS = (2.0, 1.0)  # crop pixels: coarse, then fine
_FIT_ROUNDS = 2
_OUTLIER = 3.0  # grey levels of mismatch past which skin counts less toward the head's movement
_RIGID_REACH = 5.0  # view pixels around a rigid landmark
_LEAST_RIGID = 0.02  # more, and the fit takes part of an opening mouth for a nod


@dataclass(frozen=True)
class FaceFlow:
    """`flow` (VIEW_SIZE, VIEW_SIZE, 2) is in pixels of a frontal view, and fades to 0 on unseen skin.

    `points` (468, 2) are the landmarks' places in that view.
    """

    flow: Array
    points: Array


def stepwise_flow(before: Crop, after: Crop, dense: DenseFlow) -> FaceFlow:
    """Both crops are seen from the front on the first one's surface, moved rigidly between them."""
    shape = load_shape()
    start, end = fit_rigid(before.points, shape.mean), fit_rigid(after.points, shape.mean)
    frontal = start.undo(before.points)
    places = shape.to_view(frontal)
    corners = np.column_stack([places, frontal[:, 2]]).astype(np.float32)
    both = np.hstack([before.points, end.apply(frontal)[:, :2]]).astype(np.float32)
    drawn, depth = rasterize(corners, shape.triangles, both, VIEW_SIZE, VIEW_SIZE)
    on_face, surface = np.isfinite(depth), drawn[..., :3]

    seen = _seen(surface, on_face, before, start.scale)
    landing = _align(before.pixels, after.pixels, surface, drawn[..., 3:], seen * _rigidity())
    first, second = _sample(before.pixels, surface), _sample(after.pixels, landing)
    first[~on_face] = second[~on_face] = 128
    return FaceFlow(dense(first, second) * seen[..., None], places)


def _sample(image: Array, where: Array) -> Array:
    sampled: Array = cv2.remap(
        image, where[..., 0], where[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    return sampled


def _seen(surface: Array, on_face: Array, crop: Crop, scale: float) -> Array:
    """From 0 where the skin is hidden, edge-on or outside the crop, to 1 where the camera sees it well."""
    inside = on_face & ((surface[..., :2] >= 0) & (surface[..., :2] < crop.pixels.shape[::-1])).all(2)
    inner = cv2.erode(inside.astype(np.float32), np.ones((3, 3)), borderValue=(0,))
    down, across = np.gradient(surface[..., :2], axis=(0, 1))
    area = across[..., 0] * down[..., 1] - down[..., 0] * across[..., 1]
    from_front = scale**2 * float(np.ptp(load_shape().mean[:, :2], axis=0).prod()) / VIEW_SIZE**2
    facing = cv2.GaussianBlur(inner * (area / from_front).clip(0, 1), (0, 0), _FACING_BLUR)
    seen: Array = inner * ((facing - _FACING[0]) / (_FACING[1] - _FACING[0])).clip(0, 1)
    return seen


def _align(before: Array, after: Array, surface: Array, landing: Array, weights: Array) -> Array:
    """Correct where the surface lands in `after`, by the rigid movement that best matches the pixels.

    Landmarks give that movement only to their own jitter, which is larger than an expression's flow.
    """
    used = np.zeros(weights.shape, bool)
    used[::2, ::2] = weights[::2, ::2] > 0
    if not used.any():
        return landing
    centre, prior = surface[used].mean(0), weights[used]
    modes = _rigid_modes((surface[used] - centre) / VIEW_SIZE)
    source, target, amounts = surface[used][None], landing[used], np.zeros(6, np.float32)
    for blur in _FIT_BLURS:
        old, new = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), blur) for image in (before, after))
        wanted = _sample(old, source)[0]
        with_slopes = cv2.merge([new, *(cv2.Sobel(new, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))])
        for _ in range(_FIT_ROUNDS):
            grey, across, down = _sample(with_slopes, (target + (modes @ amounts).T)[None])[0].T
            mismatch = wanted - grey
            moves = across[:, None] * modes[0] + down[:, None] * modes[1]
            # The last two columns let the light change as the head turns.
            effects = np.column_stack([moves, grey / 128, np.ones_like(grey)])
            weighted = effects.T * (prior / (1 + np.square((mismatch - np.median(mismatch)) / _OUTLIER)))
            amounts += np.linalg.solve(weighted @ effects + np.eye(8), weighted @ mismatch)[:6]
    # The correction is affine, so its value at the centre and a step along each axis gives it everywhere.
    at = (_rigid_modes(np.eye(4, 3, dtype=np.float32)) @ amounts).T
    corrected: Array = landing + at[3] + (surface - centre) @ ((at[:3] - at[3]) / VIEW_SIZE)
    return corrected


def _rigid_modes(points: Array) -> Array:
    """How far right and down (2, n, 6) a small shift, approach, roll, yaw and pitch each move `points`."""
    x, y, z = points.T
    one, zero = np.ones_like(x), np.zeros_like(x)
    return np.array([[one, zero, x, -y, z, zero], [zero, one, y, x, zero, z]]).transpose(0, 2, 1)


@cache
def _rigidity() -> Array:
    """Large on the nose, temples and forehead, and small on what expressions move."""
    grid = np.stack(np.meshgrid(np.arange(VIEW_SIZE), np.arange(VIEW_SIZE)), axis=-1)
    apart = np.square(grid[:, :, None] - load_shape().template[list(RIGID)]).sum(3).min(2)
    rigidity: Array = (_LEAST_RIGID + np.exp(-apart / (2 * _RIGID_REACH**2))).astype(np.float32)
    return rigidity


class StepwiseFlow(FrameHoof):
    """Works from the crop, so it gives the same with every registration."""

    reads_view = False

    def __init__(self) -> None:
        super().__init__()
        self._crop: Crop | None = None

    def describe(self, view: View, crop: Crop, time: float) -> Array | None:
        before, self._crop = self._crop, crop
        return None if before is None else flow_histogram(stepwise_flow(before, crop, self._flow).flow)
