"""Resting faces: found in a user's files, and described as the stages would describe them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from edge.errors import EdgeError
from edge.face.likeness import SAME_PERSON, mean_signature, share_kept
from edge.face.pose import angles
from edge.face.shape import fit_face
from edge.messages import Array, Crop, Frame, Rest
from edge.model import actions
from edge.model.calibration import SUFFIX, Calibration, CropSample
from edge.model.classifier import Recipe
from edge.registration import REGISTRATIONS
from edge.settings import Settings

_RESTING_RATE = 30


def _held_still(recipe: Recipe, crop: Crop) -> Array:
    """A dynamic feature sees the crop again and again, until its window is full."""
    from edge.features.stage import FeatureExtractor

    view = REGISTRATIONS[recipe.registration]().register(crop, 0.0)
    extractor, step = FeatureExtractor(recipe.features, recipe.window, recipe.networks), 0
    while (vector := extractor.describe(view, crop, step / _RESTING_RATE)) is None:
        step += 1
        if step / _RESTING_RATE > recipe.window + 2:
            raise EdgeError(f"The features {recipe.features} give nothing for a resting face.")
    return vector


def resting_features(recipe: Recipe, crops: Sequence[Crop]) -> Array:
    mean: Array = np.mean([_held_still(recipe, crop) for crop in crops], axis=0)
    return mean


def describe_rest(recipe: Recipe, crops: Sequence[Crop]) -> Rest:
    return Rest(resting_features(recipe, crops), _resting_actions(crops), _signature(crops))


def describe_enrolled(recipe: Recipe, crops: Sequence[Crop]) -> Rest | None:
    """A gallery's pictures as a resting face. A smiling one still names its person, but would hide smiles."""
    rest = describe_rest(recipe, crops)
    return None if actions.is_smiling(rest.actions) else rest


def _resting_actions(crops: Sequence[Crop]) -> Array:
    recipe = Recipe(actions.REGISTRATION, actions.FEATURES, ())
    outputs = actions.load_action_head().read(np.array([_held_still(recipe, crop) for crop in crops]))
    median: Array = np.median(outputs, axis=0)  # which leaves out a blink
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
    calibration, *others = read_calibrations(path, settings, allow_smile, start, end, meant_as_one=True)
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
    meant_as_one: bool = False,
) -> list[Calibration]:
    """A resting face for each person in a saved calibration, image, video, recording or folder of them.

    Someone's saved calibration wins over their pictures. If all are `meant_as_one` person, a turned face need
    be less alike to count as the same.
    """
    if path.suffix.lower() == SUFFIX or (path.is_file() and is_zipfile(path)):
        return [Calibration.load(path)]
    saved = [Calibration.load(file) for file in sorted(path.glob(f"[!.]*{SUFFIX}", case_sensitive=False))]
    known = [_signature(calibration.crops) for calibration in saved]
    people: list[_Person] = []
    for source, crops in _main_faces(path, settings, start, end, may_be_empty=bool(saved)):
        signature = _signature(crops)
        if any(signature @ other >= SAME_PERSON for other in known):
            continue
        if not allow_smile and actions.is_smiling(_resting_actions(crops)):
            raise EdgeError(
                f"The face in {source} is smiling, so it cannot serve as a resting face. If that is how it "
                "rests, save it with `edge calibrate --allow-smile`."
            )
        kept = share_kept(angles(fit_face(crops[0].points).rotation)) if meant_as_one else 1
        nearest = max(people, key=lambda person: person.likeness(signature), default=None)
        if not nearest or nearest.likeness(signature) < SAME_PERSON * min(kept, nearest.kept):
            people.append(nearest := _Person(kept))
        nearest.signatures.append(signature)
        nearest.sample.extend(crops)
    if not people and not saved:
        raise EdgeError(f"No clearly visible face in {path}, so it cannot serve as a resting face.")
    return saved + [Calibration(tuple(person.sample.crops)) for person in people]


@dataclass
class _Person:
    """`kept` is the share of their likeness that their first picture keeps in its pose."""

    kept: float
    signatures: list[Array] = field(default_factory=list)
    sample: CropSample = field(default_factory=CropSample)

    def likeness(self, signature: Array) -> float:
        return float(mean_signature(self.signatures) @ signature)


def _main_faces(
    path: Path, settings: Settings, start: float | None, end: float | None, may_be_empty: bool
) -> Iterator[tuple[str, list[Crop]]]:
    """For each input, some crops of the person who is most often the largest face in the region."""
    from edge.capture.files import find_inputs, open_input
    from edge.tracking.stage import TrackingStage

    tracking = TrackingStage(replace(settings, faces=1, neutral=None), encode=face_encoder())
    for found in find_inputs([path], None, start, end):
        if may_be_empty and found.path.is_dir():
            return
        tracking.reset()
        stream, people = open_input(found), defaultdict[int, CropSample](CropSample)
        for frame in stream:
            if isinstance(frame, Frame) and frame.stamp.camera == stream.frontal_camera:
                for face in tracking.step(frame).faces:
                    if face.status == "ok" and face.crop:
                        people[face.id].extend([face.crop])
        if people:
            yield found.source, max(people.values(), key=lambda sample: sample.seen).crops
