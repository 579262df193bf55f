"""The IMU's process."""

import time

from edge.capture.device import SILENCE
from edge.capture.imu.driver import open_imu
from edge.live.devices import keep_open
from edge.live.node import Node
from edge.messages import Control
from edge.transport.states import ImuState


def _is_zero(message: object) -> bool:
    return isinstance(message, Control) and message.command == "zero_imu"


def main(node: Node) -> None:
    assert node.plan.rig and node.plan.rig.imu
    settings, saved = node.plan.rig.imu, node.resume(ImuState())
    node.listen(Control)
    origin = node.start().monotonic

    def read_until_end() -> None:
        heard = time.monotonic()
        with open_imu(settings, origin, saved.rest) as device:
            while not node.ended:
                samples = device.read()
                for sample in samples:
                    node.send(sample)
                    node.count(sample.time)
                if any(map(_is_zero, node.glance())):
                    device.zero()
                if (rest := tuple(device.rest) if device.rest else None) != saved.rest:
                    saved.rest = rest
                    node.beat()
                if samples:
                    heard = time.monotonic()
                    if (node.state, node.problem) != ("running", device.warning):
                        node.report("running", device.warning)
                elif node.state == "running" and time.monotonic() - heard > SILENCE:
                    # The driver waits longer before it opens the port again, which reboots the board.
                    node.report("lost", f"The IMU on {settings.port} gives no new readings.")

    def hear(message: object) -> None:
        if _is_zero(message):
            saved.rest = None

    keep_open(node, read_until_end, hear=hear)
