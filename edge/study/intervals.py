"""Means with 95% intervals, bootstrapped over people: one person's takes are not independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.messages import Array

FEWEST_PEOPLE = 5  # with fewer, a bootstrap only repeats their own values
_DRAWS = 2000
_TAIL = 0.025

type Values = Sequence[float] | Array
type People = Sequence[str] | Array


@dataclass(frozen=True)
class Estimate:
    """`count` samples gave `value`, and `flagged` of them failed a check. Too few people give no interval.

    `right` counts the ones, where every sample is 0 or 1.
    """

    value: float
    low: float | None
    high: float | None
    count: int
    right: int | None = None
    flagged: int = 0

    @property
    def samples(self) -> str:
        return f"n = {self.count}" if self.right is None else f"{self.right} of {self.count}"

    def __str__(self) -> str:
        interval = "" if self.low is None else f"95% interval {self.low:.1%} to {self.high:.1%}, "
        return f"{self.value:.1%} ({interval}n = {self.count})"


def estimate(values: Values, people: People, flagged: Values = ()) -> Estimate | None:
    """The mean of `values`, in which NaN is an absent sample."""
    values = np.asarray(values, float)
    present = ~np.isnan(values)
    mean = ratio(values, np.where(present, 1, np.nan), people, flagged)
    if mean is None or not np.isin(values[present], (0, 1)).all():
        return mean
    mean = replace(mean, right=int(values[present].sum()))
    count = len(set(np.asarray(people)[present].tolist()))
    if count < FEWEST_PEOPLE or mean.right not in (0, mean.count):
        return mean
    # Resampling all-right or all-wrong answers varies nothing. This is the exact bound, a person a trial.
    bound = _TAIL ** (1 / count)
    return replace(mean, low=bound, high=1.0) if mean.right else replace(mean, low=0.0, high=1 - bound)


def ratio(top: Values, bottom: Values, people: People, flagged: Values = ()) -> Estimate | None:
    """The mean of `top` over the mean of `bottom`. Each draw takes the same people for both."""
    values = np.array([top, bottom], float)
    present = ~np.isnan(values)
    if not present.any(1).all() or not np.nansum(values[1]):
        return None
    either = present.any(0)
    names, person = np.unique(np.asarray(people)[either], return_inverse=True)
    parts = (*np.nan_to_num(values), *present)
    totals = np.array([np.bincount(person, part[either]) for part in parts])
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), _DRAWS)
    top_sum, bottom_sum, top_count, bottom_count = totals @ np.vstack([np.ones(len(names)), draws]).T
    defined = (bottom_sum > 0) & (top_count > 0)
    value, *drawn = (top_sum * bottom_count)[defined] / (bottom_sum * top_count)[defined]
    low, high = np.quantile(drawn, [_TAIL, 1 - _TAIL]).tolist()
    if len(names) < FEWEST_PEOPLE or math.isclose(low, high):  # an interval of no width would claim certainty
        low = high = None
    marks = int(present[0, np.flatnonzero(flagged)].sum())
    return Estimate(float(value), low, high, int(present[0].sum()), flagged=marks)
