"""`edge evaluate --model`: replays labelled takes through the live stages, and trains nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from edge.errors import EdgeError
from edge.messages import Array, Frame
from edge.model.calibration import Calibration
from edge.model.classifier import Model, shipped_models
from edge.pipeline import Pipeline
from edge.settings import Settings
from edge.study.cache import Arrays, content_of, key_of
from edge.study.datasets.dataset import FIXED, HELMET, Clip, Take, flagged_takes
from edge.study.datasets.unseen import left_out_note, training_people, uses_net
from edge.study.fingerprint import recipe_fingerprint
from edge.study.intervals import Estimate
from edge.study.outcomes import Outcome, Roster, coverage_table, expression_by_motion
from edge.study.report.parts import Confusions, Plot, Report, Table
from edge.study.timeline import Timeline, TimelineWriter, expressive_frames, label_faults
from edge.study.tracked import clip_key, columns_for, read_clip, resting_crops, tagged_with
from edge.study.work import Work
from edge.support.files import scratch_folder
from edge.support.people import person_key

_HOW = (
    "Each take was replayed through the stages that `edge run` uses, following the largest face. Its answer "
    "is the top class of the mean probabilities while the expression is held. With no ok row it is wrong."
)


@dataclass(frozen=True)
class _Replayed:
    """By camera. `probabilities` are NaN where no row was ok."""

    timelines: dict[str, Timeline]
    probabilities: dict[str, Array]
    faults: list[str]


def score_model(takes: Sequence[Take], name: str, work: Work) -> Report:
    model = Model(name)
    shipped = name in shipped_models()
    seen = training_people(takes) if shipped or uses_net(model.recipe.features) else set()
    notes = [_HOW, *left_out_note(f"The model {name}" if shipped else "`net`", seen, takes)]
    takes = [take for take in takes if take.subject not in seen]
    if not takes:
        raise EdgeError(f"Nobody is left to score. {notes[-1]}")
    trained_on = set(map(person_key, model.recipe.trained_on))
    if not shipped and (
        own := sorted({take.subject for take in takes if person_key(take.subject) in trained_on})
    ):
        notes.insert(
            0, f"This model was trained on {', '.join(own)}, so these figures overstate it on new people."
        )
    if lacking := sorted({take.expression for take in takes} - set(model.recipe.classes)):
        notes.append(f"The model does not know {', '.join(lacking)}, so those takes are all wrong.")
    calibrated = model.recipe.neutral_weight is not None and any(take.neutral for take in takes)
    notes += ["Takes whose row names a resting face were calibrated with it."] if calibrated else []

    settings = Settings(name if shipped else Path(name).absolute(), work.models, faces=1)
    recipe = model.recipe
    key = key_of("replay", model.sha256, recipe_fingerprint(recipe))
    replays = work.map(partial(_replay_take, settings, key, calibrated, work), takes, "Replaying takes")

    roster = Roster(takes, model.classes)
    nothing = np.full(len(model.classes), np.nan)
    outcomes = {
        camera: Outcome(
            roster,
            np.array([found.probabilities.get(camera, nothing) for found in replays]),
            roster.filmed_by(camera),
        )
        for camera in roster.cameras
    }
    parts = [*_tables(roster, outcomes), coverage_table(roster, [found.timelines for found in replays])]
    facts = roster.facts | {
        "model": name,
        "classes": model.classes,
        "registration": recipe.registration,
        "features": recipe.features,
    }
    predictions = [row for camera, outcome in outcomes.items() for row in outcome.rows(camera=camera)]
    faults = list(dict.fromkeys(fault for found in replays for fault in found.faults))
    return Report(
        f"Score of the model {name}",
        parts,
        notes,
        roster.simulated,
        facts,
        predictions,
        faults,
        flagged_takes(takes),
    )


def _tables(roster: Roster, outcomes: dict[str, Outcome]) -> list[Table | Plot | Confusions]:
    def cells(among: Array) -> dict[str, Estimate | None]:
        row = {camera: roster.mean(outcome.right, among) for camera, outcome in outcomes.items()}
        if HELMET in outcomes and FIXED in outcomes:
            row["retention"] = roster.retention(outcomes[FIXED].right, outcomes[HELMET].right, among)
        return row

    groupings = {
        "motion": roster.motions,
        "person": {person: roster.people == person for person in sorted(set(roster.people.tolist()))},
        "expression": roster.expressions,
    }
    note = "The share of takes that each camera answered right."
    note += " Retention is the fixed camera's over the helmet's." * (len(outcomes) > 1)
    tables = [
        Table(
            f"by-{by}",
            f"Accuracy by {by}",
            note,
            by.capitalize(),
            {name: cells(at) for name, at in groups.items()},
        )
        for by, groups in groupings.items()
    ]
    for camera, outcome in outcomes.items():
        tables += expression_by_motion(outcome, f"expression-by-motion-{camera}", f"{camera} camera")
    matrices = {camera: outcome.confusion() for camera, outcome in outcomes.items()}
    return [
        *tables,
        Confusions("confusions", "Confusion matrices", "Each camera's answers.", roster.classes, matrices),
    ]


def _replay_take(
    settings: Settings, model_key: str | None, calibrated: bool, work: Work, take: Take
) -> _Replayed:
    resting = take.neutral if calibrated else None
    files: dict[str | None, Arrays] = {}
    columns, faults = {}, []
    for camera, clip in take.clips.items():
        name = clip_key(clip)
        if name not in files:
            key = key_of(model_key, name, content_of(resting) if resting else [])
            with work.cache.lock(name):
                unread: list[str] = []
                stored = work.cache.load(key)
                files[name] = stored or _replay(_pipeline(settings, resting, work), clip, unread)
                work.cache.save(None if stored or unread else key, files[name])
                faults += [f"{take.name}: {fault}" for fault in unread]
        columns[camera] = columns_for(files[name], clip.camera) or TimelineWriter().columns()
    timelines = {camera: Timeline.of(found) for camera, found in columns.items()}
    probabilities = {}
    for camera, frames in expressive_frames(take, timelines).items():
        given = columns[camera]["probabilities"][frames] if len(frames) else np.zeros((0, 1))
        if len(answered := given[~np.isnan(given[:, 0])]):
            probabilities[camera] = answered.mean(0)
    faults = faults or label_faults(take, timelines)
    return _Replayed({camera: own.of_take(take) for camera, own in timelines.items()}, probabilities, faults)


def _pipeline(settings: Settings, resting: Path | None, work: Work) -> Pipeline:
    if not resting:
        return Pipeline(settings)
    with scratch_folder(work.cache.folder) as folder:  # a saved calibration is not checked for a smile
        Calibration(resting_crops(resting, work)).save(saved := folder / "resting.npz")
        return Pipeline(settings, neutral=saved)


def _replay(pipeline: Pipeline, clip: Clip, faults: list[str]) -> Arrays:
    timelines: dict[str, TimelineWriter] = defaultdict(TimelineWriter)
    probabilities: dict[str, list[list[float | None]]] = defaultdict(list)
    for message in read_clip(clip, faults):
        rows = pipeline.step(message)
        if isinstance(message, Frame) and pipeline.scene:
            timelines[message.stamp.camera].add(message.stamp.time, next(iter(pipeline.scene.faces), None))
            probabilities[message.stamp.camera].append(
                [rows[0][name] for name in pipeline.stages.model.classes]
            )
    found: Arrays = {}
    for camera, timeline in timelines.items():
        found |= tagged_with(
            timeline.columns() | {"probabilities": np.array(probabilities[camera], float)}, camera
        )
    return found
