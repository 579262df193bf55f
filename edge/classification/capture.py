"""Takes a resting face from the frames that follow a calibrate request."""

import numpy as np

from edge.messages import Calibrated, Control, Face, Rest, Scene
from edge.model.actions import is_smiling

CAPTURE_FOR = 1.0  # seconds of the resting face that are averaged
CAPTURE_WITHIN = 5.0  # with no clear face by then the request lapses, or it could take a later expression


class RestCapture:
    """One request, in one camera. It takes the face that the request names, or else the largest."""

    def __init__(self, request: Control) -> None:
        self._request = request
        self._id: int | None = request.arguments.get("face")
        self._faces: list[Face] = []
        self._began = 0.0

    def step(self, scene: Scene) -> tuple[Calibrated, Rest | None] | None:
        """The outcome, once there is one."""
        now, asked, camera = scene.stamp.time, self._request.time, scene.stamp.camera
        if scene.faces and now - asked <= CAPTURE_WITHIN:
            self._collect(scene)
        if not self._faces:
            lapsed = Calibrated(asked, camera, self._id, (), "No face was clearly in view.")
            return (lapsed, None) if now - asked > CAPTURE_WITHIN else None
        if now - self._began < CAPTURE_FOR:
            return None
        actions = [face.actions for face in self._faces if face.actions is not None]
        rest = Rest(
            np.mean(np.array([face.features for face in self._faces]), axis=0),
            np.median(actions, axis=0) if actions else None,  # the median leaves out a blink
            self._faces[-1].signature,
        )
        if is_smiling(rest.actions) and not self._request.arguments.get("allow_smile"):
            return Calibrated(asked, camera, self._id, (), "The face is smiling, not at rest.", True), None
        return Calibrated(
            asked, camera, self._id, tuple(face.crop for face in self._faces if face.crop)
        ), rest

    def _collect(self, scene: Scene) -> None:
        largest = max(scene.faces, key=lambda face: face.box[2] * face.box[3])
        wanted = largest.id if self._id is None else self._id
        for face in scene.faces:
            if face.id == wanted and face.status == "ok" and face.features is not None:
                self._began = self._began if self._faces else scene.stamp.time
                self._id = face.id
                self._faces.append(face)
