"""Reads a rig's public stream."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import zmq

from edge.client.connection import QUEUED, Message, connect, unpack
from edge.client.endpoints import PUBLISH
from edge.errors import EdgeError, UsageError, unknown
from edge.messages import Row

TOPICS = ("prediction", "imu", "marker", "health", "end")
SILENCE = 3.0  # A living rig sends its health each second.


def frame_of(body: dict[str, Any]) -> object:
    """Equal for the rows of one frame, and for nothing else. `faces` cannot say when a frame is whole."""
    return (body.get("camera"), body["frame"], body.get("time")) if "frame" in body else object()


class Subscription:
    """Connects at once, and again whenever the rig returns. Iterating gives (topic, body).

    It ends when a file has finished. `notice` is told when the rig falls silent, stops or has a problem.
    With `latest`, a reader that falls behind skips to each camera's newest frame, and gets all its rows.
    """

    def __init__(
        self,
        endpoint: str = PUBLISH,
        topics: Sequence[str] = ("prediction",),
        *,
        latest: bool = False,
        keys: str | Path | None = None,
        timeout: float | None = None,
        notice: Callable[[str], None] = lambda _: None,
    ) -> None:
        for topic in topics:
            if topic not in TOPICS and not topic.startswith("prediction/"):
                raise UsageError(unknown("topic", topic, (*TOPICS, "prediction/CAMERA")))
        self._endpoint, self._topics, self._keys = endpoint, tuple(topics), keys
        self._latest, self._timeout, self._notice = latest, timeout, notice
        self._due: deque[Message] = deque()
        self._newest: dict[str, list[Message]] = {}  # by topic: what a newer message may still replace
        self._begun: dict[str, object] = {}  # by topic: the frame whose rows are being handed over
        self._told: list[str] = []
        self._finished: dict[str, Any] | None = None
        self._socket = self._open()

    def _open(self) -> zmq.Socket[bytes]:
        socket = connect(zmq.SUB, self._endpoint, self._keys)
        for topic in {*self._topics, "health", "end"}:
            socket.subscribe(topic)
        return socket

    def __iter__(self) -> Iterator[Message]:
        try:
            while self._due or self._newest or self._finished is None:
                if not (self._due or self._newest):
                    self._wait()
                    self._take()
                if self._latest:
                    self._catch_up()
                if self._newest and not self._due:
                    topic = next(iter(self._newest))
                    self._due += self._newest.pop(topic)
                    self._begun[topic] = frame_of(self._due[0][1])
                if self._due:
                    yield self._due.popleft()
        finally:
            self._socket.close()
        if error := self._finished.get("error"):
            raise EdgeError(f"The run ended with an error: {error}")

    def _wait(self) -> None:
        deadline = time.monotonic() + (float("inf") if self._timeout is None else self._timeout)
        while not self._socket.poll(int(max(0, min(SILENCE, deadline - time.monotonic())) * 1000)):
            silent = f"Nothing from {self._endpoint}: no rig runs there, or it wants other keys (--keys)."
            if time.monotonic() + 0.001 >= deadline:
                raise EdgeError(silent)
            self._tell([f"{silent} Waiting."])
            # After a refused key or an oversize message, ZeroMQ never tries that connection again.
            self._socket.close()
            self._socket = self._open()

    def _catch_up(self) -> None:
        taken, deadline = 0, time.monotonic() + 1
        # After a full queue, more is still on its way from the rig's side.
        while self._finished is None and self._socket.poll(10 if taken >= QUEUED // 2 else 0):
            self._take()
            taken += 1
            if time.monotonic() > deadline:
                break

    def _take(self) -> None:
        topic, body = unpack(self._socket.recv_multipart(), self._endpoint)
        if topic == "health":
            self._tell(body.get("problems", []))
        elif topic == "end" and body.get("reason") == "finished":
            self._finished = body
        elif topic == "end":
            self._tell([f"The rig has {body.get('reason')}. Waiting for it to return."])
        if any(topic == wanted or topic.startswith(f"{wanted}/") for wanted in self._topics):
            self._queue(topic, body)

    def _queue(self, topic: str, body: dict[str, Any]) -> None:
        frame, waiting = frame_of(body), self._newest.get(topic)
        # A marker is an event, so a newer one never takes its place.
        if topic == "marker" or frame == self._begun.get(topic):
            self._due.append((topic, body))
        elif waiting and frame == frame_of(waiting[0][1]):
            waiting.append((topic, body))
        else:
            self._newest[topic] = [(topic, body)]

    def _tell(self, notices: list[str]) -> None:
        for notice in notices:
            if notice not in self._told:
                self._notice(notice)
        if self._told and not notices:
            self._notice("The rig is running.")
        self._told = notices


def messages(endpoint: str = PUBLISH, topics: Sequence[str] = TOPICS, **options: Any) -> Iterator[Message]:
    """Yield (topic, body). The options are those of Subscription."""
    return iter(Subscription(endpoint, topics, **options))


def subscribe(
    endpoint: str = PUBLISH,
    *,
    topic: str = "prediction",
    latest: bool = False,
    keys: str | Path | None = None,
    timeout: float | None = None,
) -> Iterator[Row]:
    """Yield a running rig's rows until its file has finished, waiting for a rig that stops to return.

    With `latest`, skip to the newest frame. With a `timeout`, raise EdgeError after so many silent seconds.
    """
    return (body for _, body in messages(endpoint, (topic,), latest=latest, keys=keys, timeout=timeout))
