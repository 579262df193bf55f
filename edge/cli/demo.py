import math
import sys
from dataclasses import replace
from typing import Annotated, Any

from typer import Option

from edge.cli import new_app
from edge.cli.options import with_settings
from edge.cli.run import with_outputs, with_stream_options
from edge.errors import UsageError
from edge.live.options import RunOptions
from edge.settings import Settings

app = new_app()


@app.command()
@with_settings
@with_outputs
@with_stream_options
def demo(
    options: RunOptions,
    outputs: dict[str, Any],
    settings: Settings,
    seconds: Annotated[float, Option(help="How long to run.")] = 8.0,
    loop: Annotated[bool, Option("--loop", help="Keep going until Ctrl-C.")] = False,
) -> None:
    """Run a simulated rig, with two cameras and an IMU, through the real drivers and processes."""
    from edge.live.supervisor.launch import run_in_foreground
    from edge.live.supervisor.preflight import check, make_plan
    from edge.simulation.rig import simulated_rig

    if not 0 < seconds < math.inf:
        raise UsageError(f"--seconds must be a positive number, not {seconds}.")
    options = replace(options, duration=None if loop else seconds, **outputs)
    check(options)
    print("Rendering the simulated rig: a smiling portrait that turns its head.", file=sys.stderr)
    with simulated_rig(models=settings.models) as rig:
        run_in_foreground(make_plan(options, settings, rig, simulated=True), summary_to=sys.stdout)
