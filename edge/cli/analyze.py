import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.cli import new_app
from edge.cli.batch_flags import Fps, Jobs, Scheduler
from edge.cli.options import Force, with_settings
from edge.errors import UsageError, unknown
from edge.settings import Settings
from edge.support.signals import exit_on_signals

app = new_app()

_FORMATS = ("csv", "jsonl", "parquet")


@app.command()
@with_settings
def analyze(
    paths: Annotated[list[str], Argument(metavar="INPUT...", help="Videos, recordings, images or folders.")],
    settings: Settings,
    out: Annotated[
        str,
        Option(
            metavar="FILE|DIR/",
            help="A .csv, .jsonl or .parquet file, or a folder for a file per input, where a rerun skips "
            "the finished ones. Without it, JSON Lines go to stdout.",
            show_default=False,
        ),
    ] = "-",
    kind: Annotated[
        str | None,
        Option("--format", metavar="|".join(_FORMATS), help="Of the files in DIR/; csv unless given."),
    ] = None,
    fps: Fps = None,
    overlay: Annotated[
        Path | None, Option(metavar="OUT.mp4", help="Also write the video with the results drawn on it.")
    ] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Read expressions from videos, recordings, images or folders."""
    to_folder = out.endswith(("/", os.sep)) or os.path.isdir(out)
    if kind and kind not in _FORMATS:
        raise UsageError(unknown("format", kind, _FORMATS))
    if kind and not to_folder:
        raise UsageError("--format goes with --out DIR/. A single file's suffix gives its format.")
    if overlay and (to_folder or scheduler):
        raise UsageError("--overlay draws every frame here, so it cannot go with --out DIR/ or --scheduler.")
    from edge.capture.files import find_inputs
    from edge.offline.batch.outputs import analyze_to_folder, analyze_to_table

    exit_on_signals()
    inputs = find_inputs(paths, fps)
    if to_folder:
        analyze_to_folder(inputs, settings, Path(out), f".{kind or 'csv'}", force, jobs, scheduler)
    else:
        analyze_to_table(inputs, settings, None if out == "-" else Path(out), overlay, force, jobs, scheduler)
