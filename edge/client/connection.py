"""A client's socket to a rig, and the messages that come from it."""

from pathlib import Path
from typing import Any

import msgpack
import zmq

from edge.client.endpoints import MAX_PUBLIC_BYTES, checked
from edge.client.keys import as_client
from edge.errors import EdgeError, UsageError

QUEUED = 1000

type Message = tuple[str, dict[str, Any]]


def connect(kind: int, endpoint: str, keys: str | Path | None) -> zmq.Socket[bytes]:
    endpoint = checked(endpoint)
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger, socket.maxmsgsize, socket.rcvhwm = 0, MAX_PUBLIC_BYTES, QUEUED
    socket.ipv6 = "[" in endpoint
    try:
        if keys:
            as_client(socket, Path(keys))
        socket.connect(endpoint)
    except (zmq.ZMQError, EdgeError) as error:
        socket.close()
        raise UsageError(f"Cannot connect to {endpoint}: {error}") from None
    return socket


def unpack(parts: list[bytes], endpoint: str) -> Message:
    try:
        topic, packed = parts
        if isinstance(body := msgpack.unpackb(packed), dict):
            return topic.decode(), body
    except ValueError:
        pass
    raise EdgeError(f"What {endpoint} sends is not the stream of `edge run`.")
