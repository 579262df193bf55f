"""One process's side of a run: its links, its heartbeat, its start and its end."""

import gc
import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from edge.live.plan import SUPERVISOR, Launch, processes
from edge.messages import Origin
from edge.transport.links import Publisher, Subscriber, poller_of
from edge.transport.topics import End, Start, Status, Stop

HEARTBEAT = 0.25
PATIENCE = 1.25
_LATE_BEAT = 0.05  # A heartbeat waits this long for other work, to spare a wake-up of its own.
_REPEAT_END = 0.03
_RATE_WINDOW = 2.0
_QUEUED_PICTURES = 64
_FAREWELL = 2.0


class Node:
    """`state`, `problem`, `drops` and `patience` go out with each heartbeat, and so does `memory`.

    `remember` gives what to add to the memory just before. A `failure` in it makes the run end with that
    message and exit code 1.
    """

    origin: Origin
    models: dict[str, str]

    def __init__(self, launch: Launch) -> None:
        self.plan, self.restarts, self.memory = launch.plan, launch.restarts, launch.memory
        self.process = processes(self.plan)[launch.name]
        self.state, self.patience, self.drops = "waiting", PATIENCE, 0
        self.problem: str | None = None
        self.remember: Callable[[], dict[str, Any]] = dict
        self.ended = False
        self._following = set(self.process.follows) or {SUPERVISOR}
        self._work: deque[tuple[float, float]] = deque()
        self._early: list[Any] = []
        self._next_beat = 0.0
        self._inbox = Subscriber(depth=self.process.depth)
        self.listen, self.mute = self._inbox.listen, self._inbox.mute
        self.listen(Start, End, *(() if self.process.follows else (Stop,)))

    def start(self) -> Origin:
        """Join the run, and wait until every link of this process is up."""
        gc.freeze()  # Or each full collection would walk the imported libraries, and stall a frame.
        gc.enable()
        name, links = self.process.name, self.plan.links
        depth = 1000 if self.process.follows or name == "imu" else _QUEUED_PICTURES
        self._outbox = Publisher(
            name, links[name], 0 if self.plan.options.fast and name == "source" else depth
        )
        self._inbox.connect((links[sender] for sender in self.process.senders), name)
        news = poller_of(self._inbox.socket, self._outbox.socket)  # A new listener is told of at once.
        while self.state == "waiting":
            self.beat()
            news.poll(int(HEARTBEAT * 1000))
            for message in self._inbox.receive(0):
                if not isinstance(message, Start):
                    self._early.append(message)
                elif message.process == name:
                    self.origin, self.models, self.state = message.origin, message.models, "running"
        self.beat()
        return self.origin

    def now(self) -> float:
        return time.monotonic() - self.origin.monotonic

    def send(self, message: Any, camera: str = "") -> None:
        self._outbox.send(message, camera)

    def receive(self, timeout: float = math.inf) -> list[Any]:
        """The waiting messages, oldest first. It returns early for a heartbeat, and sets `ended`."""
        wait = min(timeout, self._next_beat + _LATE_BEAT - time.monotonic())
        arrived, self._early = self._early or self._inbox.receive(wait), []
        if time.monotonic() >= self._next_beat:
            self.beat()
        messages = []
        for message in arrived:
            if isinstance(message, (End, Stop)):
                self._following.discard(message.process if isinstance(message, End) else SUPERVISOR)
                self.ended = not self._following
            elif not isinstance(message, Start):
                messages.append(message)
        return messages

    def batches(self) -> Iterator[list[Any]]:
        while not self.ended:
            yield self.receive()

    def count(self, captured: float) -> None:
        """Note one piece of work, on something captured at that run time."""
        now = time.monotonic()
        self._work.append((now, now - self.origin.monotonic - captured))

    @property
    def lost(self) -> int:
        return self._inbox.lost

    def beat(self) -> None:
        now, work = time.monotonic(), self._work
        self._next_beat = now + HEARTBEAT
        while work and work[0][0] < now - _RATE_WINDOW:
            work.popleft()
        span = work[-1][0] - work[0][0] if work else 0
        # A stream that has stopped must not keep showing its last rate.
        span = max(span, now - HEARTBEAT - work[0][0]) if work else 0
        timely = work and not self.plan.options.fast
        self.memory.update(self.remember())
        self.send(
            Status(
                self.process.name,
                os.getpid(),
                self.state,
                self._outbox.listeners(),
                self.patience,
                rate=(len(work) - 1) / span if span > 0 else 0.0,
                latency=sum(latency for _, latency in work) / len(work) if timely else None,
                drops=self.drops + self.lost,
                problem=self.problem,
                memory=self.memory,
            )
        )

    def close(self) -> None:
        """A follower that lags may lose the End like any message, so it is repeated until they have left."""
        self._inbox.close()
        name = self.process.name
        followers = {other.name for other in processes(self.plan).values() if name in other.follows}
        while True:
            self.beat()
            self.send(End(name))
            if followers.isdisjoint(self._outbox.listeners()):
                break
            time.sleep(_REPEAT_END)
        self._outbox.close(_FAREWELL)
