"""The classification process, where the IMU's samples and the control events meet the frames."""

import hashlib
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from edge.errors import EdgeError
from edge.live.node import Node
from edge.messages import Control, Event, ImuSample, Scene, Stamp
from edge.model import weights
from edge.pipeline import Stages
from edge.rows.columns import Layout
from edge.transport.topics import IdentityResult, Postponed, Result

_INSTANT = 1e-6


def classify(node: Node) -> None:
    stages = Stages(node.plan.settings)
    stages.classification(Layout(node.plan.settings))  # A wrong --neutral fails before the run begins.
    node.listen(Scene, ImuSample, Control, IdentityResult, Stamp)
    node.memory.update(calibrates=stages.model.recipe.neutral_weight is not None, models=_hashes(stages))
    stage = stages.classification(node.plan.layout(node.start()))
    stage.restore(node.memory.get("resting", {}))
    node.remember = lambda: {"resting": stage.resting_faces()}
    for message in _in_file_order(node) if node.plan.options.fast else _as_they_come(node):
        if isinstance(message, Scene):
            node.send(Result(message.stamp, tuple(stage.step(message))), message.stamp.camera)
            node.count(message.stamp.time)
        else:
            stage.note(message)


def _hashes(stages: Stages) -> dict[str, str]:
    shipped = [path for pattern in ("*.onnx", "*.npz") for path in sorted(weights.SHIPPED.glob(pattern))]
    own = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in shipped}
    return {stages.model.name: stages.model.sha256, **own, **weights.SHA256}


def _is_calibration(message: object) -> bool:
    return isinstance(message, Control) and message.command == "calibrate"


def _as_they_come(node: Node) -> Iterator[Scene | Event]:
    """Never waits for an event. One that comes late is postponed, in the recording too, so replay agrees."""
    newest = -math.inf
    for batch in node.batches():
        for message in sorted(batch, key=lambda message: isinstance(message, Scene)):
            if isinstance(message, IdentityResult):
                yield from message.identified
                continue
            if isinstance(message, Scene):
                newest = max(newest, message.stamp.time)
            elif (isinstance(message, ImuSample) or _is_calibration(message)) and message.time <= newest:
                newest += _INSTANT
                node.send(Postponed(message.time, newest))
                message = replace(message, time=newest)
            yield message


def _in_file_order(node: Node) -> Iterator[Scene | Event]:
    """With --fast, all that a frame depends on is waited for, so the rows are those of `edge analyze`."""
    order: deque[Stamp | Event] = deque()
    scenes: dict[str, deque[Any]] = defaultdict(deque)
    verdicts: dict[str, deque[Any]] = defaultdict(deque)
    identifies = bool(node.plan.settings.gallery)
    for batch in node.batches():
        for message in batch:
            if isinstance(message, Scene):
                scenes[message.stamp.camera].append(message)
            elif isinstance(message, IdentityResult):
                verdicts[message.camera].append(message)
            else:
                order.append(message)
        while order:
            if not isinstance(head := order[0], Stamp):
                yield head
            elif scenes[head.camera] and (verdicts[head.camera] or not identifies):
                yield from verdicts[head.camera].popleft().identified if identifies else ()
                yield scenes[head.camera].popleft()
            else:
                break
            order.popleft()
    if order:
        raise EdgeError("Some frames never reached classification.")
