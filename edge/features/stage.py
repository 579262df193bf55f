"""Joins the model's features, and pools the dynamic ones over a sliding window."""

from collections import deque
from dataclasses import replace

import numpy as np

from edge.features import FEATURES, Feature
from edge.messages import Array, Crop, Scene, View
from edge.support.per_face import PerFace

_CLOCK_SLACK = 1e-3  # so that rounded timestamps do not move a window's edge by a frame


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

    def __init__(self, names: str, window: float) -> None:
        self._parts: list[tuple[Feature, _Window]] = [
            (FEATURES[name](), _Window(window)) for name in names.split("+")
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


class FeatureStage:
    """Replaces each face's pictures by its features."""

    def __init__(self, names: str, window: float) -> None:
        FeatureExtractor(names, window)  # a wrong name fails, and weights load, before the first frame
        self._describers = PerFace(lambda: FeatureExtractor(names, window))

    def step(self, scene: Scene) -> Scene:
        describers = self._describers.of(scene)
        faces = []
        for face in scene.faces:
            assert face.view and face.crop, "features need a registered face"
            features = describers[face.id].describe(face.view, face.crop, scene.stamp.time)
            status = "unreliable" if features is None else face.status
            faces.append(replace(face, status=status, features=features, crop=None, view=None))
        return replace(scene, faces=tuple(faces))
