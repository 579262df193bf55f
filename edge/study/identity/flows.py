"""Learns the universal neutral face, the flow bases and the mixture prior from people's pictures."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls
from sklearn.utils.extmath import randomized_svd

from edge.face.flow import synthesise
from edge.face.flow_model import FlowModel, Sketch
from edge.messages import Array

_BASES, _AXES, _ROUNDS = 12, 32, 20
_MOSTLY = 0.75  # the share of people in whom a pixel must be skin
_LEAST_SPREAD = 0.02  # pixels: a handful of flows would otherwise leave no variance outside their span


def universal_face(resting: Sequence[Sketch]) -> Sketch:
    """The mean of the faces, each first brought onto their blurred mean."""
    points = np.mean([face.points for face in resting], axis=0)
    mask = np.mean([face.mask for face in resting], axis=0) >= _MOSTLY
    blurred = Sketch(np.mean([face.image for face in resting], axis=0), points, mask)
    aligned = [synthesise(face.image, blurred.flow_to(face)) for face in resting]
    return Sketch(np.mean(aligned, axis=0), points, mask)


def intra_person_flows(neutral: Sketch, resting: Sketch, faces: Sequence[Sketch]) -> Array:
    """Equation 4, for one person's faces."""
    inter = neutral.flow_to(resting)
    return np.array([neutral.masked(neutral.flow_to(face) - inter) for face in faces], float)


def fit_flow_model(neutral: Sketch, flows: Array) -> FlowModel:
    """With every one of `flows` as a centre, as equation 13 has it."""
    centred = flows - flows.mean(0)
    _, strengths, axes = randomized_svd(centred, min(_AXES, len(flows)), random_state=0)
    rest = max((centred**2).sum() - (strengths**2).sum(), 0) / centred.size
    spreads = np.sqrt(np.append(strengths**2 / len(flows), 0) + rest + _LEAST_SPREAD**2)
    return FlowModel(neutral, _non_negative_bases(flows), flows, axes, spreads)


def _non_negative_bases(flows: Array) -> Array:
    """Bases of any sign that give each flow with non-negative weights, by alternating least squares."""
    _, _, span = randomized_svd(flows, min(_AXES, len(flows)), random_state=0)
    reduced = flows @ span.T
    bases = reduced[np.random.default_rng(0).permutation(len(flows))[:_BASES]]
    for _ in range(_ROUNDS):
        weights = np.array([nnls(bases.T, flow)[0] for flow in reduced])
        bases = np.linalg.lstsq(weights, reduced)[0]
    # A weight of 1 is then a typical use of its basis.
    scaled: Array = np.sqrt((weights**2).mean(0))[:, None] * bases @ span
    return scaled
