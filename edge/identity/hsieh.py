"""The recognisers of Hsieh, Lai and Chen 2009. Each scores a face against candidates; higher is nearer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.face.flow import invert, synthesise
from edge.face.flow_model import FlowModel, Sketch
from edge.messages import Array

METHODS = ("image", "flow", "integrated")
RANKED = 10  # this many candidates get points, from 10 down to 1
FLOW_WEIGHT = 0.7  # r, at the paper's best


@dataclass(frozen=True)
class Subject:
    """A face, and the `flow` to it from the universal neutral face: inter-person, if the face is neutral."""

    sketch: Sketch
    flow: Array

    @classmethod
    def of(cls, sketch: Sketch, model: FlowModel) -> Subject:
        return cls(sketch, model.neutral.flow_to(sketch))

    @cached_property
    def back(self) -> Array:
        return invert(self.flow)

    @cached_property
    def normalised(self) -> Array:
        """The face in the geometry of the universal neutral face."""
        return synthesise(self.sketch.image, self.flow)


@dataclass(frozen=True)
class Evidence:
    """For each candidate: how well its synthesised image fits (10), and how likely its flow is (13)."""

    image: Array
    flow: Array

    def integrated(self, flow_weight: float = FLOW_WEIGHT) -> Array:
        """Equation 14. The image settles a tie."""
        image = _points(self.image)
        fused: Array = flow_weight * _points(self.flow) + image * (1 + 1e-6)
        return fused

    def by(self, method: str) -> Array:
        return (self.image, self.flow, self.integrated())[METHODS.index(method)]


def by_normalised_image(face: Subject, candidates: Sequence[Subject], model: FlowModel) -> Array:
    """Equation 3."""
    return np.array([-_unlike(face.normalised, each.normalised, model.neutral.mask) for each in candidates])


def by_flow_bases(face: Subject, candidates: Sequence[Subject], model: FlowModel) -> Array:
    """Equations 4 and 5."""
    flows = (model.neutral.masked(face.flow - each.flow) for each in candidates)
    return np.array([-model.coefficients(flow)[1] for flow in flows])


def procedure_1(face: Subject, candidates: Sequence[Subject], model: FlowModel) -> Evidence:
    """One flow in all: the expression is found on the universal face (12), and carried to each candidate."""
    universal = [face.flow - each.flow for each in candidates]
    own = [synthesise(flow, each.back) for flow, each in zip(universal, candidates, strict=True)]
    return _weigh(face.sketch, candidates, own, universal, model)


def procedure_2(face: Sketch, candidates: Sequence[Subject], model: FlowModel) -> Evidence:
    """One flow for each candidate: the expression is found on it, and carried to the universal face."""
    own = [each.sketch.flow_to(face) for each in candidates]
    universal = [synthesise(flow, each.flow) for flow, each in zip(own, candidates, strict=True)]
    return _weigh(face, candidates, own, universal, model)


def _weigh(
    face: Sketch, candidates: Sequence[Subject], own: list[Array], universal: list[Array], model: FlowModel
) -> Evidence:
    drawn = (synthesise(each.sketch.image, invert(flow)) for each, flow in zip(candidates, own, strict=True))
    image = np.array([-_unlike(face.image, synthesised, face.mask) for synthesised in drawn])
    return Evidence(image, model.log_prior(np.array([model.neutral.masked(flow) for flow in universal])))


def _unlike(first: Array, second: Array, mask: Array) -> float:
    """The mean difference inside `mask`, once both have the same brightness and contrast there."""
    if not mask.any():
        return 0.0
    pair = np.stack([first[mask], second[mask]])
    pair = (pair - pair.mean(1, keepdims=True)) / (pair.std(1, keepdims=True) + 1e-3)
    return float(np.abs(pair[0] - pair[1]).mean())


def _points(scores: Array) -> Array:
    points: Array = np.maximum(RANKED - np.argsort(np.argsort(-scores, kind="stable")), 0)
    return points
