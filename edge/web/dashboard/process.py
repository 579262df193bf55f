"""The dashboard as a process of a run."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge.live.node import Node
from edge.transport.states import DashboardState, Serving
from edge.transport.topics import Result
from edge.web.dashboard.controls import RigLink, requester
from edge.web.dashboard.live import ALWAYS, Live
from edge.web.dashboard.routes import Dashboard
from edge.web.review.routes import Player
from edge.web.server.serving import guarded_app, serving
from edge.web.server.site import Site

# Loading a library holds up every thread, the heartbeat's too, and on a busy machine for seconds.
# No prediction waits for this process, so the watchdog can afford to.
_PATIENCE = 20.0


def main(node: Node, site: Site) -> None:
    plan, node.patience = node.plan, _PATIENCE
    saved = node.resume(DashboardState(site.port))
    listener = replace(site, port=saved.port).listen()  # the same after a restart
    saved.port = listener.getsockname()[1]
    node.listen(*ALWAYS)
    live = Live(plan.cameras, plan.imu, plan.simulated, node.start(Serving(site.url(port=saved.port))))
    app = guarded_app(site)
    dashboard = Dashboard(RigLink(live, requester(plan.control)), Path(site.recordings))
    dashboard.add_to(app)
    Player(dashboard.recordings.find, models=plan.settings.models).add_to(app)
    with serving(app, site, listener):
        live.follow(_counted(node), node.listen, node.mute)


def _counted(node: Node) -> Iterator[list[Any]]:
    for batch in node.batches():
        for message in batch:
            if isinstance(message, Result):
                node.count(message.stamp.time)
        yield batch
