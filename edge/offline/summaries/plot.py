"""The figure of --plot: mean time courses for each group, with intervals over people."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from edge.errors import UsageError, unknown
from edge.messages import Array, Row
from edge.offline.summaries.columns import STRENGTHS, WINDOW_LABELS
from edge.offline.summaries.request import Request
from edge.offline.summaries.trial_windows import TrialWindows
from edge.offline.summaries.windows import Epochs
from edge.rows.columns import POSE, describe_column
from edge.support.people import person_key

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_MOST_GROUPS = 12
# Okabe and Ito's, which readers with any kind of colour vision can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_STYLES = ("-", "--", ":", "-.")
_PANELS_ACROSS = 4
_BINS_WANTED = 50


@dataclass(frozen=True)
class Curve:
    """`means`, and the half-widths of their 95% intervals, have a column for each measure."""

    label: str
    people: int
    times: Array
    means: Array
    margins: Array


def plan_figure(request: Request, classes: Sequence[str], trials: TrialWindows | None) -> TimeCourses:
    """Refuses a wrong measure or group. The figure has bins even if the table has none."""
    known = (*classes, *STRENGTHS, *POSE)
    if wrong := [name for name in request.measures if name not in known]:
        raise UsageError(unknown("measure", wrong[0], known))
    epochs = request.epochs
    if epochs.window and not epochs.bin:
        epochs = replace(epochs, bin=_usual_bin(epochs.window[1] - epochs.window[0]))
    elif trials and not epochs.bin:
        epochs = replace(epochs, bin=_usual_bin(trials.usual_duration))
    group = _group_column(request.group, request.by, trials) if request.group else None
    return TimeCourses(request.measures or (*classes, "intensity"), group, epochs)


def _group_column(typed: str, by: str, trials: TrialWindows | None) -> str:
    columns = {name: name for name in ("participant", "source", *WINDOW_LABELS[by])}
    columns |= trials.names if trials else {}
    folded = {name.casefold(): column for name, column in columns.items()}
    if not (column := columns.get(typed) or folded.get(typed.casefold())):
        raise UsageError(unknown("--group", typed, columns))
    logged = [old for old, new in trials.names.items() if new == column] if trials else []
    if trials and logged and (count := len(trials.logs.distinct(logged[0]))) > _MOST_GROUPS:
        raise UsageError(f"--group {typed} has {count} values, and a figure can show {_MOST_GROUPS}.")
    return column


def _usual_bin(seconds: float) -> float:
    """A round length that cuts `seconds` into about 50 bins, and holds a few frames."""
    least = max(seconds / _BINS_WANTED, 0.1)
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)


class TimeCourses:
    """Each participant's trials are averaged first, so that everyone weighs the same."""

    def __init__(self, measures: Sequence[str], group: str | None, epochs: Epochs) -> None:
        self.epochs, self._measures, self._group = epochs, measures, group
        self._columns = [f"{name}_{'change' if epochs.baseline else 'mean'}" for name in measures]
        # By group and camera, then time, then participant: the sums and counts.
        self._totals: dict[tuple[object, str], dict[float, dict[str, Array]]] = {}

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            values = np.array([row.get(name) for name in self._columns], float)
            if (is_known := ~np.isnan(values)).any():
                line = (row.get(self._group) if self._group else None, row["camera"])
                people = self._totals.setdefault(line, defaultdict(dict))[row["bin_time"]]
                person = person_key(row.get("subject") or row["participant"])
                people[person] = people.get(person, 0) + np.stack([np.nan_to_num(values), is_known])

    def curves(self) -> list[Curve]:
        from scipy.special import stdtrit

        has_cameras = len({camera for _, camera in self._totals}) > 1
        curves = []
        for group, camera in sorted(self._totals, key=lambda line: (line[0] is None, line[0] or 0, line[1])):
            bins = self._totals[group, camera]
            means, margins = [], []
            for _, people in sorted(bins.items()):
                sums, counts = np.stack(list(people.values()), axis=1)
                own = np.ma.masked_where(counts == 0, sums / np.maximum(counts, 1))
                size = own.count(axis=0)
                means.append(own.mean(axis=0).filled(np.nan))
                deviation = own.std(axis=0, ddof=1).filled(np.nan)
                margins.append(stdtrit(size - 1, 0.975) * deviation / np.sqrt(np.maximum(size, 1)))
            names = ["(empty)" if group is None else str(group)] * bool(self._group) + [camera] * has_cameras
            everyone = set().union(*bins.values())
            curves.append(self._curve(", ".join(names) or "all", len(everyone), sorted(bins), means, margins))
        return curves

    def _curve(self, label: str, people: int, starts: list[float], *figures: list[Array]) -> Curve:
        """A point stands in the middle of its bin, and the line breaks where bins have no face."""
        assert self.epochs.bin
        times = np.array(starts) + self.epochs.bin / 2
        breaks = np.flatnonzero(np.diff(times) > 1.5 * self.epochs.bin) + 1
        return Curve(
            label, people, *(np.insert(values, breaks, np.nan, axis=0) for values in (times, *figures))
        )

    def save(self, path: Path) -> bool:
        """False if there is nothing to draw."""
        import matplotlib
        from matplotlib.figure import Figure

        if not (curves := self.curves()):
            return False
        across = min(len(self._measures), _PANELS_ACROSS)
        down = math.ceil(len(self._measures) / across)
        # A dollar in a user's label is no formula, and text stays text that a journal can edit.
        style = {"text.parse_math": False, "svg.fonttype": "none", "pdf.fonttype": 42, "font.size": 9}
        with matplotlib.rc_context(style):  # type: ignore[arg-type]
            figure = Figure((max(2.6 * across, 5.2), 2.2 * down + 1.2), dpi=200, layout="constrained")
            panels = [figure.add_subplot(down, across, place + 1) for place in range(len(self._measures))]
            for index, panel in enumerate(panels):
                lines = self._draw(panel, index, curves)
            self._share_scales(panels)
            labels = [f"{curve.label} (n = {curve.people})" for curve in curves]
            figure.legend(
                lines,
                labels,
                title=self._group,
                loc="outside upper center",
                ncols=min(len(labels), max(across, 2)),
                frameon=False,
            )
            several = any(curve.people > 1 for curve in curves)
            note = (
                "Means over participants, with 95% intervals"
                if several
                else "One participant, so no intervals"
            )
            figure.supxlabel(f"Seconds from onset\n{note}. Bins of {self.epochs.bin:g} s.", fontsize=9)
            figure.supylabel("Change from baseline" if self.epochs.baseline else "Mean", fontsize=9)
            figure.savefig(path)
        return True

    def _draw(self, panel: Axes, index: int, curves: Sequence[Curve]) -> list[Line2D]:
        name, lines = self._measures[index], []
        for number, curve in enumerate(curves):
            turn, place = divmod(number, len(_COLOURS))
            mean, margin, colour = curve.means[:, index], curve.margins[:, index], _COLOURS[place]
            dot = "." if len(mean) < 15 or np.isnan(mean).any() else ""
            lines += panel.plot(
                curve.times, mean, _STYLES[turn % len(_STYLES)] + dot, color=colour, markersize=3
            )
            panel.fill_between(
                curve.times, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0
            )
        panel.axvline(0, color="0.6", linewidth=0.6, zorder=0)
        if self.epochs.baseline:
            panel.axhline(0, color="0.6", linewidth=0.6, zorder=0)
        panel.set_title(f"{name} (degrees)" if name in POSE else name, fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
        return lines

    def _share_scales(self, panels: Sequence[Axes]) -> None:
        """Or the noise in a class that never appears would look like an effect."""
        alike = defaultdict(list)
        for name, panel in zip(self._measures, panels, strict=True):
            alike[describe_column(name)[1]].append(panel)
        for group in alike.values():
            limits = np.array([panel.get_ylim() for panel in group])
            for panel in group:
                panel.set_ylim(limits.min(), limits.max())
