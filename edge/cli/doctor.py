from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from edge.cli import new_app
from edge.cli.options import with_settings
from edge.settings import Settings

app = new_app()


@app.command()
@with_settings
def doctor(
    settings: Settings,
    camera: Annotated[str | None, Argument(help="A camera's index or device, to try alone.")] = None,
    config: Annotated[
        Path | None, Option(metavar="rig.toml", help="The rig to try. Default: the installed service's.")
    ] = None,
    recordings: Annotated[Path, Option(metavar="DIR", help="Where you will record.")] = Path(),
) -> None:
    """Check the models, the devices and this machine's speed. Each failure names its fix."""
    from edge.doctor.report import examine

    failed = False
    for finding in examine(camera, config, recordings, settings):
        print(finding, flush=True)
        failed |= finding.verdict == "FAIL"
    raise Exit(int(failed))
