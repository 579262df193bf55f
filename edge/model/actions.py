"""Facial actions and intensity, from the shipped `net` and `hog`, whichever model reads the expression."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from edge.messages import Array
from edge.model.classifier import Recipe
from edge.model.weights import SHIPPED, shipped_network
from edge.settings import ACTIONS

WEIGHTS = SHIPPED / "actions.npz"
REGISTRATION, FEATURES = "mesh-1", "net+hog"
_BROAD_SMILE = 0.45
_BENDS_FROM = 0.8  # intensity nears 1 from here on, and so never stops rising


@dataclass(frozen=True)
class ActionHead:
    """A linear map with a small hidden layer beside it. `first` has the outputs' rows, then that layer's.

    The outputs are ACTIONS, the two brow raises and each expression's strength. Intensity is their length
    under `emphasis`.
    """

    first: Array
    bias: Array
    second: Array
    emphasis: Array

    def read(self, features: Array) -> Array:
        """The outputs for one vector, or for each row of a matrix."""
        mixed, count = features @ self.first.T + self.bias, len(self.second)
        outputs: Array = np.maximum(mixed[..., :count] + np.maximum(mixed[..., count:], 0) @ self.second.T, 0)
        return outputs

    def measure(self, outputs: Array, resting: Array | None) -> tuple[float, Array]:
        """Intensity and ACTIONS. From a resting face, what is left of each range counts as all of it."""
        if resting is not None:
            outputs = np.maximum(outputs - resting, 0) / np.maximum(1 - resting, 0.5)
        length, room = math.sqrt(self.emphasis @ (outputs * outputs)), 1 - _BENDS_FROM
        over = max(length - _BENDS_FROM, 0)
        return length - over + room * over / (room + over), np.minimum(outputs[: len(ACTIONS)], 1)


@cache
def load_action_head() -> ActionHead:
    with np.load(WEIGHTS) as stored:
        return ActionHead(**stored)


def shares_features(recipe: Recipe) -> bool:
    """Whether this model's features are the ones that the actions are read from."""
    same_network = recipe.networks.get("net") in (None, shipped_network("net"))
    return (recipe.registration, recipe.features) == (REGISTRATION, FEATURES) and same_network


def is_smiling(actions: Array | None) -> bool:
    return actions is not None and bool(actions[ACTIONS.index("smile")] > _BROAD_SMILE)
