"""How near the fixed camera's flow comes to the helmet camera's, which shows only the expression."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge.face.alignment import FittedHead
from edge.face.points import COUNT, OVAL, RIGID
from edge.features.hoof import DenseFlow
from edge.features.residual_flow import FlowReference, flow_at, skull_shift
from edge.messages import Array, Crop
from edge.registration.affine import affine_view
from edge.registration.eyes import Eyes
from edge.study.timeline import nearest_each, spread

MOMENTS_PER_TAKE = 6
_CHANGING = (0.2, 0.8)  # shares of the take's largest displacement, between which it is rising or falling
_SAME_MOMENT = 0.6  # of a step between frames
_INNER = np.setdiff1d(np.arange(COUNT), OVAL)

type TimedCrops = Sequence[tuple[float, Crop]]


def score_flow(helmet: TimedCrops, fixed: TimedCrops) -> dict[str, float]:
    """Mean end-point errors of the displacement since the first frame, while the expression rises or falls.

    They are in a view's pixels, at the landmarks inside the face's edge. "eyes" is flow after `eyes`
    registration. "no flow" answers zero everywhere, so its error is the size of the helmet's flow.
    "residual-flow, helmet" is given the helmet's own pictures, so its error owes nothing to the head's turn.
    Empty if the cameras share no such moment.
    """
    pairs = [(helmet[ours][1], fixed[theirs][1]) for ours, theirs in _shared_moments(helmet, fixed)]
    if len(pairs) < 2:
        return {}
    (first_helmet, first_fixed), dense = pairs[0], DenseFlow()
    truths = [helmet_flow(first_helmet, crop, dense) for crop, _ in pairs]
    sizes = np.array([np.nan if truth is None else np.hypot(*truth.T).mean() for truth in truths])
    low, high = np.nanmax(sizes) * np.array(_CHANGING)
    resting, on_helmet, errors = FlowReference(first_fixed), FlowReference(first_helmet), defaultdict(list)
    for at in spread(np.flatnonzero((low < sizes) & (sizes < high)), MOMENTS_PER_TAKE):
        for name, flow in {
            "eyes": _eyes_flow(first_fixed, pairs[at][1], dense),
            "residual-flow": _residual_flow(resting, pairs[at][1]),
            "residual-flow, helmet": _residual_flow(on_helmet, pairs[at][0]),
            "no flow": np.zeros((len(_INNER), 2)),
        }.items():
            errors[name].append(np.linalg.norm(flow - truths[at], axis=1).mean())
    return {name: float(np.mean(values)) for name, values in errors.items()}


def _shared_moments(helmet: TimedCrops, fixed: TimedCrops) -> Array:
    """Rows of (helmet index, fixed index) whose frames are of the same moment."""
    if min(len(helmet), len(fixed)) < 2:
        return np.zeros((0, 2), int)
    ours, theirs = (np.array([time for time, _ in track]) for track in (helmet, fixed))
    partner = nearest_each(theirs, ours)
    together = np.flatnonzero(np.abs(theirs[partner] - ours) <= _SAME_MOMENT * np.median(np.diff(ours)))
    return np.column_stack([together, partner[together]])


def _residual_flow(reference: FlowReference, crop: Crop) -> Array:
    return flow_at(reference.displacement(crop), reference.places[_INNER])


def _eyes_flow(before: Crop, after: Crop, dense: DenseFlow) -> Array:
    first, second = Eyes().register(before, 0.0), Eyes().register(after, 0.0)
    return flow_at(dense(first.image, second.image), first.points[_INNER])


def helmet_flow(before: Crop, after: Crop, dense: DenseFlow) -> Array | None:
    """Plain flow between two pictures in the first one's framing, less the shift of a helmet that slips.

    None if the crops were cut at different scales.
    """
    if not 0.8 < np.ptp(after.points[:, 0]) / np.ptp(before.points[:, 0]) < 1.25:
        return None
    places = FittedHead.of(before.pixels, before.points).places
    framing = np.linalg.lstsq(np.column_stack([before.points[:, :2], np.ones(COUNT)]), places)[0].T
    moved = framing.copy()
    moved[:, 2] -= framing[:, :2] @ np.median((after.points - before.points)[list(RIGID), :2], axis=0)
    first = affine_view(before, framing).image
    moved[:, 2] -= skull_shift(dense(first, affine_view(after, moved).image), places)
    flow = dense(first, affine_view(after, moved).image)
    return flow_at(flow - skull_shift(flow, places), places[_INNER])
