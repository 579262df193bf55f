"""The one list of stages. `Stages` builds each for its own process; `Pipeline` chains them in one."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import is_zipfile

import numpy as np

from edge.errors import EdgeError, UsageError
from edge.face.likeness import SAME_PERSON, mean_signature
from edge.messages import Array, Calibrated, Crop, Event, Frame, Rest, Row, Scene, Stamp
from edge.model import actions
from edge.model.calibration import SUFFIX, Calibration, CropSample
from edge.model.classifier import Model, Recipe
from edge.registration import REGISTRATIONS, RegistrationStage
from edge.rows.columns import Layout
from edge.settings import Settings

if TYPE_CHECKING:
    from edge.classification.stage import ClassificationStage
    from edge.features.stage import FeatureStage
    from edge.identity.stage import IdentityStage
    from edge.tracking.stage import TrackingStage


_RESTING_RATE = 30


class Stages:
    """Builds the stages. Each imports its libraries only when it is built, so a process loads its own."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.model = Model(settings.model)

    def tracking(self, first_id: int = 0) -> TrackingStage:
        return _tracking(self.settings, first_id)

    def registration(self) -> RegistrationStage:
        return RegistrationStage(self.model.recipe.registration)

    def features(self) -> FeatureStage:
        from edge.features.stage import FeatureStage

        return FeatureStage(self.model.recipe, REGISTRATIONS[actions.REGISTRATION])

    def identity(self) -> IdentityStage:
        from edge.identity.stage import IdentityStage

        return IdentityStage(
            self.settings, REGISTRATIONS[actions.REGISTRATION], partial(describe_rest, self.model.recipe)
        )

    def classification(self, layout: Layout) -> ClassificationStage:
        from edge.classification.stage import ClassificationStage

        layout = replace(layout, classes=self.model.classes)
        return ClassificationStage(self.model, layout, self._rests, partial(describe_rest, self.model.recipe))

    @cached_property
    def given_resting_faces(self) -> list[Calibrated]:
        """Those that `--neutral` names: one for each person."""
        if not self.settings.neutral:
            return []
        if self.model.recipe.neutral_weight is None:
            raise UsageError(
                f"The model {self.model.name} was trained without resting faces: omit --neutral."
            )
        calibrations = read_calibrations(Path(self.settings.neutral), self.settings)
        return [Calibrated(0.0, "", None, calibration.crops) for calibration in calibrations]

    @cached_property
    def _rests(self) -> list[Rest]:
        return [describe_rest(self.model.recipe, given.crops) for given in self.given_resting_faces]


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


def _signature(crops: Sequence[Crop]) -> Array:
    from edge.identity.matching import FaceEncoder

    return mean_signature(
        [FaceEncoder(REGISTRATIONS[actions.REGISTRATION]).signature(crop) for crop in crops]
    )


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
        if not allow_smile and actions.is_smiling(Rest(np.empty(0), _resting_actions(crops))):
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

    tracking = _tracking(replace(settings, faces=1, neutral=None))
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


def _tracking(settings: Settings, first_id: int = 0) -> TrackingStage:
    from edge.identity.matching import FaceEncoder
    from edge.tracking.stage import TrackingStage

    return TrackingStage(settings, first_id, FaceEncoder(REGISTRATIONS[actions.REGISTRATION]).signature)


class Locator:
    """The stages that need pixels. They share nothing with the rest, so they may have their own thread."""

    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        self._tracking = {"main": stages.tracking()}
        self.reset()

    def reset(self) -> None:
        for tracking in self._tracking.values():
            tracking.reset()
        self._registration = self._stages.registration()

    def step(self, frame: Frame) -> Scene:
        if (camera := frame.stamp.camera) not in self._tracking:
            self._tracking[camera] = self._stages.tracking()
        return self._registration.step(self._tracking[camera].step(frame))


class Pipeline:
    """All the stages in one process. Keywords are the shared flags: `Pipeline(faces=1)`."""

    def __init__(self, settings: Settings | None = None, **flags: Any) -> None:
        self.settings = replace(settings or Settings(), **flags)
        self.stages = Stages(self.settings)
        self._identity = self.stages.identity() if self.settings.gallery else None
        self.begin_rows(Layout(self.settings))
        self.locator = Locator(self.stages)

    def reset(self, layout: Layout | None = None) -> None:
        """Forget every face, to start on another input."""
        self.locator.reset()
        self.begin_rows(layout or Layout(self.settings))

    def begin_rows(self, layout: Layout) -> None:
        """Reset the stages after the locator."""
        self.scene: Scene | None = None
        if self._identity:
            self._identity.reset()
        self._features = self.stages.features()
        self._classification = self.stages.classification(layout)
        self._processed = 0

    def process(self, frame: Array, time: float | None = None) -> list[Row]:
        """The rows of one BGR frame at `time` seconds. With no time, it is judged alone as a picture."""
        if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.shape[2:] != (3,):
            given = f"{frame.dtype} {frame.shape}" if isinstance(frame, np.ndarray) else type(frame).__name__
            raise UsageError(f"A frame is a BGR uint8 array of shape (height, width, 3), not {given}.")
        if time is not None and not math.isfinite(time):
            raise UsageError(f"A frame's time is a number of seconds, not {time}.")
        stamp = Stamp("", "main", self._processed, float(time or 0.0), still=time is None)
        self._processed += 1
        return self.step(Frame(stamp, pixels=frame))

    def step(self, message: Frame | Scene | Event) -> list[Row]:
        """Take the next message of an input. A frame or its scene gives rows, and is left in `scene`."""
        if not isinstance(message, Frame | Scene):
            self._classification.note(message)
            return []
        self.scene = self.locator.step(message) if isinstance(message, Frame) else message
        if self._identity:
            for identified in self._identity.step(self.scene):
                self._classification.note(identified)
        return self._classification.step(self._features.step(self.scene))
