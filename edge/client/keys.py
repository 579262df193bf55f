"""CURVE keys, as ZeroMQ certificate files.

The rig's folder holds `server.key_secret`, and in `allowed/` the public key of each client that may connect.
A client's folder holds `server.key` and `client.key_secret`. The rig's folder is also a client's.
"""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import zmq

from edge.errors import EdgeError, UsageError
from edge.support.regular_files import require_regular

_OWN_CLIENT = "this-machine"


def create(folder: Path, client: str | None = None) -> Path:
    """Make the rig's keys if it has none, and those of a new `client`. Gives the folder to use."""
    if client is not None and not re.fullmatch(r"\w[\w.-]{0,63}", client):
        raise UsageError(f"A client's name is up to 64 letters, digits, dots and dashes, not {client!r}.")
    if not (folder / "server.key_secret").exists():
        _create_pair(folder, "server")
        _create_client(folder, folder, _OWN_CLIENT)
    elif client is None:
        raise UsageError(f"{folder} has keys already. Add a client with --client NAME.")
    if client is None:
        return folder
    bundle = folder / "clients" / client
    _create_client(folder, bundle, client)
    shutil.copy(folder / "server.key", bundle)
    return bundle


def _create_client(rig: Path, bundle: Path, name: str) -> None:
    listed = rig / "allowed" / f"{name}.key"
    if listed.exists():
        raise UsageError(f"{listed} exists. Choose another name.")
    _create_pair(bundle, "client")
    listed.parent.mkdir(0o700, exist_ok=True)
    shutil.copy(bundle / "client.key", listed)


def _create_pair(folder: Path, name: str) -> None:
    from zmq.auth.certs import create_certificates

    folder.mkdir(0o700, parents=True, exist_ok=True)
    paths = [folder / f"{name}.{suffix}" for suffix in ("key", "key_secret")]
    for path in paths:
        if path.exists():
            raise UsageError(f"{path} exists, and keys are never overwritten.")
    for path in paths:
        path.touch(0o600)
    create_certificates(folder, name)


def _load(path: Path, secret: bool = False) -> bytes:
    from zmq.auth.certs import load_certificate

    if path.exists():
        require_regular(path)
    try:
        key = load_certificate(path)[secret]
        zmq.curve_public(key or b"")
    except OSError, ValueError, zmq.ZMQError:
        problem = "is not a CURVE key" if path.exists() else "is missing"
        raise EdgeError(f"{path} {problem}. Make keys with `edge keys DIR`.") from None
    assert key
    return key


def as_server(socket: zmq.Socket[bytes], folder: Path) -> None:
    socket.curve_secretkey, socket.curve_server = _load(folder / "server.key_secret", secret=True), True


def as_client(socket: zmq.Socket[bytes], folder: Path) -> None:
    own = folder / "client.key_secret"
    socket.curve_serverkey = _load(folder / "server.key")
    socket.curve_publickey, socket.curve_secretkey = _load(own), _load(own, secret=True)


class Allowed:
    """The list is read at each connection, so a client can be added or struck off while the rig runs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "allowed"
        if not any(self._folder.glob("*.key")):
            raise UsageError(f"{self._folder} lists no client. Add one: `edge keys {folder} --client NAME`.")

    def callback(self, domain: str, key: bytes) -> bool:
        for path in self._folder.glob("*.key"):
            with suppress(EdgeError):
                if _load(path) == key:
                    return True
        return False
