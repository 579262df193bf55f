import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from edge.cli import new_app
from edge.cli.dashboard_flags import with_dashboard
from edge.cli.options import Force, flags, with_settings
from edge.client.endpoints import CONTROL, PUBLISH
from edge.live.options import RunOptions
from edge.settings import Settings
from edge.web.dashboard.launcher import Launcher
from edge.web.server.site import Site

app = new_app()


def _streams(
    publish: Annotated[str, Option(metavar="ENDPOINT", help="Where subscribers connect.")] = PUBLISH,
    control: Annotated[
        str | None, Option(metavar="ENDPOINT", help=f"Where markers are sent.  [default: {CONTROL}]")
    ] = None,
    keys: Annotated[Path | None, Option(metavar="DIR", help="Admit only the clients of `edge keys`.")] = None,
    lsl: Annotated[bool, Option("--lsl", help="Offer rows and markers to Lab Streaming Layer.")] = False,
    lsl_markers: Annotated[str | None, Option(metavar="NAME", help="Take in this LSL marker stream.")] = None,
) -> RunOptions:
    return RunOptions(publish=publish, control=control, keys=keys, lsl=lsl, lsl_markers=lsl_markers)


_with_streams = flags("streams", _streams)


@_with_streams
def _rig(
    streams: RunOptions,
    source: Annotated[
        str | None, Argument(help="A camera's index or device, a video or a recording.  [default: 0]")
    ] = None,
    config: Annotated[Path | None, Option(metavar="rig.toml", help="The rig's devices.")] = None,
    fps: Annotated[float | None, Option(metavar="N", help="The rate of a folder of frames.")] = None,
) -> RunOptions:
    return replace(streams, source=source, config=config, fps=fps)


@with_dashboard
def _outputs(
    dashboard: Site | None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows: .csv, .jsonl or .parquet.")
    ] = None,
    record: Annotated[Path | None, Option(metavar="FILE", help="Record the session to this .mcap.")] = None,
    force: Force = False,
) -> dict[str, Any]:
    return {"out": out, "record": record, "force": force, "dashboard": dashboard and Launcher(dashboard)}


with_rig_options = flags("options", _rig)
with_stream_options = flags("options", _streams)
with_outputs = flags("outputs", _outputs)


@app.command()
@with_settings
@with_outputs
@with_rig_options
def run(
    options: RunOptions,
    outputs: dict[str, Any],
    settings: Settings,
    fast: Annotated[
        bool, Option("--fast", help="Read a file as fast as possible, and drop nothing.")
    ] = False,
    start: Annotated[float | None, Option(metavar="SECONDS", help="Play a file from this time.")] = None,
    end: Annotated[float | None, Option(metavar="SECONDS", help="Play a file up to this time.")] = None,
) -> None:
    """Run the live processes on a camera, a rig, a video or a recording, until Ctrl-C or the file's end."""
    from edge.live.supervisor.launch import run_in_foreground
    from edge.live.supervisor.preflight import make_plan

    options = replace(options, fast=fast, start=start, end=end, **outputs)
    run_in_foreground(make_plan(options, settings), summary_to=sys.stderr)
