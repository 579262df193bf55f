"""The one list of stages. `Stages` builds each for its own process; `Pipeline` chains them in one."""

import math
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edge.errors import UsageError
from edge.messages import Array, Calibrated, Event, Frame, Rest, Row, Scene, Stamp
from edge.model import actions
from edge.model.classifier import Model
from edge.registration import REGISTRATIONS, RegistrationStage, when_changed
from edge.resting import describe_enrolled, describe_rest, face_encoder, read_calibrations
from edge.rows.columns import Layout
from edge.settings import Settings

if TYPE_CHECKING:
    from edge.classification.stage import ClassificationStage
    from edge.features.stage import FeatureStage
    from edge.identity.stage import IdentityStage
    from edge.tracking.stage import TrackingStage

_actions_view = partial(when_changed, actions.REGISTRATION)


class Stages:
    """Builds the stages. Each imports its libraries only when it is built, so a process loads its own."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.model = Model(settings.model)

    def tracking(self, first_id: int = 0) -> TrackingStage:
        from edge.tracking.stage import TrackingStage

        return TrackingStage(self.settings, first_id, face_encoder())

    def registration(self) -> RegistrationStage:
        recipe = self.model.recipe
        # Only the actions' features are known not to mind a spared frame, and a window's need every frame.
        create = _actions_view if actions.shares_features(recipe) else REGISTRATIONS[recipe.registration]
        return RegistrationStage(create, only_ok=not recipe.window)

    def features(self) -> FeatureStage:
        from edge.features.stage import FeatureStage

        return FeatureStage(self.model.recipe, _actions_view)

    def identity(self) -> IdentityStage:
        from edge.identity.stage import IdentityStage

        return IdentityStage(
            self.settings, REGISTRATIONS[actions.REGISTRATION], partial(describe_enrolled, self.model.recipe)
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
