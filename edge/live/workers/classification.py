"""The classification process, where the IMU's samples and the control events meet the frames."""

import hashlib
from collections import Counter
from typing import Any

from edge.live.node import Node
from edge.live.plan import SUPERVISOR
from edge.live.warm_up import stages_for
from edge.messages import Calibrated, Control, ImuSample, Scene, Stamp
from edge.model import weights
from edge.pipeline import Stages
from edge.recording.resting import pack_crops, unpack_crops
from edge.rows.columns import Layout
from edge.transport.states import ModelLoaded
from edge.transport.topics import RECEIPT_EVERY, IdentityResult, RestingFace, Result


def main(node: Node) -> None:
    plan, stages = node.plan, stages_for(node.plan.settings)
    stages.classification(Layout(plan.settings))  # A wrong --neutral fails before the run begins.
    node.listen(Scene, ImuSample, Control, IdentityResult, Stamp, Calibrated)
    node.listen(RestingFace, key=node.process.name)
    origin = node.start(_describe_model(stages))
    stage = stages.classification(plan.layout(origin, node.model.classes))
    for given in stages.given_resting_faces:
        _tell_supervisor(node, given)
    results = Counter[str]()
    message: Any
    for message in node.flow.messages_to_classify(node):
        match message:
            case Scene(stamp):
                rows = stage.step(message)
                if node.origin != origin:  # A pause in the file was skipped.
                    clocks = plan.layout(node.origin, node.model.classes).clocks
                    rows = [row | {name: zero + stamp.time for name, zero in clocks.items()} for row in rows]
                results[stamp.camera] += 1
                is_receipt = results[stamp.camera] % RECEIPT_EVERY == 0
                node.send(Result(stamp, tuple(rows)), stamp.camera if is_receipt else "")
                node.count(stamp.time)
                for outcome in stage.take_calibrations():
                    node.send(outcome)
                    _tell_supervisor(node, outcome)
            case RestingFace(time, camera, crops):  # From before this process was restarted.
                stage.note(Calibrated(time, camera, None, unpack_crops(crops)))
            case Calibrated():  # From the recording that is played.
                stage.note(message)
                _tell_supervisor(node, message)
            case _:
                stage.note(message)


def _tell_supervisor(node: Node, outcome: Calibrated) -> None:
    node.send(
        RestingFace(outcome.time, outcome.camera, pack_crops(outcome.crops), outcome.problem), SUPERVISOR
    )


def _describe_model(stages: Stages) -> ModelLoaded:
    model = stages.model
    shipped = [path for pattern in ("*.onnx", "*.npz") for path in sorted(weights.SHIPPED.glob(pattern))]
    own = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in shipped}
    hashes = {model.name: model.sha256, **own, **weights.SHA256}
    return ModelLoaded(model.sha256, model.classes, model.recipe.neutral_weight is not None, hashes)
