"""From a frame's features to its rows."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from edge.classification.capture import RestCapture
from edge.classification.imu_join import orientation_at
from edge.classification.resting import RestingFaces
from edge.classification.smoothing import Smoother
from edge.messages import Calibrated, Control, Crop, Event, Face, Identified, ImuSample, Rest, Row, Scene
from edge.model.actions import load_action_head
from edge.model.classifier import Model
from edge.rows.columns import BOX, IMU, LANDMARKS, POSE, Layout
from edge.settings import ACTIONS
from edge.support.per_face import PerFace

_IMU_HISTORY = 4096


@dataclass
class _Person:
    smoother: Smoother
    identified: Identified | None = None


@dataclass
class _CameraState:
    resting: RestingFaces
    requests_done: int = 0
    capture: RestCapture | None = None
    identified: dict[int, Identified] = field(default_factory=dict)


class ClassificationStage:
    """`given` are the resting faces of --neutral. `describe_rest` makes another from stored crops."""

    def __init__(
        self,
        model: Model,
        layout: Layout,
        given: Sequence[Rest],
        describe_rest: Callable[[Sequence[Crop]], Rest],
    ) -> None:
        self._model, self._layout, self._given, self._describe_rest = model, layout, given, describe_rest
        self._people = PerFace(lambda: _Person(Smoother(layout.settings.smooth)))
        self._cameras = defaultdict[str, _CameraState](lambda: _CameraState(RestingFaces(given)))
        self._imu: deque[ImuSample] = deque(maxlen=_IMU_HISTORY)
        self._requests: list[Control | tuple[Calibrated, Rest]] = []
        self._outcomes: list[Calibrated] = []

    def note(self, event: Event) -> None:
        """Take what arrives beside the frames. It counts from its own time, whenever it arrives."""
        match event:
            case ImuSample():
                if not self._imu or event.time >= self._imu[-1].time:
                    self._imu.append(event)
            case Identified():
                self._cameras[event.camera].identified[event.face] = event
            case Calibrated(crops=crops) if crops and (event.camera or not self._given):  # a given one wins
                self._requests.append((event, self._describe_rest(crops)))
            case Control(command="calibrate" | "clear_calibration"):
                self._requests.append(event)

    def take_calibrations(self) -> list[Calibrated]:
        """The outcomes of calibrate requests since the last call. `note` takes one back after a restart."""
        outcomes, self._outcomes = self._outcomes, []
        return outcomes

    def step(self, scene: Scene) -> list[Row]:
        people, camera = self._people.of(scene), self._cameras[scene.stamp.camera]
        self._calibrate(scene, camera)
        for id_ in camera.identified.keys() & people:  # the others' first frames are still on the way
            people[id_].identified = camera.identified.pop(id_)
        shared = self._layout.empty_row(scene.stamp, "error" if scene.error else "no_face")
        if self._layout.imu and (orientation := orientation_at(self._imu, scene.stamp.time)):
            shared.update(zip(IMU, orientation, strict=True))
        rests, rows = camera.resting.match(scene), []
        for face in scene.faces:
            row = {**shared, "faces": len(scene.faces) + scene.left_out}
            self._describe(row, face, people[face.id], rests.get(face.id))
            rows.append(row)
        return rows or [shared]

    def _calibrate(self, scene: Scene, camera: _CameraState) -> None:
        for request in self._requests[camera.requests_done :]:
            if isinstance(request, tuple):
                stored, rest = request
                if stored.camera in ("", scene.stamp.camera):
                    camera.resting.add(rest)  # by its face alone: ids start afresh in a replay
            elif request.time > scene.stamp.time:
                break
            elif request.command == "clear_calibration":
                camera.resting, camera.capture = RestingFaces(self._given), None
            elif request.arguments.get("camera") in (None, scene.stamp.camera):
                camera.capture = RestCapture(request)
            camera.requests_done += 1
        if camera.capture and (finished := camera.capture.step(scene)):
            camera.capture, (outcome, taken) = None, finished
            self._outcomes.append(outcome)
            if taken:
                camera.resting.add(taken, outcome.face)

    def _describe(self, row: Row, face: Face, person: _Person, rest: Rest | None) -> None:
        row.update(face=face.id, status=face.status, quality=round(face.quality, 3), reason=face.reason)
        row.update(zip(POSE, [round(angle, 2) for angle in face.pose], strict=True))
        row.update(zip(BOX, [round(length, 2) for length in face.box], strict=True))
        if person.identified:
            row["identity"] = person.identified.name
            rest = rest or person.identified.neutral
        if "calibrated" in row:
            row["calibrated"] = rest is not None and self._model.recipe.neutral_weight is not None
        if self._layout.settings.landmarks:
            row.update(zip(LANDMARKS, face.landmarks.T.astype(float).round(2).ravel().tolist(), strict=True))
        if face.status == "ok" and face.features is not None:
            probabilities = self._model.probabilities(face.features, rest.features if rest else None)
            probabilities = person.smoother.smooth(probabilities, row["time"])
            row["expression"] = self._model.classes[person.smoother.label]
            row.update(zip(self._model.classes, probabilities.round(7).tolist(), strict=True))
        if face.actions is not None:  # never smoothed, which would hide a blink
            intensity, actions = load_action_head().measure(face.actions, rest.actions if rest else None)
            row["intensity"] = round(intensity, 4)
            row.update(zip(ACTIONS, actions.astype(float).round(4).tolist(), strict=True))
