"""Where the pages are served, and the token that opens them."""

import ipaddress
import secrets
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_state_path

from edge.errors import UsageError
from edge.support.files import replacing

_TOKEN_BYTES = 24


@dataclass(frozen=True)
class Site:
    """`certificate` and `key` are PEM files. The Record button writes into the folder `recordings`."""

    host: str = "127.0.0.1"
    port: int = 5572
    certificate: str | None = None
    key: str | None = None
    recordings: str = "recordings"

    def url(self, page: str = "", port: int | None = None) -> str:
        """The address to open. `port` is the one really bound, where `self.port` is 0."""
        host = socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host
        host = f"[{host}]" if ":" in host else host
        scheme = "https" if self.certificate else "http"
        return f"{scheme}://{host}:{port or self.port}/{page}?token={user_token()}"

    def tls(self) -> ssl.SSLContext | None:
        if not self.certificate:
            if not is_loopback(self.host):
                raise UsageError(
                    f"The pages show faces, so serving them on {self.host} needs --dashboard-cert and "
                    f"--dashboard-key. Easier: keep the default address, and on the other computer run "
                    f"`ssh -L {Site.port}:127.0.0.1:{Site.port} {socket.gethostname()}`."
                )
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")  # never wait at a prompt
        except OSError as error:
            raise UsageError(
                f"{self.certificate} and {self.key} must be a PEM certificate and its key, "
                f"with no passphrase ({error.strerror})."
            ) from error
        return context

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise UsageError(
                f"Cannot serve pages on {self.host}:{self.port}: {error.strerror}. "
                "Choose another address with --dashboard-address."
            ) from error


def checked_site(address: str, certificate: Path | None, key: Path | None, recordings: Path) -> Site:
    """A site that can be served now, so that a mistake is refused before any camera opens."""
    try:
        parts = urlsplit(f"//{Site.host}:{address}" if address.isdigit() else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or port is None or parts.path:
        raise UsageError(
            f"--dashboard-address is HOST:PORT, such as {Site.host}:{Site.port}, not {address!r}."
        )
    if bool(certificate) != bool(key):
        raise UsageError("--dashboard-cert and --dashboard-key go together.")
    certificate_file, key_file = (str(path.absolute()) if path else None for path in (certificate, key))
    site = Site(host, port, certificate_file, key_file, str(recordings.absolute()))
    site.tls()
    site.listen().close()
    user_token()
    return site


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def user_token() -> str:
    """Kept in a private file, so that an open page and a bookmark outlive a restart of the rig."""
    path = user_state_path("face-edge") / "dashboard-token"
    if not path.exists() or path.stat().st_size < _TOKEN_BYTES:
        with replacing(path, private=True) as draft:
            draft.write_text(secrets.token_hex(_TOKEN_BYTES), encoding="ascii")
    return path.read_text(encoding="utf-8-sig").strip()
