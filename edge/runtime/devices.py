"""The camera and IMU processes. A lost device is reported, and opened again until it is back."""

import math
import time
from collections.abc import Callable

from edge.capture.device import DeviceLost
from edge.messages import Control, Frame, Stamp
from edge.runtime.node import PATIENCE, Node

_RETRY = 0.25


def _keep_open(node: Node, read_until_end: Callable[[], None], note: Callable[[object], None]) -> None:
    node.state = "starting"
    while not node.ended:
        try:
            read_until_end()
        except DeviceLost as error:
            # A rig waits for its devices, but a lone camera that never worked was named by mistake.
            if not (node.memory or node.plan.options.config or node.plan.simulated):
                node.memory["failure"] = str(error)
                return
            _report(node, "lost", str(error))
            again = time.monotonic() + _RETRY
            while not node.ended and (wait := again - time.monotonic()) > 0:
                for message in node.receive(wait):
                    note(message)


def _report(node: Node, state: str, problem: str | None = None, patience: float = PATIENCE) -> None:
    node.state, node.problem, node.patience = state, problem, patience
    node.beat()


def camera(node: Node) -> None:
    from edge.capture.cameras import START_UP, open_camera

    assert node.plan.rig
    name, memory = node.process.camera, node.memory
    settings = node.plan.rig.cameras[name]
    origin = node.start().monotonic

    def next_number(now: float) -> int:
        """Leave a gap for the frames that were missed, so that rows and recordings show the loss."""
        if not memory:
            return 0
        missed = math.ceil((now - memory["time"]) * max(settings.fps, memory["rate"]))
        node.drops += missed
        return int(memory["frame"]) + 1 + missed

    def read_until_end() -> None:
        _report(node, node.state, node.problem, patience=2 * START_UP)
        with open_camera(settings) as device:
            jpeg, captured = device.read()
            first = number = next_number(began := captured - origin)
            while not node.ended:
                at = captured - origin
                node.send(Frame(Stamp(node.plan.source, name, number, at), jpeg), name)
                node.count(at)
                memory.update(frame=number, time=at, rate=(number - first) / max(at - began, 1))
                if number == first:
                    _report(node, "running", patience=2 * PATIENCE)
                node.receive(0)
                jpeg, captured = device.read()
                number += 1

    _keep_open(node, read_until_end, lambda _: None)


def imu(node: Node) -> None:
    from edge.capture.imu import open_imu

    assert node.plan.rig and node.plan.rig.imu
    settings, memory = node.plan.rig.imu, node.memory
    node.listen(Control)
    origin = node.start().monotonic

    def is_zero(message: object) -> bool:
        return isinstance(message, Control) and message.command == "zero_imu"

    def read_until_end() -> None:
        with open_imu(settings, origin, memory.get("rest")) as device:
            while not node.ended:
                samples = device.read()
                for sample in samples:
                    node.send(sample)
                    node.count(sample.time)
                if any(map(is_zero, node.receive(0))):
                    device.zero()
                if (samples and node.state != "running") or device.rest != memory.get("rest"):
                    memory["rest"] = device.rest
                    _report(node, "running" if samples else node.state, None if samples else node.problem)

    _keep_open(node, read_until_end, lambda message: memory.update(rest=None) if is_zero(message) else None)
