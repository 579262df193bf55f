"""A run in real time. Nothing waits for a process that is behind: it skips to the newest frame."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, override

from edge.live.flow.policy import Flow, time_of
from edge.live.spool import Spool
from edge.messages import Control, Event, Frame, ImuSample, Scene
from edge.transport.topics import RECEIPT_EVERY, IdentityResult, Postponed, Rebased, Result

if TYPE_CHECKING:
    from edge.live.node import Node

_IN_FLIGHT = RECEIPT_EVERY + 1  # frames of each camera between tracking and classification
_BACKLOG = 4  # So many frames may wait out a hiccup. With more, tracking skips to the newest.
_RECEIPT_TIMEOUT = 0.5  # A frame that is not classified by then went down with a later process.
_LONGEST_PAUSE = 60.0  # Seconds. A file's longer pause is played as one of a second.
_INSTANT = 1e-6


class Dropping(Flow):
    real_time = True
    queued_pictures = 64
    gather = 0.1  # Waking for every message would cost more than writing it.
    event_hold = 0.25

    @override
    def play(self, node: Node, message: Frame | Event, hear: Callable[[Any], None]) -> None:
        if (pause := time_of(message) - node.now()) > _LONGEST_PAUSE:
            origin, skipped = node.origin, pause - 1
            lsl = (
                origin.lsl - skipped if origin.lsl is not None and node.plan.options.uses_lsl else origin.lsl
            )
            node.origin = replace(origin, monotonic=origin.monotonic - skipped, lsl=lsl)
            node.send(Rebased(node.origin, skipped))
        while True:
            for heard in node.receive(time_of(message) - node.now()):
                hear(heard)
            if node.ended:
                return
            if node.now() >= time_of(message):
                break
        node.send(message, message.stamp.camera if isinstance(message, Frame) else "")

    @override
    def frames_to_track(self, node: Node) -> Iterator[Frame]:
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
                elif isinstance(message, Result):
                    while in_flight and in_flight[0][0] <= message.stamp.frame:
                        in_flight.popleft()
            if len(waiting) > _BACKLOG:
                node.drops += len(waiting) - 1
                waiting = deque([waiting[-1]])
            elif may_send():
                yield (frame := waiting.popleft())
                in_flight.append((frame.stamp.frame, time.monotonic()))

    @override
    def scenes_to_identify(self, node: Node, waiting: list[Scene]) -> list[Scene]:
        newest = list({scene.stamp.camera: scene for scene in waiting}.values())
        node.drops += len(waiting) - len(newest)
        return newest

    @override
    def messages_to_classify(self, node: Node) -> Iterator[Scene | Event]:
        """An event that comes late is postponed, in the recording too, so that a replay agrees."""
        newest = -math.inf
        for batch in node.batches():
            for message in sorted(batch, key=lambda message: isinstance(message, Scene)):
                if isinstance(message, IdentityResult):
                    yield from message.identified
                    continue
                if isinstance(message, Scene):
                    newest = max(newest, message.stamp.time)
                elif _changes_rows(message) and message.time <= newest:
                    newest += _INSTANT
                    node.send(Postponed(message.time, newest))
                    message = replace(message, time=newest)
                yield message

    @override
    def must_drop(self, spool: Spool[Any]) -> bool:
        return spool.is_full

    @override
    def acknowledge(self, send: Callable[[Any], None], writer: str, frames: int, spool: Spool[Any]) -> None:
        """No source listens."""


def _changes_rows(event: object) -> bool:
    is_calibration = isinstance(event, Control) and event.command in ("calibrate", "clear_calibration")
    return is_calibration or isinstance(event, ImuSample)
