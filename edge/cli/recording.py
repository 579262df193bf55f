import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.cli import new_app
from edge.cli.options import Force

app = new_app(help="Look into, mend or unpack a recording.", no_args_is_help=True)

File = Annotated[Path, Argument(metavar="RECORDING", help="An .mcap file.")]


@app.command()
def info(
    path: File, as_json: Annotated[bool, Option("--json", help="Print it all, as JSON.")] = False
) -> None:
    """Check a recording, and print its devices, rates, gaps and markers."""
    from edge.recording.info import as_text, describe
    from edge.recording.reader import Recording

    recording = Recording(path)
    facts = describe(recording)
    print(json.dumps(facts, indent=2) if as_json else as_text(recording.source, facts))
    recording.report_damage()


@app.command()
def recover(
    path: File,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The new recording; NAME.recovered.mcap unless given.")
    ] = None,
) -> None:
    """Copy what is sound in a cut or damaged recording to a new, indexed one."""
    from edge.recording.reader import Recording
    from edge.recording.recover import recover

    recording = Recording(path)
    out = out or recording.path.with_suffix(".recovered.mcap")
    count = recover(recording, out)
    lost = " Damaged parts were left out." if recording.state == "damaged" else ""
    print(f"Saved {count} messages.{lost}", file=sys.stderr)
    print(out)


@app.command()
def export(
    path: File,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to fill; the recording's name unless given.")
    ] = None,
    no_video: Annotated[
        bool, Option("--no-video", help="Leave out every picture, and add a BIDS events.tsv.")
    ] = False,
    force: Force = False,
) -> None:
    """Write a video for each camera, and CSV files of frames, IMU, markers and predictions."""
    from edge.recording.export import export
    from edge.recording.reader import Recording

    recording = Recording(path)
    print(*export(recording, out or recording.path.with_suffix(""), force, video=not no_video), sep="\n")
    recording.report_loss()
