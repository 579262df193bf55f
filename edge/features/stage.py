"""Joins the model's features, and pools the dynamic ones over a sliding window."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from edge.face.frontalizer import Frontalizer
from edge.features import FEATURES, Feature
from edge.features.net import Net
from edge.messages import Array, Crop, Face, Scene, View
from edge.model import actions
from edge.model.classifier import Recipe
from edge.support.per_face import PerFace

_CLOCK_SLACK = 1e-3  # so that rounded timestamps do not move a window's edge by a frame
_KEEP_CROP_EVERY = 0.25  # seconds: enough for a calibration, which stores crops


class _Window:
    """The mean of a dynamic feature's steps over the last `seconds`, once that long has been seen."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds - _CLOCK_SLACK
        self._steps: deque[tuple[float, Array]] = deque()
        self._since = 0.0

    def add(self, step: Array | None, time: float) -> Array | None:
        while self._steps and time - self._steps[0][0] >= self._seconds:
            self._steps.popleft()
        if not self._steps:
            self._since = time
        if step is None:
            return None
        self._steps.append((time, step))
        if time - self._since < self._seconds:
            return None
        pooled: Array = np.mean([step for _, step in self._steps], axis=0)
        return pooled


class FeatureExtractor:
    """The features "a+b" of one face. Gives None while a window is filling."""

    def __init__(self, names: str, window: float, networks: Mapping[str, bytes] = {}) -> None:
        self._parts: list[tuple[Feature, _Window]] = [
            (Net(networks[name]) if name in networks else FEATURES[name](), _Window(window))
            for name in names.split("+")
        ]

    def describe(self, view: View, crop: Crop, time: float) -> Array | None:
        vectors = []
        for feature, window in self._parts:
            vector = feature.describe(view, crop, time)
            if feature.dynamic:
                vector = window.add(vector, time)
            if vector is not None:
                vectors.append(feature.finish(vector))
        return np.concatenate(vectors, dtype=np.float32) if len(vectors) == len(self._parts) else None


@dataclass
class _FaceState:
    """`mesh` and `for_actions` are None where the model's own view and features serve the actions too.

    `described` are the features and actions of the latest view, whose bytes are `image`.
    """

    extractor: FeatureExtractor
    mesh: Frontalizer | None
    for_actions: FeatureExtractor | None
    image: bytes = b""
    described: tuple[Array, Array] | None = None
    crop_kept: float = -math.inf


class FeatureStage:
    """Replaces each face's pictures by its features and facial actions. `mesh` makes that registration."""

    def __init__(self, recipe: Recipe, mesh: Callable[[], Frontalizer]) -> None:
        same_view, same_features = (
            recipe.registration == actions.REGISTRATION,
            actions.shares_features(recipe),
        )

        def create() -> _FaceState:
            return _FaceState(
                FeatureExtractor(recipe.features, recipe.window, recipe.networks),
                None if same_view else mesh(),
                None if same_features else FeatureExtractor(actions.FEATURES, 0.0),
            )

        create()  # a wrong name fails, and weights load, before the first frame
        self._states, self._head = PerFace(create), actions.load_action_head()

    def step(self, scene: Scene) -> Scene:
        states, time = self._states.of(scene), scene.stamp.time
        return replace(
            scene, faces=tuple(self._step_face(face, states[face.id], time) for face in scene.faces)
        )

    def _step_face(self, face: Face, state: _FaceState, time: float) -> Face:
        if face.status != "ok":
            if face.view and face.crop:  # a dynamic feature must see every frame
                state.extractor.describe(face.view, face.crop, time)
            return replace(face, crop=None, view=None)
        assert face.view and face.crop, "features need a registered face"
        if (image := face.view.image.tobytes()) != state.image or state.for_actions:
            state.image, state.described = image, self._describe(face.view, face.crop, state, time)
        if not state.described:
            return replace(face, status="unreliable", reason="starting", quality=0.0, crop=None, view=None)
        crop, (features, outputs) = None, state.described
        if abs(time - state.crop_kept) >= _KEEP_CROP_EVERY:
            crop, state.crop_kept = face.crop, time
        return replace(face, features=features, actions=outputs, crop=crop, view=None)

    def _describe(self, view: View, crop: Crop, state: _FaceState, time: float) -> tuple[Array, Array] | None:
        if (features := state.extractor.describe(view, crop, time)) is None:
            return None
        view = state.mesh.register(crop, time) if state.mesh else view
        vector = state.for_actions.describe(view, crop, time) if state.for_actions else features
        assert vector is not None
        return features, self._head.read(vector)
