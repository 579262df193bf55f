"""Steady probabilities from the past alone."""

import math

import numpy as np

from edge.messages import Array

# Noise moves the probabilities by less than this (total variation), so such changes are averaged for longer.
_SMALL_CHANGE, _LARGE_CHANGE = 0.1, 0.35
_SLOWER = 5.0
_LEAD_TO_WIN = 0.08
_SETTLING = 3.0  # time constants over which a real change stops counting as one, lest its end crawl


class Smoother:
    """One face's exponential average. `seconds` is its time constant for a real change."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._time = -math.inf
        self._real = 0.0
        self._average: Array | None = None
        self._shown: Array | None = None

    def smooth(self, probabilities: Array, time: float) -> Array:
        elapsed, self._time = time - self._time, time
        if self._average is None or self._shown is None or not self._seconds or elapsed < 0:
            self._average = self._shown = probabilities
            return probabilities
        change = probabilities - self._average
        real = (float(np.abs(change).sum()) / 2 - _SMALL_CHANGE) / (_LARGE_CHANGE - _SMALL_CHANGE)
        self._real = min(max(real, self._real - elapsed / (_SETTLING * self._seconds), 0), 2)
        real = min(self._real, 1)
        pace = 1 / _SLOWER + (1 - 1 / _SLOWER) * real
        average: Array = self._average - math.expm1(-elapsed * pace / self._seconds) * change
        self._average = average
        leader, rival = self._shown.argmax(), average.argmax()
        if rival != leader and average[rival] - average[leader] < _LEAD_TO_WIN * (1 - real):
            # A near tie would flicker: show it as one, with the old answer a hair ahead of all others.
            average = average.copy()
            tied = average >= average[leader]
            average[tied] = average[tied].mean()
            average[leader] += 1e-3
            average /= average.sum()
        self._shown = average
        return average
