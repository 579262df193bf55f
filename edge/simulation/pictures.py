"""Picks a person's resting and apex pictures by landmarks alone, so that no classifier picks its own test."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from edge.capture.files import find_inputs, open_input
from edge.capture.images import pixels_of
from edge.errors import EdgeError
from edge.face.points import INNER_LIPS, LEFT_BROW, LEFT_EYE, OUTER_LIPS, RIGHT_BROW, RIGHT_EYE
from edge.messages import Array, Face, Frame, Stamp
from edge.model.calibration import SUFFIX
from edge.settings import MOTIONS, Settings
from edge.simulation.head import frontal_shape
from edge.simulation.skin import Portrait
from edge.simulation.source import LabelledSource
from edge.tracking.stage import TrackingStage

MAX_TURN = 20  # degrees from frontal
_LOOK_EVERY = 0.2  # seconds of video
_EXPRESSIVE = [*LEFT_BROW, *RIGHT_BROW, *LEFT_EYE[::2], *RIGHT_EYE[::2], *OUTER_LIPS[::2]]
_BLINK = 0.65  # of the person's usual eye opening
_MM_PER_DEGREE = 0.08  # how much expression a degree of turn is worth
# Landmarks squeeze a mouth that the picture cuts off, so lips near its edge count as cut.
_MOUTH_CLEARANCE, _CUT_MOUTH = 0.07, 4.0  # face heights, and millimetres of expression
_LARGEST_FACE = 400  # pixels; more would only alias in the texture


@dataclass(frozen=True)
class _Clip:
    path: Path
    start: float | None = None
    end: float | None = None

    def frames(self) -> Iterator[Frame]:
        for found in find_inputs([self.path]):
            stream, due = open_input(found), self.start or 0.0
            camera = stream.frontal_camera
            for frame in stream:
                if not isinstance(frame, Frame) or frame.stamp.camera != camera:
                    continue
                if not frame.stamp.still and frame.stamp.time > (self.end or math.inf):
                    break
                if frame.stamp.still or due <= frame.stamp.time:
                    due = frame.stamp.time + _LOOK_EVERY
                    yield replace(frame, stamp=replace(frame.stamp, still=True))


@dataclass(frozen=True, eq=False)
class _Candidate:
    """Holds no pixels, however long the videos. `flaw` counts against it, in millimetres of expression."""

    clip: _Clip
    index: int
    points: Array
    shape: Array
    flaw: float

    def gap(self, upper: int, lower: int) -> float:
        return float(self.shape[lower, 1] - self.shape[upper, 1])

    @property
    def eye_opening(self) -> float:
        return max(self.gap(eye[4], eye[12]) for eye in (LEFT_EYE, RIGHT_EYE))

    def portrait(self) -> Portrait:
        pixels = pixels_of(next(islice(self.clip.frames(), self.index, None)))
        assert pixels is not None, "it was decoded once already"
        return _around_head(pixels, self.points)


def find_portrait(pixels: Array, models: str | Path | None = None) -> Portrait:
    """The largest face of one BGR picture."""
    frame = Frame(Stamp("", "main", 0, 0.0, still=True), pixels=pixels)
    face = _largest(TrackingStage(Settings(models=models, faces=1)), frame)[0]
    if face is None:
        raise EdgeError("The picture shows no clear face.")
    return _around_head(pixels, face.landmarks)


def choose_portraits(
    labels: Sequence[LabelledSource], expressions: Sequence[str], models: str | Path | None = None
) -> tuple[Portrait, dict[str, list[Portrait]]]:
    """One person's resting picture, and the apexes of each of `expressions` that has a frontal picture.

    Each clip gives one apex. The best come first, and there are no more than there are motions.
    """
    tracking = TrackingStage(Settings(models=models, faces=1))

    def candidates(expression: str) -> list[_Candidate]:
        clips = [_Clip(x.path, x.start, x.end) for x in labels if x.expression == expression]
        if expression == "neutral":
            # A saved calibration is grey and small, so it cannot be rendered.
            clips += [_Clip(x.neutral) for x in labels if x.neutral and x.neutral.suffix.lower() != SUFFIX]
        return [one for clip in dict.fromkeys(clips) for one in _frontal(clip, tracking)]

    resting = candidates("neutral")
    if not resting:
        raise EdgeError(f"No neutral picture shows a clear face within {MAX_TURN}° of frontal.")
    open_eyes = _BLINK * float(np.median([one.eye_opening for one in resting]))
    resting = _calmest_first([one for one in resting if one.eye_opening >= open_eyes] or resting)
    apexes = {}
    for expression in expressions:
        if expression == "neutral":
            # Another picture where there is one: a real face never holds perfectly still either.
            apexes[expression] = _best_of_each_clip(resting[1:] or resting)
        elif found := candidates(expression):
            awake = [one for one in found if one.eye_opening >= open_eyes] or found
            apexes[expression] = _best_of_each_clip(_strongest_first(awake, resting))
    return resting[0].portrait(), apexes


def _best_of_each_clip(ranked: list[_Candidate]) -> list[Portrait]:
    best: dict[_Clip, _Candidate] = {}
    for one in ranked:
        best.setdefault(one.clip, one)
    return [one.portrait() for one in islice(best.values(), len(MOTIONS))]


def _largest(tracking: TrackingStage, frame: Frame) -> tuple[Face | None, tuple[int, int]]:
    scene = tracking.step(frame)
    return next((face for face in scene.faces if face.status == "ok"), None), scene.size


def _frontal(clip: _Clip, tracking: TrackingStage) -> Iterator[_Candidate]:
    for index, frame in enumerate(clip.frames()):
        face, size = _largest(tracking, frame)
        if face and (turn := math.hypot(*face.pose[:2])) <= MAX_TURN:
            lips = face.landmarks[list(OUTER_LIPS), :2]
            clearance = float(np.minimum(lips, size - lips).min()) / face.box[3]
            flaw = _MM_PER_DEGREE * turn + _CUT_MOUTH * max(1 - clearance / _MOUTH_CLEARANCE, 0)
            yield _Candidate(clip, index, face.landmarks, frontal_shape(face.landmarks), flaw)


def _features(candidates: list[_Candidate]) -> Array:
    """Scaled so that a distance between two faces is a root mean square in millimetres."""
    scale = math.sqrt(len(_EXPRESSIVE))
    return np.stack([one.shape[_EXPRESSIVE, :2].ravel() / scale for one in candidates])


def _calmest_first(candidates: list[_Candidate]) -> list[_Candidate]:
    """Nearest to the person's usual face, with the lips closed."""
    features = _features(candidates)
    unusual = np.linalg.norm(features - np.median(features, axis=0), axis=1)
    costs = [0.3 * one.gap(INNER_LIPS[5], INNER_LIPS[15]) + one.flaw for one in candidates]
    return [candidates[index] for index in np.argsort(unusual + costs)]


def _strongest_first(candidates: list[_Candidate], resting: list[_Candidate]) -> list[_Candidate]:
    """Furthest along the way that these pictures differ from rest on average, in which speech cancels out."""
    change = _features(candidates) - _features(resting).mean(0)
    typical = change.mean(0) / (np.linalg.norm(change.mean(0)) + 1e-9)
    along = change @ typical
    aside = np.linalg.norm(change - np.outer(along, typical), axis=1)
    flaws = np.array([one.flaw for one in candidates])
    return [candidates[index] for index in np.argsort(0.5 * aside + flaws - along, kind="stable")]


def _around_head(pixels: Array, points: Array) -> Portrait:
    size = float(np.ptp(points[:, :2], axis=0).max())
    left, top = np.maximum(points[:, :2].min(0) - size / 2, 0).astype(int)
    right, bottom = (points[:, :2].max(0) + size / 2).astype(int)
    shrink = min(_LARGEST_FACE / size, 1.0)
    head = cv2.resize(
        pixels[top:bottom, left:right], None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA
    )
    return Portrait(head, (points - (left, top, 0) + 0.5) * shrink - 0.5)
