"""Gives a frame the head's orientation at its capture."""

from bisect import bisect_right
from collections.abc import Sequence

from edge.messages import ImuSample

STALE_AFTER = 0.5  # seconds; the slowest firmware sends about three samples a second


def orientation_at(samples: Sequence[ImuSample], time: float) -> tuple[float, float, float] | None:
    """The last sample stamped at or before `time`. It is held, not blended, so ±180° needs no care."""
    before = bisect_right(samples, time, key=lambda sample: sample.time)
    if not before or time - (sample := samples[before - 1]).time > STALE_AFTER:
        return None
    return sample.yaw, sample.pitch, sample.roll
