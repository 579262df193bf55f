import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.cli import new_app
from edge.cli.options import Force, Models, refuse_recording_name
from edge.settings import Settings
from edge.support.files import output_file
from edge.support.signals import exit_on_signals

app = new_app()


@app.command()
def calibrate(
    source: Annotated[Path, Argument(metavar="INPUT", help="An image, folder, video or recording at rest.")],
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where to save it, for --neutral.")],
    models: Models = None,
    force: Force = False,
) -> None:
    """Save a person's resting face: the largest face in INPUT, which must be at rest throughout."""
    from edge.capture.files import find_inputs
    from edge.pipeline import read_calibration

    refuse_recording_name(out, ".npz")
    exit_on_signals()
    with output_file(out, force, [found.path for found in find_inputs([source])], private=True) as draft:
        read_calibration(source, Settings(models=models)).save(draft)
    print(f"Saved the resting face. Use it with --neutral {out}", file=sys.stderr)
