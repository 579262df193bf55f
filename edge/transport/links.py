"""The two ends of a PUB/SUB link between the processes of a run."""

import os
import socket
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import zmq

from edge.transport.topics import TOPICS
from edge.transport.wire import MAX_BUFFER_BYTES, Encoder, decode

# A subscriber also subscribes to its own name. This sign sorts after all topics, so that name arrives last.
_HELLO = b"~"
# The topic shares a part with the body, since each part costs a call. Between them stands a byte that no
# text has, and then the number of parts that follow.
_END_OF_TOPIC = b"\xff"
_BATCH = 256
_RECONNECT_MS = 50
_LONGEST_FOLDER = 64  # An ipc path has room for about 100 bytes.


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


def poller_of(*sockets: zmq.Socket[bytes]) -> zmq.Poller:
    poller = zmq.Poller()
    for readable in sockets:
        poller.register(readable, zmq.POLLIN.value)
    return poller


def _topic(kind: type, key: str) -> bytes:
    """A `key`, such as a camera's name, lets a subscriber take only some messages of a kind."""
    return TOPICS[kind] + f"{key}/".encode() if key else TOPICS[kind]


class Publisher:
    """Never waits: past `depth` messages (0 for no limit), a listener that lags loses the new ones."""

    def __init__(self, name: str, endpoint: str, depth: int = 1000) -> None:
        self._name = name
        self._sent: Counter[bytes] = Counter()
        self._listeners: set[str] = set()
        self._encoder = Encoder()
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.XPUB)
        self.socket.set(zmq.SNDHWM, depth)
        self.socket.bind(endpoint)
        self._poller = poller_of(self.socket)

    def send(self, message: Any, key: str = "") -> None:
        topic = _topic(type(message), key)
        self._sent[topic] += 1
        body, *buffers = self._encoder.encode((self._name, self._sent[topic], message))
        head = b"%b%b%c%b" % (topic, _END_OF_TOPIC, len(buffers), body)
        if buffers:
            self.socket.send(head, zmq.SNDMORE)
        self.socket.send(buffers[0] if buffers else head)

    def listeners(self) -> tuple[str, ...]:
        """The names of the subscribers whose subscriptions have arrived."""
        while self._poller.poll(0):
            notice = self.socket.recv()
            if notice.startswith(_HELLO, 1):
                name = notice[2:-1].decode()
                (self._listeners.add if notice[0] else self._listeners.discard)(name)
        return tuple(sorted(self._listeners))

    def close(self, linger: float = 0) -> None:
        self.socket.close(int(linger * 1000))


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
        self._poller = poller_of(self.socket)
        self.connect(endpoints)

    def connect(self, endpoints: Iterable[str], name: str = "") -> None:
        """With a `name`, each sender learns when the subscriptions made so far have reached it."""
        if name:
            self.socket.subscribe(_HELLO + f"{name}/".encode())
        for endpoint in endpoints:
            self.socket.connect(endpoint)

    def listen(self, *kinds: type, key: str = "") -> None:
        for topic in {_topic(kind, key) for kind in kinds} - self._topics:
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
        wait = int(timeout * 1000) + 1 if timeout > 0 else 0
        while len(messages) < _BATCH and self._poller.poll(0 if messages else wait):
            topic, _, rest = self.socket.recv().partition(_END_OF_TOPIC)
            buffers = [self.socket.recv(copy=False).buffer] if rest[0] else []
            sender, number, message = decode([rest[1:], *buffers])
            self.lost += max(0, number - self._seen.get((sender, topic), number) - 1)
            self._seen[sender, topic] = number
            messages.append(message)
        return messages

    def close(self) -> None:
        self.socket.close(0)
