from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from edge.cli import new_app

app = new_app()


@app.command()
def keys(
    folder: Annotated[Path, Argument(metavar="DIR", help="The rig's key folder, made if it is new.")],
    client: Annotated[
        str | None, Option(metavar="NAME", help="Make and allow another machine's keys.")
    ] = None,
) -> None:
    """Make the CURVE keys that subscribers on other machines need, and print the folder that holds them."""
    from edge.client.keys import create

    print(create(folder, client))
    echo(f"On the rig: edge run --keys {folder} --publish tcp://0.0.0.0:5570", err=True)
    if client:
        echo(
            f"Copy that folder to {client}, and there: edge subscribe tcp://RIG:5570 --keys {client}",
            err=True,
        )
    else:
        echo(f"Keep that folder on the rig. For another machine: edge keys {folder} --client NAME", err=True)
