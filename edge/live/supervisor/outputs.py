"""What leaves a run: the public stream, the control sockets' addresses and the file of --out."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import msgpack
import zmq

from edge.client.endpoints import CONTROL, PUBLISH, InUse, admit_listed_clients, bind
from edge.errors import EdgeError
from edge.live.plan import Plan
from edge.messages import Control, ImuSample
from edge.rows.writers import Writer, open_writer
from edge.transport.topics import Health, Result

_QUEUED = 2000  # for each subscriber; a slower one loses the messages after these
_FAREWELL_MS = 1500


class Sockets:
    def __init__(self, plan: Plan, cleanup: ExitStack) -> None:
        options, keys = plan.options, plan.options.keys
        context = admit_listed_clients(keys, cleanup) if keys else cleanup.enter_context(zmq.Context())
        self.stream, self.public_control, self.private_control = (
            cleanup.enter_context(context.socket(kind)) for kind in (zmq.XPUB, zmq.ROUTER, zmq.ROUTER)
        )
        for socket in (self.stream, self.public_control, self.private_control):
            socket.linger, socket.sndhwm = _FAREWELL_MS, _QUEUED
        self._imu_prefixes: set[bytes] = set()
        self._pack = msgpack.Packer(unicode_errors="backslashreplace").pack
        self.stream.bind(plan.stream)
        self.private_control.bind(plan.control)
        self.publishes_on = bind(self.stream, options.publish, "--publish", keys)
        try:
            self.marks_on = bind(self.public_control, options.control or CONTROL, "--control", keys)
        except InUse:
            # A second run that was moved with --publish leaves the default address to the first.
            if options.control or options.publish == PUBLISH:
                raise
            self.marks_on = bind(self.public_control, "tcp://127.0.0.1:*", "--control", keys)

    def imu_is_wanted(self) -> bool:
        """Take the notice that is waiting on `stream`: a topic's first subscriber came, or its last left."""
        notice = self.stream.recv()
        if b"\1imu".startswith(notice):
            self._imu_prefixes.add(notice[1:])
        elif b"\0imu".startswith(notice):
            self._imu_prefixes.discard(notice[1:])
        return bool(self._imu_prefixes)

    def publish(self, topic: str, body: dict[str, Any]) -> None:
        packed = self._pack(body)
        self.stream.send(topic.encode(), zmq.SNDMORE)
        self.stream.send(packed)

    def relay(self, message: object) -> None:
        """Publish an inner message, if it is one that the stream carries."""
        if isinstance(message, Result):
            for row in message.rows:
                self.publish(f"prediction/{message.stamp.camera}", row)
        elif isinstance(message, ImuSample):
            self.publish("imu", {name: getattr(message, name) for name in ("time", "yaw", "pitch", "roll")})
        elif isinstance(message, Control) and message.command == "mark":
            self.publish("marker", {"time": message.time, "text": message.arguments.get("text", "")})
        elif isinstance(message, Health):
            self.publish("health", message.body)


class RowFile:
    """The file of --out. A full disk ends it and sets `failure`, and the run goes on."""

    def __init__(self, plan: Plan, say: Callable[[str], None]) -> None:
        self.failure: EdgeError | None = None
        self._options, self._say = plan.options, say
        self._open = ExitStack()
        self._writer: Writer | None = None

    def open(self, columns: Sequence[str]) -> None:
        if self._options.out:
            self._writer = self._open.enter_context(
                open_writer(self._options.out, columns, self._options.force)
            )

    def write(self, result: Result) -> None:
        self._attempt(lambda writer: writer.write(result.rows))

    def flush(self) -> None:
        self._attempt(lambda writer: writer.flush())

    def close(self) -> None:
        self._attempt(lambda _: self._open.close())
        self._writer = None

    def _attempt(self, action: Callable[[Writer], None]) -> None:
        try:
            if self._writer:
                action(self._writer)
        except OSError as error:
            self._writer = None
            self.failure = EdgeError(f"{self._options.out} is incomplete: {error.strerror or error}.")
            self._say(str(self.failure))
            with suppress(OSError):
                self._open.close()
