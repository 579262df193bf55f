"""The two ends of a PUB/SUB link between the processes of a run."""

import os
import socket
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import zmq

from edge.runtime.topics import TOPICS
from edge.runtime.wire import MAX_BUFFER_BYTES, decode, encode

# A subscriber also subscribes to its own name. This sign sorts after all topics, so that name arrives last.
_HELLO = b"~"
_BATCH = 256
_RECONNECT_MS = 50
_LONGEST_FOLDER = 64  # An ipc path has room for about 100 bytes.
_EVENTS, _READABLE, _MORE = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.SNDMORE)


@contextmanager
def private_folder() -> Iterator[str]:
    """A folder of this run's own, which only its owner can enter."""
    parent = "/tmp" if len(os.fsencode(tempfile.gettempdir())) > _LONGEST_FOLDER and zmq.has("ipc") else None
    with tempfile.TemporaryDirectory(prefix="edge-run-", dir=parent) as folder:
        yield folder


def private_endpoints(folder: str, names: Iterable[str]) -> dict[str, str]:
    if os.name == "posix":
        return {name: f"ipc://{folder}/{index}" for index, name in enumerate(names)}
    probes = {name: socket.create_server(("127.0.0.1", 0)) for name in names}
    endpoints = {name: f"tcp://127.0.0.1:{probe.getsockname()[1]}" for name, probe in probes.items()}
    for probe in probes.values():
        probe.close()
    return endpoints


def readable(link: zmq.Socket[bytes]) -> bool:
    return bool(link.get(_EVENTS) & _READABLE)  # type: ignore[operator]


class Publisher:
    """Never waits: past `depth` messages (0 for no limit), a listener that lags loses the new ones."""

    def __init__(self, name: str, endpoint: str, depth: int = 1000) -> None:
        self._name = name
        self._sent: Counter[bytes] = Counter()
        self._subscriptions: set[bytes] = set()
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.XPUB)
        self._socket.set(zmq.SNDHWM, depth)
        self._socket.bind(endpoint)

    def send(self, message: Any, camera: str = "") -> None:
        topic = TOPICS[type(message)] + (f"{camera}/".encode() if camera else b"")
        self._sent[topic] += 1
        *parts, last = topic, *encode((self._name, self._sent[topic], message))
        for part in parts:
            self._socket.send(part, _MORE)
        self._socket.send(last)

    def listeners(self) -> tuple[str, ...]:
        """The names of the subscribers whose subscriptions have arrived."""
        while readable(self._socket):
            notice = self._socket.recv()
            (self._subscriptions.add if notice[0] else self._subscriptions.discard)(notice[1:])
        return tuple(sorted(name[1:-1].decode() for name in self._subscriptions if name.startswith(_HELLO)))

    def close(self, linger: float = 0) -> None:
        self._socket.close(int(linger * 1000))


class Subscriber:
    """`lost` counts the messages that are missing from a sender's sequence."""

    def __init__(self, endpoints: Iterable[str] = (), depth: int = 1000) -> None:
        self.lost = 0
        self._topics: set[bytes] = set()
        self._seen: dict[tuple[str, bytes], int] = {}
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self.socket.set(zmq.RCVHWM, depth)
        self.socket.set(zmq.MAXMSGSIZE, MAX_BUFFER_BYTES)
        self.socket.set(zmq.RECONNECT_IVL, _RECONNECT_MS)
        self._poller = zmq.Poller()
        self._poller.register(self.socket, zmq.POLLIN)
        self.connect(endpoints)

    def connect(self, endpoints: Iterable[str], name: str = "") -> None:
        """With a `name`, each sender learns when the subscriptions made so far have reached it."""
        if name:
            self.socket.subscribe(_HELLO + f"{name}/".encode())
        for endpoint in endpoints:
            self.socket.connect(endpoint)

    def listen(self, *kinds: type, camera: str = "") -> None:
        for topic in {
            TOPICS[kind] + (f"{camera}/".encode() if camera else b"") for kind in kinds
        } - self._topics:
            self._topics.add(topic)
            self.socket.subscribe(topic)

    def mute(self, *kinds: type) -> None:
        for topic in {TOPICS[kind] for kind in kinds} & self._topics:
            self._topics.remove(topic)
            self.socket.unsubscribe(topic)
            self._seen = {key: number for key, number in self._seen.items() if not key[1].startswith(topic)}

    def receive(self, timeout: float) -> list[Any]:
        """The messages that are waiting, or that come first within `timeout` seconds."""
        messages: list[Any] = []
        if timeout > 0 and not self._poller.poll(int(timeout * 1000) + 1):
            return messages
        while len(messages) < _BATCH and readable(self.socket):
            topic, parts = self.socket.recv(), [self.socket.recv(copy=False)]
            while parts[-1].more:
                parts.append(self.socket.recv(copy=False))
            sender, number, message = decode([part.buffer for part in parts])
            self.lost += max(0, number - self._seen.get((sender, topic), number) - 1)
            self._seen[sender, topic] = number
            messages.append(message)
        return messages

    def close(self) -> None:
        self.socket.close(0)
