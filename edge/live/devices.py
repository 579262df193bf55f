"""What the camera and IMU processes share: a lost device is reported, and opened again until it is back."""

import time
from collections.abc import Callable

from edge.capture.device import DeviceLost
from edge.live.node import Node

_RETRY = 0.25


def keep_open(
    node: Node,
    read_until_end: Callable[[], None],
    worth_waiting: Callable[[], bool] = lambda: True,
    hear: Callable[[object], None] = lambda _: None,
) -> None:
    """While the device is lost, `hear` gets the messages that arrive."""
    node.state = "starting"
    while not node.ended:
        try:
            read_until_end()
        except DeviceLost as error:
            if not worth_waiting():
                node.failure = str(error)
                return
            node.report("lost", str(error))
            again = time.monotonic() + _RETRY
            while not node.ended and (wait := again - time.monotonic()) > 0:
                for message in node.receive(wait):
                    hear(message)
