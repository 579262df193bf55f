"""The source process of a video or a recording: in real time, or as fast as its frames are stored."""

from collections import Counter
from itertools import chain
from typing import Any

from edge.capture.files import find_inputs, open_input
from edge.capture.stream import Stream
from edge.errors import EdgeError, UsageError
from edge.live.node import HEARTBEAT, Node
from edge.live.plan import SUPERVISOR
from edge.messages import Control, Frame, ImuSample
from edge.transport.topics import Done, RecordRequest

_IN_FLIGHT = 6
_SLOW_READ = 10.0  # Seconds that a decoder's threads, or a network disk, may take over one frame.


def open_source(source: str, fps: float | None) -> Stream:
    inputs = find_inputs([source], fps)
    if len(inputs) != 1:
        raise UsageError(
            f"{source} holds {len(inputs)} inputs, and `edge run` takes one. "
            "Give --fps for a folder of frames, or use `edge analyze`."
        )
    return open_input(inputs[0])


class _Player:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._fast = node.plan.options.fast
        self._recording = bool(node.plan.options.record)
        self._sent = 0
        self._stored = Counter(dict.fromkeys((SUPERVISOR, *node.process.hears), 0))

    def play(self, message: Frame | ImuSample | Control) -> None:
        node = self._node
        at = _time(message)
        if isinstance(message, Frame) and message.jpeg is None and self._recording:
            message = _compressed(message)
        self._hear(node.receive(0))
        while not node.ended and (wait := self._wait(at)) > 0:
            self._hear(node.receive(wait))
        if node.ended:
            return
        if isinstance(message, Frame):
            self._sent += 1
            if self._fast:
                node.send(message.stamp)  # Its place among the events, for classification.
            node.send(message, message.stamp.camera)
            node.count(at)
        else:
            node.send(message)

    def _wait(self, at: float) -> float:
        if self._fast:
            return HEARTBEAT if self._sent - min(self._stored.values()) >= _IN_FLIGHT else 0
        return at - self._node.now()

    def _hear(self, messages: list[Any]) -> None:
        for message in messages:
            if isinstance(message, Done):
                self._stored[message.process] += 1
            elif isinstance(message, RecordRequest):
                self._recording = self._recording or message.path is not None


def _time(message: Frame | ImuSample | Control) -> float:
    return message.stamp.time if isinstance(message, Frame) else message.time


def _compressed(frame: Frame) -> Frame:
    """Here and not in the recorder, so that a replay sees the same pixels as this run."""
    from edge.recording.writer import jpeg_of

    return Frame(frame.stamp, jpeg_of(frame))


def play(node: Node) -> None:
    messages = iter(open_source(node.plan.source, node.plan.options.fps))
    if (first := next(messages, None)) is None:
        raise EdgeError(f"{node.plan.source} holds no frames.")
    node.memory["first_time"], node.patience = _time(first), _SLOW_READ
    node.listen(Done, RecordRequest)
    node.start()
    player = _Player(node)
    try:
        for message in chain([first], messages):
            player.play(message)
            if node.ended:
                break
    except EdgeError as error:  # What could be read has been sent, and still passes through every stage.
        node.memory["failure"] = str(error)
