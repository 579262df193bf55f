"""A run with --fast. The source waits for the slowest process, so the rows are those of `edge analyze`."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, override

from edge.errors import EdgeError
from edge.live.flow.policy import Flow
from edge.live.spool import Spool
from edge.messages import Event, Frame, Scene, Stamp
from edge.transport.topics import Done, IdentityResult

if TYPE_CHECKING:
    from edge.live.node import Node

_IN_FLIGHT = 6  # frames between the source and the writers
_SPOOLED_BYTES = 2**25


class Waiting(Flow):
    real_time = False
    queued_pictures = 0
    gather = event_hold = 0.0

    def __init__(self) -> None:
        self._sent = self._acknowledged = 0
        self._written: dict[str, int] = {}

    @override
    def play(self, node: Node, message: Frame | Event, hear: Callable[[Any], None]) -> None:
        def is_ahead() -> bool:
            return self._sent - min(self._written.get(name, 0) for name in node.process.senders) >= _IN_FLIGHT

        while True:
            for heard in node.receive() if is_ahead() else node.receive(0):
                if isinstance(heard, Done):
                    self._written[heard.process] = heard.frames
                else:
                    hear(heard)
            if node.ended:
                return
            if not is_ahead():
                break
        if isinstance(message, Frame):
            self._sent += 1
            node.send(message.stamp)  # Its place among the events, for classification.
        node.send(message, message.stamp.camera if isinstance(message, Frame) else "")

    @override
    def frames_to_track(self, node: Node) -> Iterator[Frame]:
        for batch in node.batches():
            yield from batch

    @override
    def scenes_to_identify(self, node: Node, waiting: list[Scene]) -> list[Scene]:
        return waiting

    @override
    def messages_to_classify(self, node: Node) -> Iterator[Scene | Event]:
        """In the file's order. A frame waits for its scene, and for who is in it."""
        order: deque[Stamp | Event] = deque()
        scenes: dict[str, deque[Scene]] = defaultdict(deque)
        identities: dict[str, deque[IdentityResult]] = defaultdict(deque)
        identifies = bool(node.plan.settings.gallery)
        for batch in node.batches():
            for message in batch:
                if isinstance(message, Scene):
                    scenes[message.stamp.camera].append(message)
                elif isinstance(message, IdentityResult):
                    identities[message.camera].append(message)
                else:
                    order.append(message)
            while order:
                if not isinstance(head := order[0], Stamp):
                    yield head
                elif scenes[head.camera] and (identities[head.camera] or not identifies):
                    yield from identities[head.camera].popleft().identified if identifies else ()
                    yield scenes[head.camera].popleft()
                else:
                    break
                order.popleft()
        if order:
            raise EdgeError("Some frames never reached classification.")

    @override
    def must_drop(self, spool: Spool[Any]) -> bool:
        return False

    @override
    def acknowledge(self, send: Callable[[Any], None], writer: str, frames: int, spool: Spool[Any]) -> None:
        if frames > self._acknowledged and spool.size < _SPOOLED_BYTES:
            self._acknowledged = frames
            send(Done(writer, frames))
