"""What leaves a run: the public stream, and the sockets on which it takes requests."""

from contextlib import ExitStack
from typing import Any

import msgpack
import zmq

from edge.client.endpoints import CONTROL, PUBLISH, InUse, admit_listed_clients, bind
from edge.live.plan import Plan
from edge.messages import Control, ImuSample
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
