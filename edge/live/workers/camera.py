"""A camera's process."""

import math
from collections import deque
from statistics import median

from edge.capture.cameras.camera import START_UP, open_camera
from edge.capture.device import SILENCE
from edge.live.devices import keep_open
from edge.live.node import HEARTBEAT, Node
from edge.messages import Frame, Stamp
from edge.transport.states import CameraState

_HICCUP = 0.25  # A frame that comes less late than this has waited in a buffer, and none was lost.
_PATIENCE = HEARTBEAT + SILENCE + 0.25  # No heartbeat goes out while it waits for a frame.


class FrameCounter:
    """Numbers a camera's frames. It leaves a gap for those that were missed, so that the rows show it."""

    def __init__(self, last: CameraState, fps: float) -> None:
        self._last, self._fps = last, fps
        self._intervals: deque[float] = deque(maxlen=29)

    def count(self, at: float, reopened: bool) -> tuple[int, int]:
        """The frame's number, and how many were missed before it."""
        last, intervals, missed = self._last, self._intervals, 0
        if last.frame >= 0:
            elapsed = at - last.time
            if reopened:  # Never too few, since a dead process may have gone on after its last heartbeat.
                missed = math.ceil(elapsed * max(self._fps, last.rate))
                intervals.clear()
            else:
                intervals.append(elapsed)
                if last.rate and elapsed - 1 / last.rate > _HICCUP:
                    missed = round(elapsed * last.rate) - 1
        if len(intervals) >= 3:  # The median, or one gap would lower the rate and so hide the next.
            last.rate = 1 / max(median(intervals), 1 / self._fps)
        last.frame, last.time = last.frame + 1 + missed, at
        return last.frame, missed


def main(node: Node) -> None:
    plan, name = node.plan, node.process.camera
    assert plan.rig
    settings, last = plan.rig.cameras[name], node.resume(CameraState())
    counter = FrameCounter(last, settings.fps)
    origin = node.start().monotonic

    def read_until_end() -> None:
        node.report(node.state, node.problem, patience=2 * START_UP)
        with open_camera(settings) as device:
            while not node.ended:
                jpeg, captured = device.read()
                at, reopened = captured - origin, node.state != "running"
                number, missed = counter.count(at, reopened)
                node.send(Frame(Stamp(plan.source, name, number, at), jpeg), name)
                node.count(at)
                node.drops += missed
                if reopened or missed:
                    node.report("running", patience=_PATIENCE)
                node.glance()

    # A rig waits for its devices, but a lone camera that never worked was named by mistake.
    keep_open(node, read_until_end, lambda: last.frame >= 0 or bool(plan.options.config or plan.simulated))
