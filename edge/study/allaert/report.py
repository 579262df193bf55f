"""Lays a finished study out as the paper's tables and figures."""

import numpy as np

from edge.messages import Array
from edge.study.allaert import figures, paper
from edge.study.allaert.experiments import Study
from edge.study.allaert.measures import UNREGISTERED
from edge.study.datasets.dataset import HELMET, flagged_takes
from edge.study.intervals import Estimate
from edge.study.outcomes import Outcome, coverage_table, expression_by_motion
from edge.study.report.parts import Confusions, Plot, Report, Table
from edge.study.timeline import Timeline

_FOLD_NOTES = {
    "person": "Folds are by person, so every accuracy is on people that the classifier has not seen. "
    "The paper's random folds let one person be on both sides, which reads higher.",
    "paper": "These are the paper's ten random folds, which let people leak between training and test. "
    "The accuracies overstate what a new person would get.",
}


def study_report(study: Study) -> Report:
    roster = study.roster
    notes = [_FOLD_NOTES[study.folds], *study.notes]
    notes.append(
        "One take is one sample for an RBF SVM, tuned inside each training fold. With no face it is wrong."
    )
    parts: list[Table | Plot | Confusions] = []
    if study.twin:
        across = _across_cameras(study)
        parts += [*_similarity(study), across, figures.accuracy_plot(across), *_retention(study)]
    else:
        notes.append("With one camera there is no helmet view to compare with, so no SSIM and no retention.")
    parts += [_by_motion(study, features) for features in study.features]
    first, last = study.features[0], study.registrations[-1]
    outcome = study.own(first, study.camera, last)
    parts += expression_by_motion(outcome, "expression-by-motion", f"Table 3's {first} after {last}")
    parts += [*figures.picture_grid(study), *_curves(study), _confusions(study), *_flow(study)]
    parts += [coverage_table(roster, [found.timelines for found in study.measures]), *_stability(study)]
    predictions = [
        row
        for (features, trained, tested), outcome in study.outcomes.items()
        for row in outcome.rows(features=features, trained_on=" ".join(trained), tested_on=" ".join(tested))
    ]
    facts = roster.facts | {
        "registrations": study.registrations,
        "features": study.features,
        "folds": study.folds,
    }
    faults = list(dict.fromkeys(fault for found in study.measures for fault in found.faults))
    return Report(
        "Registration study",
        parts,
        notes,
        roster.simulated,
        facts,
        predictions,
        faults,
        flagged_takes(roster.takes),
    )


def _similarity(study: Study) -> list[Table]:
    def cells(reference: int) -> dict[str, dict[str, Estimate | None]]:
        return {name: study.roster.by_motion(values[:, reference]) for name, values in measured.items()}

    measured = {
        name: np.array([found.similarity.get(name, (np.nan, np.nan)) for found in study.measures])
        for name in study.registrations
    }
    note = (
        "The registered fixed view against the unregistered helmet view of the same moment, inside the face."
    )
    variant = "As Table 1, with the helmet view registered in the same way."
    return [
        Table("table1", "Table 1: SSIM to the helmet view", note, "Registration", cells(0), paper.SSIM),
        Table("table1-same", "Table 1, both views registered", variant, "Registration", cells(1)),
    ]


def _across_cameras(study: Study) -> Table:
    cells = {
        features: {HELMET: study.roster.mean(study.own(features, HELMET, UNREGISTERED).right)}
        | {
            name: study.roster.mean(study.across(features, UNREGISTERED, name).right)
            for name in study.registrations
        }
        for features in study.features
    }
    note = (
        "Accuracy of a classifier trained on unregistered helmet faces: on the helmet view, and then on the "
        "fixed view under each registration."
    )
    return Table(
        "table2", "Table 2: trained on the helmet view", note, "Features", cells, paper.ACROSS_CAMERAS
    )


def _retention(study: Study) -> list[Table]:
    roster = study.roster
    kept: dict[str, dict[str, Estimate | None]] = {}
    same: dict[str, dict[str, Estimate | None]] = {}
    for features in study.features:
        for name in study.registrations:
            helmet, fixed = (
                study.own(features, HELMET, UNREGISTERED),
                study.across(features, UNREGISTERED, name),
            )
            kept.setdefault(features, {})[name] = roster.retention(fixed.right, helmet.right)
            helmet, fixed = study.own(features, HELMET, name), study.across(features, name, name)
            same.setdefault(f"{features}, helmet", {})[name] = roster.mean(helmet.right)
            same.setdefault(f"{features}, fixed", {})[name] = roster.mean(fixed.right)
            same.setdefault(f"{features}, retention", {})[name] = roster.retention(fixed.right, helmet.right)
    note = "Table 2's accuracy on the fixed view, as a share of its accuracy on the helmet view."
    variant = (
        "The classifier is trained on helmet faces that were registered in the same way as the fixed ones."
    )
    return [
        Table("table2-retention", "Table 2: retention", note, "Features", kept, paper.RETENTION),
        Table("table2-same", "Table 2, both views registered", variant, "Features", same),
    ]


def _by_motion(study: Study, features: str) -> Table:
    cells = {
        name: study.roster.by_motion(study.own(features, study.camera, name).right)
        for name in study.registrations
    }
    note = f"Accuracy of one classifier for each row, trained on every motion of the {study.camera} camera."
    printed = paper.LBP_BY_MOTION if features == "lbp" else {}
    title = f"Table 3: trained on registered faces, {features}"
    return Table(f"table3-{features}", title, note, "Registration", cells, printed)


def _curves(study: Study) -> list[Plot | Table]:
    features = "lbp" if "lbp" in study.features else study.features[0]
    outcomes = {HELMET: study.own(features, HELMET, UNREGISTERED)} if study.twin else {}
    outcomes |= {name: study.own(features, study.camera, name) for name in study.registrations}
    note = (
        f"One expression against the rest, from Table 3's classifiers for {features}. Takes with a face only."
    )
    return figures.roc_curves(outcomes, note)


def _confusions(study: Study) -> Confusions:
    outcomes: dict[str, Outcome] = {}
    for features in study.features:
        if study.twin:
            outcomes[f"{features}, helmet"] = study.own(features, HELMET, UNREGISTERED)
        for name in study.registrations:
            own = study.own(features, study.camera, name)
            outcomes[f"{features}, {name}"] = (
                study.across(features, UNREGISTERED, name) if study.twin else own
            )
    note = f"The answers behind Table {2 if study.twin else 3}."
    matrices = {name: outcome.confusion() for name, outcome in outcomes.items() if outcome.counted.any()}
    return Confusions("confusions", "Confusion matrices", note, study.roster.classes, matrices)


def _flow(study: Study) -> list[Table]:
    names = dict.fromkeys(name for found in study.measures for name in found.flow_errors)
    cells = {
        name: study.roster.by_motion(
            np.array([found.flow_errors.get(name, np.nan) for found in study.measures])
        )
        for name in names
    }
    note = "How far the skin has moved since a take's first frame, while the expression rises or falls: the "
    note += "mean end-point error of the fixed view's flow against the helmet view's, in a view's pixels."
    note += " “no flow” answers zero everywhere, so it gives the size of the helmet's flow."
    note += " “residual-flow, helmet” is given the helmet's own pictures, in which the head is still."
    return [Table("flow", "Flow against the helmet view", note, "Flow", cells, unit="px")] if cells else []


def _stability(study: Study) -> list[Table]:
    def drift(timeline: Timeline | None) -> float:
        later: Array = timeline.drift[timeline.usable][1:] if timeline else np.zeros(0)
        return float(later.mean()) if len(later) else np.nan

    drifts = np.array([drift(found.timelines.get(HELMET)) for found in study.measures])
    drifts[[not take.at_rest for take in study.roster.takes]] = np.nan
    if np.isnan(drifts).all():
        return []
    note = (
        "How far the helmet view's landmarks lie from their first places during neutral takes, in that "
        "camera's pixels. A motion that reads well above static makes the helmet slip."
    )
    cells = {HELMET: study.roster.by_motion(drifts)}
    return [Table("stability", "Helmet stability", note, "Camera", cells, paper.HELMET_DRIFT, "px")]
