"""The camera and IMU processes. A lost device is reported, and opened again until it is back."""

import math
import time
from collections import deque
from collections.abc import Callable
from statistics import median
from typing import Any

from edge.capture.device import DeviceLost
from edge.live.node import PATIENCE, Node
from edge.messages import Control, Frame, Stamp

_RETRY = 0.25
_HICCUP = 0.25  # A frame that comes less late than this has waited in a buffer, and none was lost.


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


class FrameCounter:
    """Numbers a camera's frames, and leaves a gap for those it missed, so that rows and recordings show it.

    Its place is kept in `memory`, which outlives the process.
    """

    def __init__(self, memory: dict[str, Any], fps: float) -> None:
        self._memory, self._fps = memory, fps
        self._intervals: deque[float] = deque(maxlen=29)

    def count(self, at: float, reopened: bool) -> tuple[int, int]:
        """The frame's number, and how many were missed before it."""
        memory, intervals, missed = self._memory, self._intervals, 0
        if memory:
            elapsed, rate = at - memory["time"], memory["rate"]
            if reopened:  # Never too few, since a dead process may have gone on after its last heartbeat.
                missed = math.ceil(elapsed * max(self._fps, rate))
                intervals.clear()
            else:
                intervals.append(elapsed)
                if elapsed > _HICCUP and elapsed * rate > 3:
                    missed = round(elapsed * rate) - 1
        rate = memory.get("rate", 0.0)
        if len(intervals) >= 3:  # The median, or one gap would lower the rate and so hide the next.
            rate = 1 / max(median(intervals), 1 / self._fps)
        memory.update(frame=memory.get("frame", -1) + 1 + missed, time=at, rate=rate)
        return memory["frame"], missed


def camera(node: Node) -> None:
    from edge.capture.cameras.camera import START_UP, open_camera

    assert node.plan.rig
    name = node.process.camera
    settings = node.plan.rig.cameras[name]
    counter = FrameCounter(node.memory, settings.fps)
    origin = node.start().monotonic

    def read_until_end() -> None:
        _report(node, node.state, node.problem, patience=2 * START_UP)
        with open_camera(settings) as device:
            while not node.ended:
                jpeg, captured = device.read()
                at, reopened = captured - origin, node.state != "running"
                number, missed = counter.count(at, reopened)
                node.send(Frame(Stamp(node.plan.source, name, number, at), jpeg), name)
                node.count(at)
                node.drops += missed
                if reopened or missed:
                    _report(node, "running", patience=2 * PATIENCE)
                node.receive(0)

    _keep_open(node, read_until_end, lambda _: None)


def imu(node: Node) -> None:
    from edge.capture.imu.driver import open_imu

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
