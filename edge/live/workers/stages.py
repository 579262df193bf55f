"""The tracking and features processes: transport around the stages that `edge analyze` runs."""

import time
from collections import deque
from importlib.resources import files

import numpy as np

from edge.live.node import Node
from edge.messages import VIEW_SIZE, Crop, Frame, Scene, Stamp, View
from edge.pipeline import Stages
from edge.transport.topics import Result

_IN_FLIGHT = 3
_BACKLOG = 4  # So many frames may wait out a hiccup. With more, tracking skips to the newest.
_RECEIPT_TIMEOUT = 0.5  # A frame that is not classified by then went down with a later process.
_IDS_PER_LIFE = 1_000_000
_REHEARSED_FRAMES = 4


def track(node: Node) -> None:
    stages, camera, fast = Stages(node.plan.settings), node.process.camera, node.plan.options.fast
    tracking, registration = stages.tracking(node.restarts * _IDS_PER_LIFE), stages.registration()
    rehearsal = stages.registration()
    for frame in _test_frames():
        rehearsal.step(tracking.step(frame))
    tracking.reset()
    node.listen(Frame, Result, camera=camera)
    node.start()
    waiting: deque[Frame] = deque()
    in_flight: deque[tuple[int, float]] = deque()

    def may_send() -> bool:
        while in_flight and time.monotonic() - in_flight[0][1] > _RECEIPT_TIMEOUT:
            in_flight.popleft()
        return bool(waiting) and (len(in_flight) < _IN_FLIGHT or node.ended)

    while waiting or not node.ended:
        for message in node.receive(0) if may_send() else node.receive():
            if isinstance(message, Frame):
                waiting.append(message)
            else:
                while in_flight and in_flight[0][0] <= message.stamp.frame:
                    in_flight.popleft()
        if len(waiting) > _BACKLOG and not fast:
            node.drops += len(waiting) - 1
            waiting = deque([waiting[-1]])
        elif may_send():
            frame = waiting.popleft()
            node.send(registration.step(tracking.step(frame)), camera)
            node.count(frame.stamp.time)
            if not fast:
                in_flight.append((frame.stamp.frame, time.monotonic()))


def describe(node: Node) -> None:
    stages = Stages(node.plan.settings)
    _rehearse_features(stages)
    features = stages.features()
    node.listen(Scene)
    node.start()
    for batch in node.batches():
        for scene in batch:
            node.send(features.step(scene), scene.stamp.camera)
            node.count(scene.stamp.time)


def _test_frames() -> list[Frame]:
    """Compiled code loads when it is first called, which without a rehearsal would cost a face its frames."""
    import cv2

    portrait = np.frombuffer((files("skimage") / "data" / "astronaut.png").read_bytes(), np.uint8)
    pixels = cv2.imdecode(portrait, cv2.IMREAD_COLOR)
    return [Frame(Stamp("", "", number, number / 30), pixels=pixels) for number in range(_REHEARSED_FRAMES)]


def _rehearse_features(stages: Stages) -> None:
    from edge.face.shape import load_shape
    from edge.features.stage import FeatureExtractor

    shape, recipe = load_shape(), stages.model.recipe
    image = np.random.default_rng(0).integers(0, 256, (VIEW_SIZE, VIEW_SIZE), np.uint8)
    places = shape.template.astype(np.float32)
    view = View(image, places, np.ones(image.shape, bool))
    crop = Crop(image, np.column_stack([places, shape.mean[:, 2] / 2]).astype(np.float32))
    describer = FeatureExtractor(recipe.features, recipe.window)
    for number in range(_REHEARSED_FRAMES):
        describer.describe(view, crop, number / 30)
