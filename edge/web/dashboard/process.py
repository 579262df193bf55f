"""The dashboard as a process of a run."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from edge.live.node import Node
from edge.transport.topics import Result
from edge.web.dashboard.live import ALWAYS, Live
from edge.web.dashboard.server import dashboard_app, requester, serving
from edge.web.server.site import Site


def main(node: Node, site: Site) -> None:
    plan = node.plan
    listener = replace(site, port=node.memory.get("port", site.port)).listen()  # the same after a restart
    port = listener.getsockname()[1]
    node.memory.update(port=port, url=site.url(port=port))
    node.listen(*ALWAYS)
    live = Live(plan.cameras, plan.imu, plan.simulated, node.start())
    with serving(dashboard_app(site, live, requester(plan.control)), site, listener):
        live.follow(_counted(node), node.listen, node.mute)


def _counted(node: Node) -> Iterator[list[Any]]:
    for batch in node.batches():
        for message in batch:
            if isinstance(message, Result):
                node.count(message.stamp.time)
        yield batch
