"""Tells systemd that the service is ready and alive. Without NOTIFY_SOCKET it does nothing."""

import os
import socket
from contextlib import suppress

_BY_STATE = {
    "starting": "EXTEND_TIMEOUT_USEC=30000000",
    "running": "READY=1",
    "stopping": "STOPPING=1",
}


def notify(state: str, problems: list[str]) -> None:
    """Called each second from the supervisor's loop, so the watchdog bites if that loop hangs."""
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    status = " ".join(" ".join(problems).split()) or state.capitalize()
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        message = f"{_BY_STATE[state]}\nWATCHDOG=1\nSTATUS={status}".encode(errors="replace")
        channel.sendto(message, "\0" + address[1:] if address.startswith("@") else address)
