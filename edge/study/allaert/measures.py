"""Everything that the study needs of one take, measured in one job and cached for each method."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from edge.features import FEATURES, Feature
from edge.features.recent import face_mask
from edge.messages import Array
from edge.registration import REGISTRATIONS
from edge.study.allaert.flow_score import score_flow
from edge.study.allaert.similarity import ssim
from edge.study.cache import Arrays, key_of
from edge.study.datasets.dataset import FIXED, HELMET, Take
from edge.study.fingerprint import method_fingerprint
from edge.study.timeline import Timeline, paired_frames, spread
from edge.study.tracked import TrackedClip, faults_in, held_frames, track_take
from edge.study.work import Work

UNREGISTERED = "none"
_COMPARED_MOMENTS = 6
_IMAGES = ""  # among the features' names, the views that are kept for SSIM and for the picture grid


@dataclass(frozen=True)
class MeasureRequest:
    """`registrations` starts with "none". `features` are single ones, not joined."""

    take: Take
    registrations: tuple[str, ...]
    features: tuple[str, ...]
    pictured: bool


@dataclass
class Measures:
    """`vectors` is by registration, feature and camera, and lacks those for which no face was found.

    `similarity` has each registration's SSIM to the unregistered helmet view, and to the registered one.
    """

    timelines: dict[str, Timeline]
    faults: list[str]
    vectors: dict[tuple[str, str, str], Array] = field(default_factory=dict)
    similarity: dict[str, Array] = field(default_factory=dict)
    pictures: dict[tuple[str, str], Array] = field(default_factory=dict)
    flow_errors: dict[str, float] = field(default_factory=dict)


def measure(work: Work, request: MeasureRequest) -> Measures:
    take = request.take
    tracks = track_take(take, work)
    held = held_frames(take, tracks)
    timelines = {camera: track.timeline.of_take(take) for camera, track in tracks.items()}
    measures = Measures(timelines, faults_in(take, tracks))
    compared: dict[str, list[int]] = {camera: [] for camera in tracks}
    if HELMET in tracks and FIXED in tracks:
        pairs = spread(
            paired_frames(take, tracks[HELMET].timeline, tracks[FIXED].timeline), _COMPARED_MOMENTS
        )
        compared[HELMET], compared[FIXED] = pairs.T.tolist()
        if "residual-flow" in request.features and not take.at_rest:
            measures.flow_errors = _flow_errors(take, tracks, work)

    images: dict[tuple[str, str], Array] = {}
    # A feature that works from the crop alone gives the same with every registration.
    shared = [name for name in request.features if not getattr(FEATURES[name], "reads_view", True)]
    for registration in request.registrations:
        names = [name for name in request.features if registration == UNREGISTERED or name not in shared]
        for camera, track in tracks.items():
            middle = held[camera][len(held[camera]) // 2 :][:1]
            frames = _Frames(track.timeline.span(take), held[camera], compared[camera] + middle)
            found = _recall(track, frames, registration, names, work)
            kept = found.pop(_IMAGES)
            images[registration, camera] = kept[: len(compared[camera])]
            for name, vector in found.items():
                under = request.registrations if name in shared else [registration]
                measures.vectors |= {(method, name, camera): vector for method in under if vector.size}
            if request.pictured and middle:
                measures.pictures[registration, camera] = kept[-1]
        if compared.get(FIXED):
            views = images[registration, FIXED], images[UNREGISTERED, HELMET], images[registration, HELMET]
            key = key_of("ssim", *views)
            measures.similarity[registration] = work.cache.recall(key, partial(_similarity, *views))["ssim"]
    return measures


@dataclass(frozen=True)
class _Frames:
    """Dynamic features pool the `span`, static ones the `held` frames. The views of `kept` are stored."""

    span: Array
    held: list[int]
    kept: list[int]


def _recall(
    track: TrackedClip, frames: _Frames, registration: str, features: list[str], work: Work
) -> Arrays:
    """What the cache lacks is made in one pass over the take."""
    base = key_of("measures", track.digest, frames.span, method_fingerprint(REGISTRATIONS, registration))
    keys = {name: key_of(base, frames.held, method_fingerprint(FEATURES, name)) for name in features}
    keys[_IMAGES] = key_of(base, frames.kept)
    found = {name: stored["value"] for name, key in keys.items() if (stored := work.cache.load(key))}
    if missing := [name for name in keys if name not in found]:
        made = _describe(track, frames, registration, [name for name in missing if name != _IMAGES])
        for name in missing:
            found[name] = made[name]
            work.cache.save(keys[name], {"value": made[name]})
    return found


def _describe(track: TrackedClip, frames: _Frames, registration: str, names: list[str]) -> Arrays:
    totals: Arrays = {}
    counts = dict.fromkeys(names, 0)
    features: dict[str, Feature] = {}
    images = {}
    for frame, new, view, crop, time in track.registered(registration, frames.span):
        if new:
            features = {name: FEATURES[name]() for name in names}
        if frame in frames.kept:
            images[frame] = view.image
        for name, feature in features.items():
            vector = feature.describe(view, crop, time) if feature.dynamic or frame in frames.held else None
            if vector is not None and track.timeline.usable[frame]:
                vector = vector if feature.dynamic else feature.finish(vector)
                totals[name] = totals.get(name, 0.0) + np.asarray(vector, np.float64)
                counts[name] += 1
    made = dict.fromkeys(names, np.zeros(0, np.float32)) | {
        _IMAGES: np.array([images[at] for at in frames.kept])
    }
    for name, total in totals.items():
        mean = (total / counts[name]).astype(np.float32)
        made[name] = np.asarray(features[name].finish(mean) if features[name].dynamic else mean, np.float32)
    return made


def _similarity(fixed: Array, *helmets: Array) -> Arrays:
    values = [[ssim(*pair, face_mask()) for pair in zip(fixed, helmet, strict=True)] for helmet in helmets]
    return {"ssim": np.mean(values, axis=1)}


def _flow_errors(take: Take, tracks: dict[str, TrackedClip], work: Work) -> dict[str, float]:
    def score() -> Arrays:
        helmet, fixed = (
            [(float(track.timeline.times[at]), track.crop(at)) for at in track.with_face(span)]
            for track, span in zip(both, spans, strict=True)
        )
        return {name: np.array(error) for name, error in score_flow(helmet, fixed).items()}

    both = tracks[HELMET], tracks[FIXED]
    spans = [track.timeline.span(take) for track in both]
    key = key_of("flow", *(track.digest for track in both), *spans)
    return {name: float(error) for name, error in work.cache.recall(key, score).items()}
