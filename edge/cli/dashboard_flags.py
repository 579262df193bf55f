"""The flags that say where the dashboard and the protocol's pages are served."""

from pathlib import Path
from typing import Annotated

from typer import Option

from edge.cli.options import flags
from edge.errors import UsageError
from edge.web.server.site import Site, checked_site

Address = Annotated[
    str, Option(metavar="HOST:PORT", help="Where to serve the pages. Any host but loopback needs TLS.")
]
Certificate = Annotated[Path | None, Option(metavar="FILE", help="The pages' TLS certificate (PEM).")]
Key = Annotated[Path | None, Option(metavar="FILE", help="The certificate's private key (PEM).")]
Recordings = Annotated[Path, Option(metavar="DIR", help="Where the dashboard's Record button saves.")]

_ADDRESS = f"{Site.host}:{Site.port}"


def _dashboard(
    dashboard: Annotated[bool, Option("--dashboard", help="Serve the operator's page.")] = False,
    dashboard_address: Address = _ADDRESS,
    dashboard_cert: Certificate = None,
    dashboard_key: Key = None,
    recordings: Recordings = Path(Site.recordings),
) -> Site | None:
    if dashboard:
        return checked_site(dashboard_address, dashboard_cert, dashboard_key, recordings)
    if (
        dashboard_address != _ADDRESS
        or dashboard_cert
        or dashboard_key
        or recordings != Path(Site.recordings)
    ):
        raise UsageError("--dashboard-address, --dashboard-cert and --recordings need --dashboard.")
    return None


with_dashboard = flags("dashboard", _dashboard)
