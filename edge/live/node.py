"""One process's side of a run: its links, its heartbeat, its start and its end."""

import gc
import math
import os
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from edge.live.allocator import release_free_memory
from edge.live.plan import SUPERVISOR, Launch, processes
from edge.messages import Origin
from edge.transport.links import Publisher, Subscriber, poller_of
from edge.transport.states import ModelLoaded, Ready, State
from edge.transport.topics import End, Rebased, Start, Status, Stop

HEARTBEAT = 0.5
PATIENCE = 1.25
_LATE_BEAT = 0.05  # A heartbeat waits this long for other work, to spare a wake-up of its own.
_OVERHEARD = 0.05  # With no other work, an overheard message waits this long at most.
_GLANCE = 0.1
_REPEAT_END = 0.03
_RATE_WINDOW = 2.0
_USUAL_PAUSE = 0.25
_RELEASE_MEMORY = 10.0
_FAREWELL = 2.0


class Node:
    """`state`, `problem`, `drops`, `patience`, `failure` and `saved` go out with each heartbeat: see Status.

    If the supervisor is killed, `ended` is set, and the process has `grace` seconds left.
    """

    origin: Origin
    model: ModelLoaded

    def __init__(self, launch: Launch) -> None:
        self.plan, self.restarts, self.saved = launch.plan, launch.restarts, launch.saved
        self.flow = self.plan.flow()
        self.process = processes(self.plan)[launch.name]
        self.state, self.patience, self.drops = "waiting", PATIENCE, 0
        self.problem: str | None = None
        self.failure: str | None = None
        self.ended, self.grace = False, 0.0
        self._ready: Ready | None = None
        self._following = set(self.process.follows) or {SUPERVISOR}
        self._work: deque[tuple[float, float]] = deque()
        self._early: list[Any] = []
        self._next_beat = self._next_release = self._next_glance = 0.0
        self._inbox = Subscriber(depth=self.process.depth)
        self._aside = Subscriber(depth=self.process.depth) if self.process.overhears else None
        self._links = [link for link in (self._inbox, self._aside) if link]
        self.listen(Start, Rebased, End, *((Stop,) if SUPERVISOR in self._following else ()))

    def listen(self, *kinds: type, key: str = "") -> None:
        for link in self._links:
            link.listen(*kinds, key=key)

    def mute(self, *kinds: type) -> None:
        for link in self._links:
            link.mute(*kinds)

    def resume[S: State](self, fresh: S) -> S:
        """The state that the process before this one left, or else `fresh`. Changes to it are kept."""
        self.saved = state = self.saved if isinstance(self.saved, type(fresh)) else fresh
        return state

    def start(self, ready: Ready | None = None) -> Origin:
        """Join the run, and wait until every link of this process is up."""
        self._ready = ready
        gc.freeze()  # Or each full collection would walk the imported libraries, and stall a frame.
        gc.enable()
        name, links = self.process.name, self.plan.links
        sends_pictures = self.process.worker in ("camera", "source")
        self._outbox = Publisher(name, links[name], self.flow.queued_pictures if sends_pictures else 1000)
        overheard = self.process.overhears
        self._inbox.connect((links[other] for other in self.process.senders if other not in overheard), name)
        if self._aside:
            self._aside.connect((links[other] for other in overheard), name)
        news = poller_of(self._inbox.socket, self._outbox.socket)  # A new listener is told of at once.
        while self.state == "waiting":
            self.beat()
            news.poll(int(HEARTBEAT * 1000))
            for message in self._inbox.receive(0):
                if not isinstance(message, Start):
                    self._early.append(message)
                elif message.process == name:
                    self.origin, self.model, self.state = message.origin, message.model, "running"
        self.beat()
        return self.origin

    def now(self) -> float:
        return time.monotonic() - self.origin.monotonic

    def send(self, message: Any, key: str = "") -> None:
        self._outbox.send(message, key)

    def report(self, state: str, problem: str | None = None, patience: float = PATIENCE) -> None:
        self.state, self.problem, self.patience = state, problem, patience
        self.beat()

    def receive(self, timeout: float = math.inf) -> list[Any]:
        """The waiting messages, oldest first. It returns early for a heartbeat, and sets `ended`."""
        wait = min(timeout, self._next_beat + _LATE_BEAT - time.monotonic())
        wait = min(wait, _OVERHEARD) if self._aside else wait
        arrived, self._early = self._early or self._inbox.receive(wait), []
        if self._aside:  # Second, so that it holds all that was sent before those.
            arrived = self._aside.receive(0) + arrived
        if time.monotonic() >= self._next_beat:
            self.beat()
        messages = []
        for message in arrived:
            if isinstance(message, (End, Stop)):
                self._following.discard(message.process if isinstance(message, End) else SUPERVISOR)
                self.ended |= not self._following
            elif isinstance(message, Rebased):
                self.origin = message.origin
            elif not isinstance(message, Start):
                messages.append(message)
        return messages

    def glance(self) -> list[Any]:
        """For a loop that waits on a device. It looks for messages only now and then, since few come."""
        if (now := time.monotonic()) < self._next_glance:
            return []
        self._next_glance = now + _GLANCE
        return self.receive(0)

    def batches(self) -> Iterator[list[Any]]:
        while not self.ended:
            yield self.receive()

    def count(self, captured: float) -> None:
        """Note one piece of work, on something captured at that run time."""
        now = time.monotonic()
        self._work.append((now, now - self.origin.monotonic - captured))

    @property
    def lost(self) -> int:
        return sum(link.lost for link in self._links)

    def beat(self) -> None:
        now, work = time.monotonic(), self._work
        self._next_beat = now + HEARTBEAT
        while work and work[0][0] < now - _RATE_WINDOW:
            work.popleft()
        span = work[-1][0] - work[0][0] if work else 0
        # A stream that has stopped must not keep showing its last rate.
        span = max(span, now - _USUAL_PAUSE - work[0][0]) if work else 0
        timely = work and self.flow.real_time
        if now >= self._next_release:
            self._next_release = now + _RELEASE_MEMORY
            release_free_memory()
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
                failure=self.failure,
                ready=self._ready if self.state == "waiting" else None,
                saved=self.saved,
            )
        )

    def close(self) -> None:
        """A follower that lags may lose the End like any message, so it is repeated until they have left."""
        for link in self._links:
            link.close()
        name = self.process.name
        followers = {other.name for other in processes(self.plan).values() if name in other.follows}
        while True:
            self.beat()
            self.send(End(name))
            if followers.isdisjoint(self._outbox.listeners()):
                break
            time.sleep(_REPEAT_END)
        self._outbox.close(_FAREWELL)
