import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.cli import new_app
from edge.cli.options import Force, Models, refuse_recording_name
from edge.settings import Settings
from edge.support.files import refuse_existing

app = new_app()


@app.command()
def calibrate(
    source: Annotated[Path, Argument(metavar="INPUT", help="An image, folder, video or recording at rest.")],
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where to save it, for --neutral.")],
    models: Models = None,
    force: Force = False,
) -> None:
    """Save a person's resting face: the largest face in INPUT, which must be at rest throughout."""
    from edge.pipeline import read_calibration

    refuse_recording_name(out, ".npz")
    refuse_existing(out, force)
    calibration = read_calibration(source, Settings(models=models))
    calibration.save(out)
    print(f"Saved the resting face. Use it with --neutral {out}", file=sys.stderr)
