import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.cli import new_app
from edge.cli.batch_flags import End, Start
from edge.cli.options import Force, Models, Region, parse_region

app = new_app()


@app.command()
def calibrate(
    source: Annotated[Path, Argument(metavar="INPUT", help="An image, folder, video or recording at rest.")],
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where to save it, for --neutral.")],
    start: Start = None,
    end: End = None,
    region: Region = None,
    allow_smile: Annotated[
        bool, Option("--allow-smile", help="Accept a face that reads as smiling, if that is how it rests.")
    ] = False,
    models: Models = None,
    force: Force = False,
) -> None:
    """Save a person's resting face: the largest face in INPUT, which must be at rest throughout."""
    from edge.offline.calibration import calibrate

    calibrate(
        source,
        out,
        start=start,
        end=end,
        region=parse_region(region),
        allow_smile=allow_smile,
        models=models,
        force=force,
    )
    print(f"Saved the resting face. Use it with --neutral {out}", file=sys.stderr)
