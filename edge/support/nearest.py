"""Cameras never wait for each other, so their frames are paired afterwards, by time."""

from bisect import bisect_left
from collections.abc import Sequence


def nearest(times: Sequence[float], wanted: float) -> int:
    """The index of the closest of the rising `times`, or of the earlier one in a tie."""
    after = min(bisect_left(times, wanted), len(times) - 1)
    return after - 1 if after and wanted - times[after - 1] <= times[after] - wanted else after
