"""Which samples are tested together."""

from collections.abc import Iterator

import numpy as np

from edge.messages import Array

KINDS = ("person", "paper")


def splits(groups: Array, count: int) -> Iterator[tuple[Array, Array]]:
    """The training and test indices of up to `count` folds. No group is on both sides."""
    names, group = np.unique(groups, return_inverse=True)
    for fold in range(min(count, len(names)) if len(names) > 1 else 0):
        yield np.flatnonzero(group % count != fold), np.flatnonzero(group % count == fold)


def groups_for(kind: str, people: Array, labels: Array) -> Array:
    """Each person is a group. For the paper's folds each take is, dealt at random within its class."""
    if kind == "person":
        return people
    shuffled = np.random.default_rng(0).permutation(len(labels))
    return np.argsort(shuffled[np.argsort(labels[shuffled], kind="stable")])
