import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.cli import new_app
from edge.cli.options import Models

app = new_app(no_args_is_help=True, help="Keep a gallery of participants. It is no access control.")

Name = Annotated[
    str, Argument(metavar="NAME", help="Any line of text. Letter case and spacing do not count.")
]
Folder = Annotated[Path, Option("--gallery", metavar="DIR", help="The gallery's folder.")]


@app.command()
def enroll(
    name: Name,
    images: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Pictures, videos or a calibration of the resting face."),
    ],
    gallery: Folder,
    add: Annotated[bool, Option("--add", help="Give an enrolled person more pictures.")] = False,
    force: Annotated[bool, Option("--force", help="Replace an enrolled person's pictures.")] = False,
    models: Models = None,
) -> None:
    """Add a person, from pictures or a video of their resting face, taken from the front."""
    from edge.study.identity import enrolment

    alike = enrolment.enroll(name, images, gallery, models, add, force)
    print(f"Enrolled {name!r} in {gallery}.", file=sys.stderr)
    for other in alike:
        print(
            f"This face also matches {other!r}. One person under two names reads as unknown.", file=sys.stderr
        )


@app.command("list")
def list_people(gallery: Folder) -> None:
    """Print each person's name, one a line."""
    from edge.identity.gallery import Gallery

    for name in sorted((entry.name for entry in Gallery(gallery).entries()), key=str.casefold):
        print(name)


@app.command()
def remove(name: Name, gallery: Folder) -> None:
    """Erase all that the gallery holds about a person."""
    from edge.identity.gallery import Gallery

    Gallery(gallery).remove(name)
    print(f"Removed {name!r} from {gallery}.", file=sys.stderr)
