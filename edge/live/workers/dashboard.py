"""The dashboard process. The page itself comes with the run's options."""

from edge.live.node import Node


def main(node: Node) -> None:
    assert node.plan.options.dashboard
    node.plan.options.dashboard.serve(node)
