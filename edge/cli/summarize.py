from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.cli import new_app
from edge.cli.batch_flags import Fps, Jobs, Scheduler
from edge.cli.options import Force, with_settings
from edge.settings import Settings
from edge.support.signals import exit_on_signals

app = new_app()


@app.command()
@with_settings
def summarize(
    paths: Annotated[
        list[str], Argument(metavar="INPUT...", help="Recordings, videos, result files or folders of them.")
    ],
    settings: Settings,
    by: Annotated[
        str,
        Option(
            metavar="source|take|marker",
            help="A whole input, a take's held interval, or the time from each marker to the next.",
        ),
    ] = "source",
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .csv, .jsonl or .parquet file, instead of stdout.")
    ] = None,
    fps: Fps = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """One row for each video, take or trial, and each camera and face in it."""
    from edge.offline.summaries.summarize import summarize

    exit_on_signals()
    summarize(paths, by, settings, fps, out, force, jobs, scheduler)
