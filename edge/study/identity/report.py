"""Lays out the identity experiments as the paper's Tables 1 to 3 and Figure 9."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from edge.identity.hsieh import FLOW_WEIGHT
from edge.settings import EXPRESSIONS
from edge.study.datasets.dataset import Take, flagged_takes
from edge.study.datasets.names import ALL
from edge.study.intervals import Estimate, estimate
from edge.study.report.parts import Plot, Report, Table

DEFAULT, BASELINE = "default", "nearest neighbour"
WEIGHTS = [tenths / 10 for tenths in range(5, 21)]
_PAPER = {"image": 85.86, "flow": 82.39, "integrated": 93.0, "r = 1": 90.28, "r = 0.7": 93.0}


@dataclass(frozen=True)
class Probe:
    """`answers` has each method's name for the face, and is empty if the take shows none."""

    take: Take
    camera: str
    answers: dict[str, str]


def fused(weight: float) -> str:
    return f"r = {weight:g}"


def identity_report(
    trials: list[Probe], learners: list[str], tested: list[str], left_out: list[str], faults: list[str]
) -> Report:
    sweep = list(map(fused, WEIGHTS))
    methods = [name for name in max((trial.answers for trial in trials), key=len) if name not in sweep]
    about = (
        f"Rank-1 among {len(tested)} people, each enrolled from one neutral picture. `image`, `flow` and "
        f"`integrated` (r = {FLOW_WEIGHT}) follow procedure 2 on `mesh` faces. The nearest neighbour "
        "compares `lbp`. The paper's figures are for its own data."
    )
    parts: list[Table | Plot] = [
        _by_method("methods", "Every method", about, methods, trials),
        _by_expression("table1-image", "Table 1: the synthesised image only", "image", trials),
        _by_expression("table2-flow", "Table 2: the intra-person flow only", "flow", trials),
        _by_expression("table3-integrated", "Table 3: both, integrated with r = 1", fused(1), trials),
        _by_expression("default", "The default method", DEFAULT, trials),
        _by_expression("baseline", "A plain nearest neighbour", BASELINE, trials),
        Plot("figure9", "Figure 9: the weight of the flow", "With 95% intervals.", _figure(trials)),
        _by_method("weights", "The figures behind Figure 9", "", sweep, trials),
    ]
    notes = [
        f"The universal face, flow bases and mixture prior were learnt from {len(learners)} other people.",
        "The default is as shipped. It has learnt from RAVDESS actors 1 to 12 and from the London people "
        "whose number is no multiple of 3, so its score on those people is flattering.",
    ]
    if missed := sum(not trial.answers for trial in trials):
        notes.append(f"{missed} of {len(trials)} takes show no face to trust, and count as wrong.")
    if left_out:
        notes.append(f"Left out, for want of a neutral take with a clear face: {', '.join(left_out)}.")
    predictions = [
        {"take": trial.take.name, "camera": trial.camera, "subject": trial.take.subject}
        | {method: trial.answers.get(method) for method in methods}
        for trial in trials
    ]
    facts = {"training people": learners, "enrolled people": tested, "takes": len(trials)}
    simulated = any(trial.take.simulated for trial in trials)
    flagged = flagged_takes(trial.take for trial in trials)
    return Report(
        "Identity under expression", list(parts), notes, simulated, facts, predictions, faults, flagged
    )


def _rate(method: str, trials: Sequence[Probe]) -> Estimate | None:
    right = [float(trial.answers.get(method) == trial.take.subject) for trial in trials]
    flagged = [bool(trial.take.failed_checks) for trial in trials]
    return estimate(right, [trial.take.subject for trial in trials], flagged) if trials else None


def _split(trials: Sequence[Probe], key: Callable[[Probe], str | None]) -> dict[str, list[Probe]]:
    values = sorted({value for trial in trials if (value := key(trial))})
    return {value: [trial for trial in trials if key(trial) == value] for value in values}


def _by_method(name: str, title: str, note: str, methods: list[str], trials: list[Probe]) -> Table:
    cameras = _split(trials, lambda trial: trial.camera)
    columns = (cameras if len(cameras) > 1 else {}) | {ALL: trials}
    cells = {method: {column: _rate(method, some) for column, some in columns.items()} for method in methods}
    paper = {method: {ALL: _PAPER[method]} for method in methods if method in _PAPER}
    return Table(name, title, note, "method", cells, paper)


def _by_expression(name: str, title: str, method: str, trials: list[Probe]) -> Table:
    expressions = _split(trials, lambda trial: trial.take.expression)
    rows = {each: expressions[each] for each in (*EXPRESSIONS, *expressions) if each in expressions} | {
        ALL: trials
    }
    levels = list(_split(trials, lambda trial: trial.take.intensity))
    cells = {
        row: {
            level: _rate(method, [each for each in some if each.take.intensity == level]) for level in levels
        }
        | {ALL: _rate(method, some)}
        for row, some in rows.items()
    }
    paper = {ALL: {ALL: _PAPER[method]}} if method in _PAPER else {}
    return Table(name, title, "Rank-1 by expression and intensity.", "expression", cells, paper)


def _figure(trials: list[Probe]) -> Figure:
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    rates = [rate for weight in WEIGHTS if (rate := _rate(fused(weight), trials))]
    axes.plot(WEIGHTS, [100 * rate.value for rate in rates], marker="o", label="integrated")
    if rates[0].low is not None:
        bounds = [(100 * (rate.low or 0), 100 * (rate.high or 0)) for rate in rates]
        axes.fill_between(WEIGHTS, [low for low, _ in bounds], [high for _, high in bounds], alpha=0.15)
    for method, style in ((DEFAULT, "--"), (BASELINE, ":")):
        if rate := _rate(method, trials):
            axes.axhline(100 * rate.value, color="black", linestyle=style, label=method)
    axes.set(xlabel="r", ylabel="rank-1 (%)")
    axes.legend(frameon=False)
    return figure
