"""The report's plots."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from edge.messages import Array
from edge.settings import MOTIONS
from edge.study.allaert.experiments import Study
from edge.study.allaert.measures import UNREGISTERED
from edge.study.datasets.dataset import HELMET
from edge.study.datasets.names import MEAN
from edge.study.intervals import Estimate
from edge.study.outcomes import Outcome
from edge.study.report.parts import Plot, Table

# Told apart with any colour vision.
_COLOURS = ("#999999", "#e69f00", "#009e73", "#d55e00", "#0072b2", "#cc79a7", "#56b4e9", "#f0e442")
_FALSE_ALARMS = np.linspace(0, 1, 201)


def _colours(names: list[str]) -> dict[str, str]:
    others = [name for name in names if name != HELMET]
    return {HELMET: "#1c2430"} | {name: _COLOURS[at % len(_COLOURS)] for at, name in enumerate(others)}


def accuracy_plot(table: Table) -> Plot:
    """A group of bars for each row of `table`, with the paper's figures as diamonds."""
    figure = Figure((9, 3.2), layout="constrained")
    axes = figure.subplots()
    width = 0.84 / len(table.columns)
    for at, (column, colour) in enumerate((name, _colours(table.columns)[name]) for name in table.columns):
        places = np.arange(len(table.cells)) + (at + 0.5) * width - 0.42
        cells = [row.get(column) for row in table.cells.values()]
        value, low, high = (
            100 * np.array([(c.value, c.low, c.high) if c else [None] * 3 for c in cells], float).T
        )
        axes.bar(places, value, width * 0.9, color=colour, label=column)
        axes.vlines(places, low, high, color="#7b8694" if column == HELMET else "#1c2430", linewidth=1)
        printed = [table.paper.get(row, {}).get(column, np.nan) for row in table.cells]
        label = "paper" if at == 0 and not np.isnan(printed).all() else None
        axes.plot(places, printed, "D", color="white", markeredgecolor="#9a5b13", markersize=5, label=label)
    axes.set_xticks(range(len(table.cells)), list(table.cells))
    axes.set(ylim=(0, 102), ylabel="Accuracy (%)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    return Plot(f"{table.name}-plot", "Accuracy at a glance", "The table above, with its intervals.", figure)


def picture_grid(study: Study) -> list[Plot]:
    takes = zip(study.roster.takes, study.measures, strict=True)
    shown = {take.motion or "": found.pictures for take, found in takes if found.pictures}
    if not shown:
        return []
    motions = [motion for motion in dict.fromkeys((*MOTIONS, *shown)) if motion in shown]
    rows = {HELMET: (UNREGISTERED, HELMET)} if study.twin else {}
    rows |= {name: (name, study.camera) for name in study.registrations}
    cell = next(iter(shown[motions[0]].values()))
    blank, side = np.full_like(cell, 255), len(cell) + 4
    tiles = [
        [np.pad(shown[m].get(key, blank), 2, constant_values=255) for m in motions] for key in rows.values()
    ]
    names = [[motion.replace("$", r"\$") for motion in motions], list(rows)]
    if len(motions) == 1:
        tiles, names = [[row[0] for row in tiles]], names[::-1]
    figure = Figure((1.15 * len(tiles[0]) + 0.9, 1.15 * len(tiles) + 0.4), layout="constrained")
    axes = figure.subplots()
    axes.imshow(np.block(tiles), cmap="gray", vmin=0, vmax=255, interpolation="bilinear")
    for axis, labels in zip((axes.xaxis, axes.yaxis), names, strict=True):
        axis.set_ticks((np.arange(len(labels)) + 0.5) * side, labels)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    note = f"The {study.camera} camera's face under each registration, in the middle of the held expression."
    return [Plot("figure10", "Figure 10: the registered faces", note, figure)]


def roc(scores: Array, positive: Array) -> tuple[Array, float]:
    """The share of hits at each of the shares of false alarms, and the area under the exact curve."""
    hits, others = scores[positive], np.sort(scores[~positive])
    below, not_above = np.searchsorted(others, hits, "left"), np.searchsorted(others, hits, "right")
    alarms = 1 - (below + not_above) / (2 * len(others))  # for each hit; a tie counts half
    return (alarms <= _FALSE_ALARMS[:, None]).mean(1), float(1 - alarms.mean())


def roc_curves(outcomes: Mapping[str, Outcome], note: str) -> list[Plot | Table]:
    classes = next(iter(outcomes.values())).roster.classes
    curves: dict[str, dict[str, Array]] = {name: {} for name in (*classes, MEAN)}
    areas: dict[str, dict[str, Estimate | None]] = {name: {} for name in outcomes}
    for name, outcome in outcomes.items():
        scored = outcome.counted & ~np.isnan(outcome.scores[:, 0])
        for index, expression in enumerate(classes):
            positive = outcome.roster.labels[scored] == index
            if positive.any() and not positive.all():
                curves[expression][name], area = roc(outcome.scores[scored, index], positive)
                areas[name][expression] = Estimate(area, None, None, int(positive.sum()))
        if own := [curves[expression][name] for expression in areas[name]]:
            curves[MEAN][name] = np.mean(own, axis=0)
    panels = {title: lines for title, lines in curves.items() if lines}
    if not panels:
        return []
    across, down = min(len(panels), 4), (len(panels) + 3) // 4
    figure = Figure((2.25 * across + 0.5, 2.2 * down + 0.8), layout="constrained")
    colours = _colours(list(outcomes))
    for at, (title, lines) in enumerate(panels.items()):
        axes = figure.add_subplot(down, across, at + 1, xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
        axes.set_title(title, parse_math=False)
        axes.plot((0, 1), (0, 1), color="#dde2e8", linewidth=1)
        for name, hits in lines.items():
            axes.plot(_FALSE_ALARMS, hits, color=colours[name], linewidth=1.3, label=name * (title == MEAN))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("False positive rate", fontsize=10)
    figure.supylabel("True positive rate", fontsize=10)
    figure.legend(loc="outside upper center", ncols=min(len(outcomes), 7), frameon=False)
    return [
        Plot("figure11", "Figure 11: ROC by expression", note, figure),
        Table("figure11-areas", "Areas under the ROC curves", "50 is chance.", "Faces", areas),
    ]
