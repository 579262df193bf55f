"""How alike two faces' signatures must be to count as one person."""

import math
from collections.abc import Sequence

import numpy as np

from edge.messages import Array

SAME_PERSON = 0.35  # from here up, a face is someone who was seen before
SOMEONE_ELSE = 0.16  # below this, a frontal face clearly is not, even under another camera and light
_FRONTAL, _THREE_QUARTER = 12, 35  # degrees


def share_kept(pose: tuple[float, float, float]) -> float:
    """How much of its likeness to its own frontal picture a face keeps in this pose."""
    return float(np.interp(math.hypot(*pose[:2]), (_FRONTAL, _THREE_QUARTER), (1, 0.45)))


def mean_signature(signatures: Sequence[Array]) -> Array:
    total = np.sum(signatures, axis=0)
    unit: Array = total / np.linalg.norm(total)
    return unit
