"""The dashboard as a process of a run."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from edge.dashboard.live import ALWAYS, Live
from edge.dashboard.server import dashboard_app, requester, serving
from edge.dashboard.site import Site
from edge.runtime.node import Node
from edge.runtime.topics import Result


def main(node: Node) -> None:
    plan = node.plan
    site = Site(**plan.options.dashboard or {})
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
