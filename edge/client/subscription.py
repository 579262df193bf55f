"""Reads a rig's public stream."""

import time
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


class Subscription:
    """Connects at once, and again whenever the rig returns. Iterating gives (topic, body).

    It ends when a file has finished. `notice` is told when the rig falls silent, stops or has a problem.
    With `latest`, a reader that falls behind gets each face's newest row, and not those in between.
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
        self._pending: dict[tuple[str, Any], dict[str, Any]] = {}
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
            while self._pending or self._finished is None:
                if not self._pending:
                    self._wait()
                    self._take()
                if self._latest:
                    self._catch_up()
                if self._pending:
                    key = next(iter(self._pending))
                    yield key[0], self._pending.pop(key)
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
            # A marker is an event, so a newer one never takes its place.
            key = (topic, object() if topic == "marker" else body.get("face"))
            self._pending[key] = body
            self._pending = {
                (other, face): row
                for (other, face), row in self._pending.items()
                if other != topic or row.get("frame") == body.get("frame")
            }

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

    With `latest`, skip to the newest rows. With a `timeout`, raise EdgeError after so many silent seconds.
    """
    return (body for _, body in messages(endpoint, (topic,), latest=latest, keys=keys, timeout=timeout))
