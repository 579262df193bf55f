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


class _ActionReader:
    """The features and actions of one face's views. A view that comes again is not described again."""

    def __init__(self) -> None:
        self._extractor, self._head = FeatureExtractor(actions.FEATURES, 0.0), actions.load_action_head()
        self._image = b""

    def read(self, view: View, crop: Crop, time: float) -> tuple[Array, Array]:
        if (image := view.image.tobytes()) != self._image:
            features = self._extractor.describe(view, crop, time)
            assert features is not None
            self._image, self._reading = image, (features, self._head.read(features))
        return self._reading


@dataclass
class _FaceState:
    """`extractor` and `mesh` are None where the actions' view and features are the model's too."""

    reader: _ActionReader
    extractor: FeatureExtractor | None = None
    mesh: Frontalizer | None = None
    crop_kept: float = -math.inf


class FeatureStage:
    """Replaces each face's pictures by its features and facial actions. `mesh` makes the actions' view."""

    def __init__(self, recipe: Recipe, mesh: Callable[[], Frontalizer]) -> None:
        shared = actions.shares_features(recipe)

        def create() -> _FaceState:
            if shared:
                return _FaceState(_ActionReader())
            extractor = FeatureExtractor(recipe.features, recipe.window, recipe.networks)
            return _FaceState(_ActionReader(), extractor, mesh())

        create()  # a wrong name fails, and weights load, before the first frame
        self._states = PerFace(create)

    def step(self, scene: Scene) -> Scene:
        states, time = self._states.of(scene), scene.stamp.time
        return replace(scene, faces=tuple(_describe(face, states[face.id], time) for face in scene.faces))


def _describe(face: Face, state: _FaceState, time: float) -> Face:
    view, crop = face.view, face.crop
    # A dynamic feature must see every frame, and so has a view of a face that is not ok too.
    own = state.extractor.describe(view, crop, time) if state.extractor and view and crop else None
    if face.status != "ok":
        return replace(face, crop=None, view=None)
    assert view and crop, "features need a registered face"
    shared, outputs = state.reader.read(state.mesh.register(crop, time) if state.mesh else view, crop, time)
    if (features := own if state.extractor else shared) is None:
        return replace(face, status="unreliable", reason="starting", quality=0.0, crop=None, view=None)
    if keep := abs(time - state.crop_kept) >= _KEEP_CROP_EVERY:
        state.crop_kept = time
    return replace(face, features=features, actions=outputs, crop=crop if keep else None, view=None)
