"""Resting faces: found in a user's files, and described as the stages would describe them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from edge.errors import EdgeError
from edge.face.likeness import SAME_PERSON, mean_signature
from edge.messages import Array, Crop, Frame, Rest
from edge.model import actions
from edge.model.calibration import SUFFIX, Calibration, CropSample
from edge.model.classifier import Recipe
from edge.registration import REGISTRATIONS
from edge.settings import Settings

_RESTING_RATE = 30


def resting_features(recipe: Recipe, crops: Sequence[Crop]) -> Array:
    """The mean features of a resting face. A dynamic feature sees each crop held still."""
    from edge.features.stage import FeatureExtractor

    vectors = []
    for crop in crops:
        view = REGISTRATIONS[recipe.registration]().register(crop, 0.0)
        extractor, step = FeatureExtractor(recipe.features, recipe.window, recipe.networks), 0
        while (vector := extractor.describe(view, crop, step / _RESTING_RATE)) is None:
            step += 1
            if step / _RESTING_RATE > recipe.window + 2:
                raise EdgeError(f"The features {recipe.features} give nothing for a resting face.")
        vectors.append(vector)
    mean: Array = np.mean(vectors, axis=0)
    return mean


def describe_rest(recipe: Recipe, crops: Sequence[Crop]) -> Rest:
    return Rest(resting_features(recipe, crops), _resting_actions(crops), _signature(crops))


def _resting_actions(crops: Sequence[Crop]) -> Array:
    """The median leaves out a blink."""
    recipe = Recipe(actions.REGISTRATION, actions.FEATURES, ())
    vectors = np.array([resting_features(recipe, [crop]) for crop in crops])
    median: Array = np.median(actions.load_action_head().read(vectors), axis=0)
    return median


def face_encoder() -> Callable[[Crop], Array]:
    """What gives a face its signature, here and in tracking."""
    from edge.identity.matching import FaceEncoder

    return FaceEncoder(REGISTRATIONS[actions.REGISTRATION]).signature


def _signature(crops: Sequence[Crop]) -> Array:
    return mean_signature(list(map(face_encoder(), crops)))


def read_calibration(
    path: Path,
    settings: Settings,
    allow_smile: bool = False,
    start: float | None = None,
    end: float | None = None,
) -> Calibration:
    """One person's resting face."""
    calibration, *others = read_calibrations(path, settings, allow_smile, start, end)
    if others:
        raise EdgeError(
            f"{path} shows {len(others) + 1} people, and a calibration is of one. Name that person's file."
        )
    return calibration


def read_calibrations(
    path: Path,
    settings: Settings,
    allow_smile: bool = False,
    start: float | None = None,
    end: float | None = None,
) -> list[Calibration]:
    """A resting face for each person in a saved calibration, image, video, recording or folder of them."""
    if path.suffix.lower() == SUFFIX or (path.is_file() and is_zipfile(path)):
        return [Calibration.load(path)]
    if saved := sorted(path.glob(f"[!.]*{SUFFIX}", case_sensitive=False)):
        return [Calibration.load(file) for file in saved]
    people: list[tuple[list[Array], CropSample]] = []
    for source, crops in _main_faces(path, settings, start, end):
        signature = _signature(crops)
        if not allow_smile and actions.is_smiling(_resting_actions(crops)):
            raise EdgeError(
                f"The face in {source} is smiling, so it cannot serve as a resting face. If that is how it "
                "rests, save it with `edge calibrate --allow-smile`."
            )
        likeness = [float(mean_signature(signatures) @ signature) for signatures, _ in people]
        if max(likeness, default=0) < SAME_PERSON:
            people.append(([], CropSample()))
            likeness.append(1)
        signatures, sample = people[np.argmax(likeness)]
        signatures.append(signature)
        sample.extend(crops)
    if not people:
        raise EdgeError(f"No clearly visible face in {path}, so it cannot serve as a resting face.")
    return [Calibration(tuple(sample.crops)) for _, sample in people]


def _main_faces(
    path: Path, settings: Settings, start: float | None, end: float | None
) -> Iterator[tuple[str, list[Crop]]]:
    """For each input, some crops of the person who is most often the largest face in the region."""
    from edge.capture.files import find_inputs, open_input
    from edge.tracking.stage import TrackingStage

    tracking = TrackingStage(replace(settings, faces=1, neutral=None), encode=face_encoder())
    for found in find_inputs([path], None, start, end):
        tracking.reset()
        stream, people = open_input(found), defaultdict[int, CropSample](CropSample)
        for frame in stream:
            if isinstance(frame, Frame) and frame.stamp.camera == stream.frontal_camera:
                for face in tracking.step(frame).faces:
                    if face.status == "ok" and face.crop:
                        people[face.id].extend([face.crop])
        if people:
            yield found.source, max(people.values(), key=lambda sample: sample.seen).crops
