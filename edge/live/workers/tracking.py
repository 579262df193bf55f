"""A camera's tracking process, which also registers its faces."""

from importlib.resources import files

import cv2
import numpy as np

from edge.live.node import Node
from edge.messages import Frame, Stamp
from edge.pipeline import Stages
from edge.transport.topics import Result

_IDS_PER_LIFE = 1_000_000
_WARM_UP_FRAMES = 4


def main(node: Node) -> None:
    stages, camera = Stages(node.plan.settings), node.process.camera
    tracking, registration = stages.tracking(node.restarts * _IDS_PER_LIFE), stages.registration()
    trial = stages.registration()
    for frame in _warm_up_frames():
        trial.step(tracking.step(frame))
    tracking.reset()
    node.listen(Frame, Result, key=camera)
    node.start()
    for frame in node.flow.frames_to_track(node):
        node.send(registration.step(tracking.step(frame)), camera)
        node.count(frame.stamp.time)


def _warm_up_frames() -> list[Frame]:
    """Compiled code loads when it is first called, which would cost the first face its frames."""
    portrait = np.frombuffer((files("skimage") / "data" / "astronaut.png").read_bytes(), np.uint8)
    pixels = cv2.imdecode(portrait, cv2.IMREAD_COLOR)
    return [Frame(Stamp("", "", number, number / 30), pixels=pixels) for number in range(_WARM_UP_FRAMES)]
