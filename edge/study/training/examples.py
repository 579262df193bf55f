"""A take's training examples: the vectors that the live stages would give while its expression is held."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from edge.features.stage import FeatureExtractor
from edge.messages import Array
from edge.model.classifier import Recipe
from edge.resting import resting_features
from edge.study.cache import Arrays, key_of
from edge.study.datasets.dataset import Take
from edge.study.fingerprint import recipe_fingerprint
from edge.study.timeline import FRAMES_PER_TAKE, expressive_frames, spread
from edge.study.tracked import TrackedClip, faults_in, resting_crops, track_take
from edge.study.work import Work


@dataclass(frozen=True)
class Examples:
    """By camera: `vectors` (frames, size), and for a neutral take the features of that `rest`ing face."""

    vectors: dict[str, Array]
    rest: dict[str, Array]
    sizes: tuple[int, ...]
    faults: list[str]


def examples_of(recipe: Recipe, work: Work, take: Take) -> Examples:
    tracks = track_take(take, work)
    held = expressive_frames(take, {camera: track.timeline for camera, track in tracks.items()})
    vectors, rest = {}, {}
    sizes: tuple[int, ...] = ()
    for camera, track in tracks.items():
        span, resting = track.timeline.span(take), take.at_rest
        key = key_of("examples", track.digest, span, held[camera], resting, recipe_fingerprint(recipe))
        found = work.cache.recall(key, partial(_describe, recipe, track, span, held[camera], resting))
        if found:
            vectors[camera], sizes = found["vectors"], tuple(found["sizes"].tolist())
        if "rest" in found:
            rest[camera] = found["rest"]
    return Examples(vectors, rest, sizes, faults_in(take, tracks))


def rest_in(recipe: Recipe, work: Work, path: Path) -> Array:
    """The features of the resting face in a file, as `--neutral` would make them."""
    return resting_features(recipe, resting_crops(path, work))


def _describe(recipe: Recipe, track: TrackedClip, span: Array, held: Array, resting: bool) -> Arrays:
    if not len(held):
        return {}
    timeline = track.timeline
    wanted = set(spread(held, FRAMES_PER_TAKE).tolist())
    last_useful = timeline.times[held[-1]] + recipe.window
    described: dict[int, list[Array]] = {}
    if recipe.window:
        full = held[timeline.times[held] >= timeline.times[span[0]] + recipe.window + 0.1]
        # Where the window fills too late, the first full ones still hold the expression's onset.
        late = span[(timeline.times[span] >= timeline.times[span[0]] + recipe.window) & timeline.usable[span]]
        wanted = set((spread(full, FRAMES_PER_TAKE) if len(full) else late[:FRAMES_PER_TAKE]).tolist())
    frames = span[timeline.times[span] <= last_useful]
    for frame, new, view, crop, time in track.registered(recipe.registration, frames):
        if new:
            describers = [FeatureExtractor(name, recipe.window) for name in recipe.features.split("+")]
        if recipe.window or frame in wanted:
            parts = [describer.describe(view, crop, time) for describer in describers]
            filled = [part for part in parts if part is not None]
            if frame in wanted and len(filled) == len(parts):
                described[frame] = filled
    if not described:
        return {}
    found = {
        "vectors": np.array([np.concatenate(parts) for parts in described.values()]),
        "sizes": np.array([len(part) for part in next(iter(described.values()))]),
    }
    if resting:
        found["rest"] = resting_features(
            recipe, [track.crop(frame) for frame in spread(held, FRAMES_PER_TAKE)]
        )
    return found
