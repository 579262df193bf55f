"""What a run is given so that it serves the dashboard. Only the dashboard's own process loads the server."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from edge.web.server.site import Site

if TYPE_CHECKING:
    from edge.live.node import Node


@dataclass(frozen=True)
class Launcher:
    site: Site

    @property
    def recordings(self) -> str:
        return self.site.recordings

    def serve(self, node: Node) -> None:
        from edge.web.dashboard.process import main

        main(node, self.site)
