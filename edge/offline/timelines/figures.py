"""The figures of one person over one stretch of time."""

import math
from collections.abc import Sequence
from functools import cache
from operator import sub

import numpy as np

from edge.messages import Array, Row
from edge.offline.timelines.timeline import TICKS, SortedRows, Span
from edge.rows.columns import POSE

_DECIMALS = 8


class Figures:
    """Every `ok` frame weighs the same. The timeline's measures start with the classes, and end with POSE."""

    def __init__(self, timeline: SortedRows, person: int, span: Span) -> None:
        start, end = span.ticks
        self.frames, self.ok_frames = timeline.frames(start, end), 0
        self._measures, size = timeline.measures, len(timeline.measures)
        self._sums, self._counts = np.zeros(size), np.zeros(size)
        self._peaks, self._peak_times = np.full(size, -np.inf), np.full(size, np.nan)
        self._least, self._most = np.full((2, len(POSE)), np.nan)
        self._upside_down = self._rolls_below_zero = 0
        self._last_ok, self._longest_gap = start, 0
        for rows in timeline.rows(start, end):
            self._add(rows[rows["person"] == person])
        self._longest_gap = max(self._longest_gap, end - span.closed - self._last_ok)

    @property
    def ok_share(self) -> float | None:
        return round(self.ok_frames / self.frames, 6) if self.frames else None

    @property
    def means(self) -> Array:
        means: Array = self._sums / np.where(self._counts, self._counts, np.nan)
        if self._upside_down > self.ok_frames / 2:
            # Such a face rolls to either side of ±180°, and the plain mean would call it upright.
            means[-1] = _wrapped(means[-1] + 360 * self._rolls_below_zero / self._counts[-1])
        return means

    def cells(self, classes: Sequence[str], baseline: Figures | None) -> Row:
        """By the names of the summary's columns."""
        measures, means = self._measures, self.means
        row: Row = {"frames": self.frames, "ok_frames": self.ok_frames, "ok_share": self.ok_share}
        row["longest_gap"] = self._longest_gap / TICKS
        row |= _named(POSE, "min", self._least) | _named(POSE, "max", self._most)
        if self.ok_frames:
            row["expression"] = classes[int(means[: len(classes)].argmax())]
            row |= _named(measures, "mean", means.round(_DECIMALS))
            row |= _named(measures, "peak", self._peaks) | _named(measures, "peak_time", self._peak_times)
        if baseline:
            change = means - baseline.means
            change[-1] = _wrapped(change[-1])
            row |= _named(measures, "change", change.round(_DECIMALS))
            row["baseline_ok_share"] = baseline.ok_share
        return row

    def _add(self, rows: Array) -> None:
        if not len(rows):
            return
        angles = rows["values"][:, -len(POSE) :]
        self._least = np.fmin(self._least, np.fmin.reduce(angles))
        self._most = np.fmax(self._most, np.fmax.reduce(angles))
        if not len(rows := rows[rows["ok"]]):
            return
        values, times = rows["values"], rows["tick"].tolist()
        self.ok_frames += len(rows)
        is_known = ~np.isnan(values)
        self._sums += values.sum(axis=0, where=is_known)
        self._counts += is_known.sum(axis=0)
        self._upside_down += int((abs(values[:, -1]) > 90).sum())
        self._rolls_below_zero += int((values[:, -1] < 0).sum())
        known = np.where(is_known, values, -np.inf)
        peaks = known.max(axis=0)
        # Of equal peaks, the earliest.
        self._peak_times = np.where(peaks > self._peaks, rows["time"][known.argmax(axis=0)], self._peak_times)
        self._peaks = np.maximum(self._peaks, peaks)
        gaps = map(sub, times, [self._last_ok, *times[:-1]], strict=True)
        self._longest_gap, self._last_ok = max(self._longest_gap, *gaps), times[-1]


def _wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180 if abs(degrees) > 180 else degrees


def _named(measures: tuple[str, ...], figure: str, values: Array) -> Row:
    pairs = zip(_columns(measures, figure), values.tolist(), strict=True)
    return {name: value for name, value in pairs if math.isfinite(value)}


@cache
def _columns(measures: tuple[str, ...], figure: str) -> list[str]:
    return [f"{name}_{figure}" for name in measures]
