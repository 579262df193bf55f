"""Steady probabilities from the past alone."""

import math

import numpy as np

from edge.messages import Array

# Noise moves the probabilities by less than this (total variation), so such changes are averaged for longer.
_SMALL_CHANGE, _LARGE_CHANGE = 0.1, 0.35
_SLOWER = 5.0
_LEAD_TO_WIN = 0.08
_SETTLING = (
    3.0  # time constants over which a real change stops counting as one, so that it reaches its end quickly
)


class Smoother:
    """One face's exponential average. `seconds` is its time constant for a real change.

    `label` is the leading class, except that the last leader stays through a near tie, which would flicker.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._time = -math.inf
        self._real = 0.0
        self._average: Array | None = None
        self.label = 0

    def smooth(self, probabilities: Array, time: float) -> Array:
        elapsed, self._time = time - self._time, time
        if self._average is None or not self._seconds or elapsed < 0:
            self._average, self.label = probabilities, int(probabilities.argmax())
            return probabilities
        change = probabilities - self._average
        real = (float(np.abs(change).sum()) / 2 - _SMALL_CHANGE) / (_LARGE_CHANGE - _SMALL_CHANGE)
        self._real = min(max(real, self._real - elapsed / (_SETTLING * self._seconds), 0), 2)
        real = min(self._real, 1)
        pace = 1 / _SLOWER + (1 - 1 / _SLOWER) * real
        average: Array = self._average - math.expm1(-elapsed * pace / self._seconds) * change
        self._average = average
        if average.max() - average[self.label] > _LEAD_TO_WIN * (1 - real):
            self.label = int(average.argmax())
        return average
