"""Sends a rig markers and other control requests."""

from pathlib import Path
from typing import Any

import msgpack
import zmq

from edge.client.connection import connect, unpack
from edge.client.endpoints import CONTROL, MAX_PUBLIC_BYTES
from edge.errors import EdgeError, UsageError

MAX_MARK_LENGTH = 4096


def request(
    endpoint: str, command: str, *, keys: str | Path | None = None, timeout: float = 20.0, **arguments: Any
) -> dict[str, Any]:
    """Send one control request and give its reply. Raises EdgeError if it is refused or not answered."""
    packed = msgpack.packb({"command": command, **arguments}, default=str, unicode_errors="backslashreplace")
    if len(packed) > MAX_PUBLIC_BYTES:
        raise UsageError(f"A request may have {MAX_PUBLIC_BYTES >> 20} MB at most.")
    with connect(zmq.REQ, endpoint, keys) as socket:
        socket.sndtimeo = socket.rcvtimeo = int(timeout * 1000)  # Sending blocks once a key is refused.
        try:
            socket.send(packed)
            _, reply = unpack([b"", *socket.recv_multipart()], endpoint)
        except zmq.Again:
            raise EdgeError(
                f"No answer from {endpoint}: no rig runs there, or it wants other keys."
            ) from None
    if not reply.get("ok"):
        raise EdgeError(reply.get("error"))
    return reply


def mark(
    text: str,
    endpoint: str = CONTROL,
    *,
    time: float | None = None,
    keys: str | Path | None = None,
    timeout: float = 3.0,
) -> float:
    """Put a marker in the rig's stream and recording, and give its time, in the seconds of the rows.

    The rig stamps it on arrival, unless `time` says when it happened, in those same seconds:

        mark("smile began", time=row["time"])
    """
    at = None if time is None else float(time)
    return float(request(endpoint, "mark", text=text, time=at, keys=keys, timeout=timeout)["time"])
