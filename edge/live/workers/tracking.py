"""A camera's tracking process, which also registers its faces."""

from edge.live.node import Node
from edge.live.warm_up import stages_for, warm_up_frames
from edge.messages import Frame
from edge.transport.topics import Result

_IDS_PER_LIFE = 1_000_000


def main(node: Node) -> None:
    stages, camera = stages_for(node.plan.settings), node.process.camera
    tracking, registration = stages.tracking(node.restarts * _IDS_PER_LIFE), stages.registration()
    trial = stages.registration()
    for frame in warm_up_frames():
        trial.step(tracking.step(frame))
    tracking.reset()
    node.listen(Frame, Result, key=camera)
    node.start()
    for frame in node.flow.frames_to_track(node):
        node.send(registration.step(tracking.step(frame)), camera)
        node.count(frame.stamp.time)
