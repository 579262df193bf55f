import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.cli import new_app
from edge.cli.batch_flags import End, Fps, Jobs, Scheduler, Start
from edge.cli.options import Force, with_settings
from edge.errors import UsageError, unknown
from edge.settings import Settings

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
        Option(
            "--format",
            metavar="|".join(_FORMATS),
            help="The format of the files when --out is a folder.  [default: csv]",
        ),
    ] = None,
    fps: Fps = None,
    start: Start = None,
    end: End = None,
    overlay: Annotated[
        Path | None, Option(metavar="OUT.mp4", help="Also write the video with the results drawn on it.")
    ] = None,
    mesh_only: Annotated[
        bool,
        Option("--mesh-only", help="Draw the overlay on black, without the video's picture or any name."),
    ] = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Read expressions from videos, recordings, images or folders."""
    to_folder = out.endswith(("/", os.sep)) or os.path.isdir(out)
    if out and out != "-" and not to_folder and not Path(out).suffix:
        raise UsageError(f"{out} must end in .csv, .jsonl or .parquet. For a folder of files, write {out}/.")
    if kind and kind not in _FORMATS:
        raise UsageError(unknown("format", kind, _FORMATS))
    if kind and not to_folder:
        raise UsageError("--format goes with --out DIR/. A single file's suffix gives its format.")
    if overlay and (to_folder or scheduler):
        raise UsageError("--overlay draws every frame here, so it cannot go with --out DIR/ or --scheduler.")
    if mesh_only and not overlay:
        raise UsageError("--mesh-only goes with --overlay.")
    from edge.capture.files import find_inputs
    from edge.offline.batch.outputs import analyze_to_folder, analyze_to_table
    from edge.offline.batch.steps import Batch

    inputs = find_inputs(paths, fps, start, end)
    batch = Batch(settings, 1 if overlay else jobs, scheduler)
    if to_folder:
        analyze_to_folder(inputs, batch, Path(out), f".{kind or 'csv'}", force)
    else:
        analyze_to_table(inputs, batch, None if out == "-" else Path(out), force, overlay, mesh_only)
