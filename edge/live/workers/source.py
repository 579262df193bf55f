"""The process that plays a video or a recording."""

from itertools import chain

from edge.capture.files import find_inputs, open_input
from edge.capture.stream import Input
from edge.errors import EdgeError, UsageError
from edge.live.flow.policy import time_of
from edge.live.node import Node
from edge.live.options import RunOptions
from edge.messages import Frame
from edge.transport.states import FileOpened
from edge.transport.topics import Done, StartRecording

_SLOW_READ = 10.0  # Seconds that a decoder's threads, or a network disk, may take over one frame.


def find_source(source: str, options: RunOptions) -> Input:
    inputs = find_inputs([source], options.fps, options.start, options.end)
    if len(inputs) != 1:
        raise UsageError(
            f"{source} holds {len(inputs)} inputs, and `edge run` takes one. "
            "Give --fps for a folder of frames, or use `edge analyze`."
        )
    return inputs[0]


def main(node: Node) -> None:
    messages = iter(open_input(find_source(node.plan.source, node.plan.options)))
    opening = []
    for message in messages:
        opening.append(message)
        if isinstance(message, Frame):  # A marker or a resting face may be far older.
            break
    else:
        raise EdgeError(f"{node.plan.source} holds no frames.")
    is_recorded = bool(node.plan.options.record)

    def hear(message: object) -> None:
        nonlocal is_recorded
        is_recorded = is_recorded or isinstance(message, StartRecording)

    node.patience = _SLOW_READ
    node.listen(Done, StartRecording)
    node.start(FileOpened(time_of(opening[-1])))
    try:
        for message in chain(opening, messages):
            if isinstance(message, Frame) and message.jpeg is None and is_recorded:
                message = _compressed(message)
            node.flow.play(node, message, hear)
            if node.ended:
                break
            if isinstance(message, Frame):
                node.count(message.stamp.time)
    except EdgeError as error:  # What could be read has been sent, and still passes through every stage.
        node.failure = str(error)


def _compressed(frame: Frame) -> Frame:
    """Here and not in the recorder, so that a replay sees the same pixels as this run."""
    from edge.recording.writer import jpeg_of

    return Frame(frame.stamp, jpeg_of(frame))
