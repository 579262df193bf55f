"""What made a run's rows, as it is stored beside --out and in LSL's streams."""

from pathlib import Path

from edge.live.plan import Plan
from edge.messages import Origin
from edge.rows.metadata import Metadata, describe
from edge.transport.states import ModelLoaded


def describe_run(plan: Plan, origin: Origin, model: ModelLoaded) -> Metadata:
    options, columns = plan.options, plan.layout(origin, model.classes).columns
    sources = {plan.source: None if plan.rig else Path(plan.source)}
    return describe(
        columns, plan.settings, model.sha256, sources, fps=options.fps, start=options.start, end=options.end
    )
