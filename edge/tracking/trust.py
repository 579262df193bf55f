"""A face's `quality`, and the `reason` when it is too low."""

import numpy as np

from edge.tracking.quality import Visibility
from edge.tracking.sighting import Box

OK_FROM = 0.5
MIN_WIDTH = 24
MAX_YAW = 50  # true profiles read as little as this
MAX_PITCH = 45
_MIN_IN_FRAME = 0.6
# Pixels, and the power of the network's answer. Doubt about a small face is mostly about its blur, but a
# large, clear face leaves none.
_STRICTNESS = (50, 100, 160), (1, 2, 4)


def rate(
    visibility: Visibility, turn: tuple[float, float], box: Box, frame_size: tuple[int, int]
) -> tuple[float, str | None]:
    """The lowest of four scores, each of which passes OK_FROM at its limit."""
    x, y, width, height = box
    in_frame = (min(x + width, frame_size[0]) - max(x, 0)) * (min(y + height, frame_size[1]) - max(y, 0))
    scores = {
        "small": _ramp(min(width, height), MIN_WIDTH, 2 * MIN_WIDTH),
        "cut_off": _ramp(in_frame / (width * height), _MIN_IN_FRAME, 0.9),
        "turned": _ramp(max(abs(turn[0]) / MAX_YAW, abs(turn[1]) / MAX_PITCH), 1, 0.6),
        "covered": visibility.clear ** float(np.interp(min(width, height), *_STRICTNESS)),
    }
    # In this order, because a tiny, cut or turned face also looks covered.
    return min(scores.values()), next((name for name, score in scores.items() if score < OK_FROM), None)


def _ramp(value: float, limit: float, perfect: float) -> float:
    return min(max(OK_FROM + (1 - OK_FROM) * (value - limit) / (perfect - limit), 0), 1)
