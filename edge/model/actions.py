"""Facial actions and intensity."""

from edge.messages import Rest
from edge.settings import ACTIONS

_BROAD_SMILE = 0.6


def is_smiling(rest: Rest) -> bool:
    return rest.actions is not None and bool(rest.actions[ACTIONS.index("smile")] > _BROAD_SMILE)
