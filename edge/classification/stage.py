"""From a frame's features to its rows."""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from edge.classification.imu_join import orientation_at
from edge.classification.resting import RestingFace
from edge.classification.smoothing import Smoother
from edge.messages import Array, Event, Face, Identified, ImuSample, Row, Scene
from edge.model.classifier import Model
from edge.rows.columns import BOX, IMU, LANDMARKS, POSE, Layout
from edge.settings import EXPRESSIONS
from edge.support.per_face import PerFace

_IMU_HISTORY = 4096


@dataclass
class _Person:
    smoother: Smoother
    identified: Identified | None = None


class ClassificationStage:
    def __init__(self, model: Model, layout: Layout, neutral: Array | None = None) -> None:
        self._model, self._layout = model, layout
        self._people = PerFace(lambda: _Person(Smoother(layout.settings.smooth)))
        self._resting: dict[str, RestingFace] = defaultdict(lambda: RestingFace(neutral))
        self._imu: deque[ImuSample] = deque(maxlen=_IMU_HISTORY)
        self._identified: dict[str, list[Identified]] = defaultdict(list)
        self._calibrations: list[float] = []
        self._calibrations_done: dict[str, int] = defaultdict(int)
        self._newest: dict[str, int] = defaultdict(lambda: -1)

    def note(self, event: Event) -> None:
        """Take what arrives beside the frames. It counts from its own time, whenever it arrives."""
        if isinstance(event, ImuSample):
            if not self._imu or event.time >= self._imu[-1].time:
                self._imu.append(event)
        elif isinstance(event, Identified):
            self._identified[event.camera].append(event)
        elif event.command == "calibrate":
            self._calibrations.append(event.time)

    def resting_faces(self) -> dict[str, tuple[Any, ...]]:
        """Each camera's, in plain values, with which `restore` lets another stage carry on."""
        return {camera: resting.saved() for camera, resting in self._resting.items()}

    def restore(self, resting_faces: dict[str, tuple[Any, ...]]) -> None:
        for camera, saved in resting_faces.items():
            self._resting[camera].restore(saved)

    def step(self, scene: Scene) -> list[Row]:
        people, resting = self._people.of(scene), self._resting[scene.stamp.camera]
        self._catch_up(scene, people, resting)
        shared = self._layout.empty_row(scene.stamp, "error" if scene.error else "no_face")
        if self._layout.imu and (orientation := orientation_at(self._imu, scene.stamp.time)):
            shared.update(zip(IMU, orientation, strict=True))
        rows = []
        for face in scene.faces:
            row = {**shared, "faces": len(scene.faces), "face": face.id, "status": face.status}
            neutral = resting.features if face.id == resting.face else None
            self._describe(row, face, people[face.id], neutral)
            rows.append(row)
        return rows or [shared]

    def _catch_up(self, scene: Scene, people: dict[int, _Person], resting: RestingFace) -> None:
        camera = scene.stamp.camera
        for time in self._calibrations[self._calibrations_done[camera] :]:
            if time <= scene.stamp.time:
                resting.capture_from(time)
                self._calibrations_done[camera] += 1
        resting.update(scene)
        waiting, self._identified[camera] = self._identified[camera], []
        for identified in waiting:
            if identified.face in people:
                people[identified.face].identified = identified
            elif identified.face > self._newest[camera]:  # its face's first frame is still on the way
                self._identified[camera].append(identified)
        self._newest[camera] = max(self._newest[camera], *people, -1)

    def _describe(self, row: Row, face: Face, person: _Person, neutral: Array | None) -> None:
        row.update(zip(POSE, [round(angle, 2) for angle in face.pose], strict=True))
        row.update(zip(BOX, [round(length, 2) for length in face.box], strict=True))
        if person.identified:
            row["identity"] = person.identified.name
            neutral = person.identified.neutral if neutral is None else neutral
        if "calibrated" in row:
            row["calibrated"] = neutral is not None and self._model.recipe.neutral_weight is not None
        if self._layout.settings.landmarks:
            row.update(zip(LANDMARKS, face.landmarks.T.astype(float).round(2).ravel().tolist(), strict=True))
        if face.status == "ok" and face.features is not None:
            probabilities = self._model.probabilities(face.features, neutral)
            probabilities = person.smoother.smooth(probabilities, row["time"])
            row["expression"] = EXPRESSIONS[probabilities.argmax()]
            row.update(zip(EXPRESSIONS, probabilities.round(7).tolist(), strict=True))
