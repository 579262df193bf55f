"""Which face of a camera a resting face belongs to."""

from typing import Any

import numpy as np

from edge.messages import Array, Face, Scene

CAPTURE_FOR = 1.0  # seconds of the resting face that a calibrate request averages
CAPTURE_WITHIN = 5.0  # with no clear face by then the request lapses, lest it take a later expression


def _largest(faces: tuple[Face, ...]) -> Face:
    return max(faces, key=lambda face: face.box[2] * face.box[3])


class RestingFace:
    """Binds to the largest face at first, and again after a loss if that face was alone and one returns.

    A face that was lost in company is not bound again: whoever appears next could be a bystander.
    """

    def __init__(self, features: Array | None) -> None:
        self.features = features
        self.face: int | None = None
        self._bystanders: set[int] = set()
        self._asked: float | None = None
        self._captured: list[tuple[float, int, Array]] = []

    def capture_from(self, time: float) -> None:
        self._asked, self._captured = time, []

    def saved(self) -> tuple[Any, ...]:
        """Plain values for `restore`. A capture that is under way begins again."""
        features = None if self.features is None else (self.features.tobytes(), self.features.dtype.str)
        return features, self.face, tuple(self._bystanders), self._asked

    def restore(self, saved: tuple[Any, ...]) -> None:
        features, self.face, bystanders, self._asked = saved
        self.features = None if features is None else np.frombuffer(*features)
        self._bystanders = set(bystanders)

    def update(self, scene: Scene) -> None:
        self._capture(scene)
        if self.features is None:
            return
        if scene.stamp.still:
            self.face, self._bystanders = None, set()
        in_view = {face.id for face in scene.faces}
        if self.face is None and in_view:
            self.face = _largest(scene.faces).id
        elif self.face not in scene.alive and len(in_view) == 1 and not self._bystanders:
            self.face = scene.faces[0].id
        if self.face in in_view:
            self._bystanders = (self._bystanders & set(scene.alive)) | (in_view - {self.face})

    def _capture(self, scene: Scene) -> None:
        if self._asked is None:
            return
        now = scene.stamp.time
        if scene.faces and now - self._asked <= CAPTURE_WITHIN:
            chosen = self._captured[0][1] if self._captured else _largest(scene.faces).id
            for face in scene.faces:
                if face.id == chosen and face.status == "ok" and face.features is not None:
                    self._captured.append((now, face.id, face.features))
        if self._captured and now - self._captured[0][0] >= CAPTURE_FOR:
            self.features = np.mean([features for *_, features in self._captured], axis=0)
            self.face, self._bystanders = self._captured[0][1], set()
            self._asked, self._captured = None, []
        elif not self._captured and now - self._asked > CAPTURE_WITHIN:
            self._asked = None
