"""How near the fixed camera's flow comes to the helmet camera's, which shows only the expression."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from edge.face.points import COUNT, OVAL, RIGID
from edge.features.hoof import DenseFlow
from edge.features.residual_flow import residual_flow
from edge.messages import Array, Crop
from edge.registration.eyes import Eyes
from edge.study.timeline import nearest_each, spread

STEPS_PER_TAKE = 12
_SAME_MOMENT = 0.6  # of a step between frames
_INNER = np.setdiff1d(np.arange(COUNT), OVAL)

Track = Sequence[tuple[float, Crop]]


def score_flow(helmet: Track, fixed: Track) -> dict[str, float]:
    """Mean end-point errors in view pixels a frame, at the landmarks inside the face's edge.

    "eyes" is flow after `eyes` registration. "no flow" answers zero everywhere, so its error is the size
    of the helmet's flow. Empty if the cameras share no step between two frames.
    """
    dense, errors = DenseFlow(), defaultdict(list)
    for at_helmet, at_fixed in spread(_shared_steps(helmet, fixed), STEPS_PER_TAKE):
        truth = helmet_flow(helmet[at_helmet][1], helmet[at_helmet + 1][1], dense)
        if truth is None:
            continue
        before, after = fixed[at_fixed][1], fixed[at_fixed + 1][1]
        residual = residual_flow(before, after, dense)
        for name, flow in {
            "eyes": eyes_flow(before, after, dense),
            "residual-flow": at_landmarks(residual.flow, residual.points),
            "no flow": np.zeros_like(truth),
        }.items():
            errors[name].append(np.linalg.norm(flow - truth, axis=1).mean())
    return {name: float(np.mean(values)) for name, values in errors.items()}


def _shared_steps(helmet: Track, fixed: Track) -> Array:
    """Rows of (helmet index, fixed index) whose frames, and the next ones, are of the same moments."""
    if min(len(helmet), len(fixed)) < 2:
        return np.zeros((0, 2), int)
    ours, theirs = (np.array([time for time, _ in track]) for track in (helmet, fixed))
    step, partner = np.median(np.diff(ours)), nearest_each(theirs, ours)
    together = np.abs(theirs[partner] - ours) <= _SAME_MOMENT * step
    starts = np.flatnonzero(
        together[:-1] & together[1:] & (np.diff(partner) == 1) & (np.diff(ours) < 1.5 * step)
    )
    return np.column_stack([starts, partner[starts]])


def eyes_flow(before: Crop, after: Crop, dense: DenseFlow) -> Array:
    first, second = Eyes().register(before, 0.0), Eyes().register(after, 0.0)
    return at_landmarks(dense(first.image, second.image), first.points)


def helmet_flow(before: Crop, after: Crop, dense: DenseFlow) -> Array | None:
    """Plain flow: both frames get the first one's framing, so no landmark's jitter enters it.

    Two crops differ by whole pixels in where they were cut, which matching the upper face finds.
    None if they were cut at different scales.
    """
    left, top, width, height = cv2.boundingRect(before.points[list(RIGID), :2].clip(0).astype(np.float32))
    upper_face = before.pixels[top : top + height, left : left + width]
    growth = np.ptp(after.points[:, 0]) / np.ptp(before.points[:, 0])
    if not (
        0.8 < growth < 1.25 and upper_face.size and np.less_equal(upper_face.shape, after.pixels.shape).all()
    ):
        return None
    x, y = cv2.minMaxLoc(cv2.matchTemplate(after.pixels, upper_face, cv2.TM_SQDIFF))[2]
    same_framing = before.points + np.array([x - left, y - top, 0], np.float32)
    return eyes_flow(before, Crop(after.pixels, same_framing), dense)


def at_landmarks(flow: Array, points: Array) -> Array:
    where = np.ascontiguousarray(points[None, _INNER], np.float32)
    sampled: Array = cv2.remap(
        flow, where[..., 0], where[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )[0]
    return sampled
