"""The sockets that other programs reach, and who may reach them."""

import ipaddress
import socket
from contextlib import ExitStack
from pathlib import Path

import zmq

from edge.client import keys
from edge.errors import EdgeError, UsageError

PUBLISH = "tcp://127.0.0.1:5570"
CONTROL = "tcp://127.0.0.1:5571"
MAX_PUBLIC_BYTES = 2**20


class InUse(EdgeError):
    """Something else listens there."""


def checked(endpoint: str) -> str:
    """The endpoint as ZeroMQ wants it. A bare HOST:PORT is taken as tcp."""
    scheme, _, address = (endpoint if "://" in endpoint else f"tcp://{endpoint}").partition("://")
    host, _, port = address.rpartition(":")
    if scheme == "ipc" and address:
        return endpoint
    if scheme == "tcp" and host and (port == "*" or (port.isdecimal() and int(port) < 2**16)):
        return f"tcp://{'127.0.0.1' if host.lower() == 'localhost' else host}:{port}"
    raise UsageError(f"An endpoint looks like tcp://127.0.0.1:5570 or ipc:///path, not {endpoint!r}.")


def is_local(endpoint: str) -> bool:
    try:
        host = endpoint.removeprefix("tcp://").rpartition(":")[0].strip("[]")
        return endpoint.startswith("ipc://") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def require_keys(endpoint: str, flag: str, folder: Path | None) -> None:
    if not folder and not is_local(checked(endpoint)):
        raise UsageError(
            f"{flag} {endpoint} would let other machines in, so it needs --keys DIR. Make keys with "
            "`edge keys DIR`, or keep the default address and use an `ssh -L` tunnel."
        )


def admit_listed_clients(folder: Path, cleanup: ExitStack) -> zmq.Context[zmq.Socket[bytes]]:
    """A context whose CURVE sockets admit only the allowed clients. Without this, they would admit any."""
    from zmq.auth.thread import ThreadAuthenticator

    context = cleanup.enter_context(zmq.Context())
    authenticator = ThreadAuthenticator(context)
    authenticator.start()
    cleanup.callback(authenticator.stop)
    authenticator.configure_curve_callback(credentials_provider=keys.Allowed(folder))
    return context


def bind(server: zmq.Socket[bytes], endpoint: str, flag: str, folder: Path | None) -> str:
    """Gives the address really bound. Earlier addresses of this socket stay free of the keys."""
    endpoint = checked(endpoint)
    in_use = InUse(f"{endpoint} is in use, perhaps by another run. Choose another address with {flag}.")
    if endpoint.startswith("ipc://") and (path := Path(endpoint.removeprefix("ipc://"))).exists():
        # ZeroMQ would silently delete what is there, be it another run's socket or any file.
        with socket.socket(socket.AF_UNIX) as probe:
            if not path.is_socket() or probe.connect_ex(str(path)) == 0:
                raise in_use
    if folder:
        keys.as_server(server, folder)
    server.maxmsgsize, server.ipv6 = MAX_PUBLIC_BYTES, "[" in endpoint
    try:
        server.bind(endpoint)
    except zmq.ZMQError as error:
        if error.errno == zmq.EADDRINUSE:
            raise in_use from None
        raise UsageError(f"Cannot listen on {endpoint} ({flag}): {error.strerror}.") from None
    return server.getsockopt_string(zmq.LAST_ENDPOINT)
