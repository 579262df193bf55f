"""How alike two faces' signatures must be to count as one person."""

from collections.abc import Sequence

import numpy as np

from edge.messages import Array

SAME_PERSON = 0.42  # from here up, a face is someone who was seen before
SOMEONE_ELSE = 0.25  # below this, it clearly is not


def mean_signature(signatures: Sequence[Array]) -> Array:
    total = np.sum(signatures, axis=0)
    unit: Array = total / np.linalg.norm(total)
    return unit
