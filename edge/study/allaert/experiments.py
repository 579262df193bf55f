"""The experiments of Allaert et al. 2018, section 6: measure every take, then cross-validate every pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from edge.errors import EdgeError, UsageError, unknown
from edge.features import FEATURES
from edge.messages import Array
from edge.registration import REGISTRATIONS
from edge.settings import EXPRESSIONS
from edge.study.allaert.measures import UNREGISTERED, MeasureRequest, Measures, measure
from edge.study.allaert.svm import cross_validate
from edge.study.cache import Cache, key_of
from edge.study.datasets.dataset import FIXED, HELMET, Take
from edge.study.datasets.unseen import left_out_note, training_people, uses_net
from edge.study.folds import KINDS, groups_for
from edge.study.outcomes import Outcome, Roster
from edge.study.work import Work

PAPER_REGISTRATIONS = "none,eyes,shape,3dmm,mesh"
PAPER_FEATURES = "lbp,lbp-top,hoof"
MAX_TAKES = 5000  # an SVM's time and memory grow with the square


class Source(NamedTuple):
    """One camera's faces under one registration."""

    camera: str
    registration: str


class Condition(NamedTuple):
    features: str
    trained: Source
    tested: Source


@dataclass(frozen=True)
class Study:
    """`camera` is the one whose registration is in question: the fixed one, or the only one."""

    roster: Roster
    registrations: tuple[str, ...]
    features: tuple[str, ...]
    folds: str
    measures: list[Measures]
    outcomes: dict[Condition, Outcome]
    notes: list[str]

    @property
    def camera(self) -> str:
        return self.roster.cameras[-1]

    @property
    def twin(self) -> bool:
        return len(self.roster.cameras) == 2

    def own(self, features: str, camera: str, registration: str) -> Outcome:
        """Trained and tested on the same kind of picture."""
        source = Source(camera, registration)
        return self.outcomes[Condition(features, source, source)]

    def across(self, features: str, helmet: str, fixed: str) -> Outcome:
        """Trained on the helmet view under one registration, and tested on the fixed view under another."""
        return self.outcomes[Condition(features, Source(HELMET, helmet), Source(FIXED, fixed))]


def run_study(
    takes: Sequence[Take],
    registrations: str | None,
    features: str | None,
    folds: str,
    work: Work,
    classes: Sequence[str] = EXPRESSIONS,
) -> Study:
    roster = Roster(takes, classes)
    _check(roster, folds)
    methods = tuple(dict.fromkeys((UNREGISTERED, *_names(registrations or PAPER_REGISTRATIONS))))
    for name in methods:
        REGISTRATIONS[name]
    compared, notes = _usable_features(takes, features)
    seen = training_people(takes) if any(map(uses_net, compared)) else set()
    notes += left_out_note("`net`", seen, takes)
    groups = groups_for(folds, roster.people, roster.labels)
    unseen = ~np.isin(roster.people, list(seen))
    if all(map(uses_net, compared)) and len(set(groups[unseen])) < 2:
        raise EdgeError(f"Too few people are left for folds. {notes[-1]}")

    pictured = _pictured(roster)
    requests = []
    for index, take in enumerate(takes):
        wanted = [joined for joined in compared if not (uses_net(joined) and take.subject in seen)]
        singles = tuple(dict.fromkeys(name for joined in wanted for name in joined.split("+")))
        requests.append(MeasureRequest(take, methods, singles, index in pictured))
    measures = work.map(partial(measure, work), requests, "Measuring takes")
    if not any(timeline.usable.any() for found in measures for timeline in found.timelines.values()):
        faults = dict.fromkeys(fault for found in measures for fault in found.faults)
        raise EdgeError("\n  ".join(["No take has a usable face.", *faults]))

    plans, jobs = [], []
    for joined in compared:
        counted = unseen & (len(set(groups[unseen])) > 1) if uses_net(joined) else np.ones_like(unseen)
        for sources in _sources(roster, methods):
            sets = [[_matrix(measures, name, at)[counted] for name in joined.split("+")] for at in sources]
            plans.append((joined, sources, counted))
            jobs.append((sets, roster.labels[counted], groups[counted]))
    outcomes = {}
    results = work.map(partial(_validate, work.cache, len(classes)), jobs, "Cross-validating classifiers")
    for (joined, sources, counted), result in zip(plans, results, strict=True):
        for source, given in zip(sources, result, strict=True):
            scores = np.full((len(takes), given.shape[1]), np.nan)
            scores[counted] = given
            outcome = Outcome(roster, scores, counted & roster.filmed_by(source.camera))
            outcomes[Condition(joined, sources[0], source)] = outcome
    return Study(roster, methods, compared, folds, measures, outcomes, notes)


def _names(listed: str) -> list[str]:
    return list(dict.fromkeys("".join(listed.split()).strip(",").split(",")))


def _check(roster: Roster, folds: str) -> None:
    if folds not in KINDS:
        raise UsageError(unknown("kind of folds", folds, KINDS))
    if len(roster.cameras) > 1 and roster.cameras != [HELMET, FIXED]:
        raise EdgeError(f"A study has one camera, or {HELMET} and {FIXED}, not {', '.join(roster.cameras)}.")
    if len(roster.takes) > MAX_TAKES:
        raise EdgeError(
            f"A study has at most {MAX_TAKES} takes, not {len(roster.takes)}. --model has no limit."
        )
    if len(set(roster.labels)) < 2:
        raise EdgeError("A study needs at least two expressions. To score a ready model, give --model.")
    if folds == "person" and len(set(roster.people)) < 2:
        raise EdgeError("Folds by person need at least two people. Give --model default, or --folds paper.")


def _usable_features(takes: Sequence[Take], asked: str | None) -> tuple[tuple[str, ...], list[str]]:
    """Single pictures have no movement, so the default leaves dynamic features out for them."""
    names = _names(asked or PAPER_FEATURES)
    dynamic = [joined for joined in names if [name for name in joined.split("+") if FEATURES[name]().dynamic]]
    picture = next((clip.path for take in takes for clip in take.clips.values() if clip.lone_image), None)
    if not (picture and dynamic):
        return tuple(names), []
    reason = f"{' and '.join(dynamic)} cannot be used: {picture.name} is a single picture, with no movement."
    if asked:
        raise UsageError(reason)
    return tuple(name for name in names if name not in dynamic), [reason]


def _pictured(roster: Roster) -> set[int]:
    """A take for each motion, of one person smiling as far as the data allows."""
    order = sorted(
        range(len(roster.takes)),
        key=lambda at: (
            -len(roster.takes[at].clips),
            roster.takes[at].expression != "happiness",
            roster.people[at],
        ),
    )
    return set({roster.takes[at].motion: at for at in reversed(order)}.values())


def _sources(roster: Roster, registrations: tuple[str, ...]) -> list[list[Source]]:
    """For each classifier: what it is trained and tested on, and then what else it is tested on."""
    lists = [[Source(roster.cameras[-1], name)] for name in registrations]
    for name in registrations if len(roster.cameras) == 2 else ():
        tested = registrations if name == UNREGISTERED else [name]
        lists.append([Source(HELMET, name), *(Source(FIXED, other) for other in tested)])
    return lists


def _matrix(measures: Sequence[Measures], feature: str, source: Source) -> Array:
    vectors = [found.vectors.get((source.registration, feature, source.camera)) for found in measures]
    shapes = {v.shape for found in measures for (_, name, _), v in found.vectors.items() if name == feature}
    (shape, *others) = shapes or {(1,)}
    if (
        others
        or len(shape) != 1
        or not all(vector is None or np.isfinite(vector).all() for vector in vectors)
    ):
        raise EdgeError(f"The feature {feature!r} must give finite vectors of one length. It gave {shapes}.")
    return np.array([np.full(shape, np.nan) if vector is None else vector for vector in vectors], np.float32)


def _validate(cache: Cache, classes: int, job: tuple[list[list[Array]], Array, Array]) -> Array:
    sets, labels, groups = job
    blocks = (block for blocks in sets for block in blocks)
    key = key_of("svm", len(sets), *blocks, labels, groups, classes)
    return cache.recall(key, lambda: {"scores": cross_validate(sets, labels, groups, classes)})["scores"]
