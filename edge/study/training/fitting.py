"""A model from labelled takes, and its score on people that it has not seen."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from edge.errors import EdgeError, UsageError
from edge.features import FEATURES
from edge.messages import Array
from edge.model.classifier import Recipe, save_model
from edge.registration import REGISTRATIONS
from edge.settings import EXPRESSIONS
from edge.study.datasets.dataset import Take, flagged_note, flagged_takes
from edge.study.datasets.unseen import left_out_note, training_people, uses_net
from edge.study.training.examples import Examples, examples_of, rest_in
from edge.study.training.head import Samples, answers_for_unseen, fit_head
from edge.study.training.linear import RESTING_WEIGHT
from edge.study.training.results import Score, Trained
from edge.study.work import Work

DEFAULT_WINDOW = 0.5
MAX_WINDOW = 60


@dataclass(frozen=True)
class _Clip:
    """One camera of one take. `own_rest` says that its resting face came from the take itself."""

    take: Take
    vectors: Array
    own_rest: bool = False


def fit_model(
    takes: Sequence[Take],
    out: Path,
    registration: str,
    features: str,
    window: float | None,
    work: Work,
    own_classes: tuple[str, ...] | None = None,
) -> Trained:
    wanted = own_classes or EXPRESSIONS
    if lacking := [name for name in own_classes or () if all(take.expression != name for take in takes)]:
        raise UsageError(f"No take is labelled {', '.join(lacking)}. Label some, or shorten --classes.")
    recipe = _recipe(takes, registration, features, window)
    examples = work.map(partial(examples_of, recipe, work), takes, "Describing takes")
    if faults := [fault for found in examples for fault in found.faults]:
        raise EdgeError("\n  ".join(["Nothing was trained. Mend or leave out:", *dict.fromkeys(faults)]))
    sizes = max(found.sizes for found in examples)
    heads = {"plain": [_Clip(take, vectors) for take, _, vectors in _clips(takes, examples, sizes)]}
    classes = _classes(heads["plain"], wanted)
    if len(classes) < 2:
        cause = f" A window of {recipe.window:g} s must fit in a take: try a shorter --window." * bool(
            recipe.window
        )
        raise EdgeError(f"Training needs usable faces of two classes, and found {len(classes)}.{cause}")
    if own_classes and (lost := [name for name in own_classes if name not in classes]):
        raise EdgeError(f"Nothing was trained: no take of {', '.join(lost)} shows a usable face.")
    calibrated = _calibrated(takes, examples, sizes, _rests(takes, recipe, work))
    notes = _coverage_notes(heads["plain"], classes)
    notes += [flagged_note(len(flagged))] if (flagged := flagged_takes(takes)) else []
    if _classes(calibrated, wanted) == classes:
        heads["calibrated"] = calibrated
    else:
        notes.append("Not every class has a person with a resting face, so the model takes no --neutral.")

    seen = training_people(takes) if uses_net(features) else set()
    fitted, scores = zip(
        *work.map(partial(_fit, wanted, sizes, seen), list(heads.values()), "Fitting heads"), strict=True
    )
    recipe = replace(recipe, classes=classes, trained_on=tuple(sorted({take.subject for take in takes})))
    recipe = replace(
        recipe,
        own_classes=bool(own_classes),
        neutral_weight=RESTING_WEIGHT if "calibrated" in heads else None,
    )
    save_model(out, recipe, *fitted)
    return Trained(recipe, dict(zip(heads, scores, strict=True)), notes + left_out_note("`net`", seen, takes))


def _recipe(takes: Sequence[Take], registration: str, features: str, window: float | None) -> Recipe:
    if "," in registration + features:
        raise UsageError("A model has one registration and one set of features. Join features with +.")
    REGISTRATIONS[registration]
    if not [name for name in features.split("+") if FEATURES[name]().dynamic]:
        if window is not None:
            raise UsageError(f"--window pools dynamic features, and {features} has none.")
        return Recipe(registration, features, ())
    window = DEFAULT_WINDOW if window is None else window
    if not (math.isfinite(window) and 0 < window <= MAX_WINDOW):
        raise UsageError(f"--window must be more than 0 and at most {MAX_WINDOW} seconds, not {window}.")
    for clip in (clip for take in takes for clip in take.clips.values()):
        if clip.untimed or clip.lone_image:
            need = "give its frame rate with --fps" if clip.untimed else "it is a single picture"
            raise UsageError(f"{features} describes movement in time, and cannot use {clip.path}: {need}.")
    return Recipe(registration, features, (), window)


def _clips(
    takes: Sequence[Take], examples: Sequence[Examples], sizes: tuple[int, ...]
) -> list[tuple[Take, str, Array]]:
    nothing = np.zeros((0, sum(sizes)), np.float32)
    return [
        (take, camera, found.vectors.get(camera, nothing))
        for take, found in zip(takes, examples, strict=True)
        for camera in take.clips
    ]


def _classes(clips: Sequence[_Clip], wanted: tuple[str, ...]) -> tuple[str, ...]:
    present = {clip.take.expression for clip in clips if len(clip.vectors)}
    return tuple(name for name in wanted if name in present)


def _coverage_notes(clips: Sequence[_Clip], classes: tuple[str, ...]) -> list[str]:
    empty = [clip.take for clip in clips if not len(clip.vectors)]
    if not empty:
        return []
    lost = ", ".join(sorted({take.expression for take in empty} - set(classes)))
    note = (
        f"{len(empty)} of {len(clips)} clips gave no usable face and count as wrong, such as {empty[0].name}."
    )
    return [note + f" The model lacks {lost}." * bool(lost)]


def _rests(takes: Sequence[Take], recipe: Recipe, work: Work) -> dict[Path | None, Array]:
    paths = sorted({take.neutral for take in takes if take.neutral})
    return dict(
        zip(paths, work.map(partial(rest_in, recipe, work), paths, "Reading resting faces"), strict=True)
    )


def _calibrated(
    takes: Sequence[Take],
    examples: Sequence[Examples],
    sizes: tuple[int, ...],
    named: dict[Path | None, Array],
) -> list[_Clip]:
    """Each clip less its person's resting face: the one that its row names, or else another neutral take."""
    neutral: dict[str, list[tuple[Take, str, Array]]] = defaultdict(list)
    for take, found in zip(takes, examples, strict=True):
        neutral[take.subject] += [(take, camera, rest) for camera, rest in found.rest.items()]
    clips = []
    for take, camera, vectors in _clips(takes, examples, sizes):
        if take.neutral:
            rest, own = named[take.neutral], take.neutral == take.clips[camera].path
        elif neutral[take.subject]:
            source, _, rest = min(
                neutral[take.subject],
                key=lambda at: (at[0] is take, at[1] != camera, at[0].motion != "static"),
            )
            own = source is take
        else:
            continue
        clips.append(_Clip(take, vectors - np.float32(RESTING_WEIGHT) * rest, own))
    return clips


def _fit(
    classes: tuple[str, ...], sizes: tuple[int, ...], seen: set[str], clips: Sequence[_Clip]
) -> tuple[object, Score | None]:
    labels = np.array([classes.index(clip.take.expression) for clip in clips])
    people = np.array([clip.take.subject for clip in clips])
    owner = np.repeat(range(len(clips)), [len(clip.vectors) for clip in clips])
    samples = Samples(np.vstack([clip.vectors for clip in clips]), labels[owner], people[owner], owner, sizes)
    answers = answers_for_unseen(samples)
    given = np.array([answers.get(index, len(classes)) for index in range(len(clips))])
    counted = np.array([not clip.own_rest and clip.take.subject not in seen for clip in clips])
    score = Score.of(classes, labels[counted], given[counted], people[counted]) if answers else None
    return fit_head(samples), score
