"""Means with 95% intervals, bootstrapped over people: one person's takes are not independent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.messages import Array

_DRAWS = 2000

Values = Sequence[float] | Array
People = Sequence[str] | Array


@dataclass(frozen=True)
class Estimate:
    """`count` samples gave `value`. One person gives no interval."""

    value: float
    low: float | None
    high: float | None
    count: int

    def __str__(self) -> str:
        interval = "" if self.low is None else f"95% interval {self.low:.1%} to {self.high:.1%}, "
        return f"{self.value:.1%} ({interval}n = {self.count})"


def estimate(values: Values, people: People) -> Estimate | None:
    """The mean of `values`, in which NaN is an absent sample."""
    return ratio(values, np.where(np.isnan(np.asarray(values, float)), np.nan, 1), people)


def ratio(top: Values, bottom: Values, people: People) -> Estimate | None:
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
    low, high = np.quantile(drawn, [0.025, 0.975]).tolist() if len(names) > 1 else (None, None)
    return Estimate(float(value), low, high, int(present[0].sum()))
