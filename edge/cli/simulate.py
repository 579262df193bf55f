import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge.cli import new_app
from edge.cli.options import Models
from edge.errors import EdgeError, UsageError
from edge.settings import MOTIONS

app = new_app()


@app.command()
def simulate(
    labels: Annotated[Path, Argument(help="A labels CSV over images, frame folders or videos.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the recordings, one for each take.")],
    subjects: Annotated[str, Option(metavar="A,B", help="Only these people.")] = "",
    expressions: Annotated[str, Option(metavar="A,B", help="Only these expressions.")] = "",
    motions: Annotated[str, Option(metavar="A,B", help="The head motions.")] = ",".join(MOTIONS),
    size: Annotated[str, Option(metavar="WxH", help="Each camera's frame, in pixels.")] = "640x480",
    seconds: Annotated[float, Option(metavar="S", help="The length of a take.")] = 1.5,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same files.")] = 0,
    jobs: Annotated[int, Option(metavar="N", min=0, help="People rendered at once; 0 for every core.")] = 0,
    models: Models = None,
) -> None:
    """Write simulated twin-camera takes from frontal pictures of faces, and print their paths."""
    from edge.offline.parallel import parallel_map
    from edge.simulation.sittings import plan_sittings, record_sitting
    from edge.simulation.take import Staging
    from edge.study.datasets.labels import read_labels
    from edge.study.datasets.names import expression_named, motion_named

    if not (sides := re.fullmatch(r"(\d{1,9})[x×](\d{1,9})", size.lower())):
        raise UsageError(f"--size is a width and a height, such as 1280x720, not {size!r}.")
    staging = Staging((int(sides[1]), int(sides[2])), seconds, seed)
    chosen = _names(subjects, str), _names(expressions, expression_named)
    moves = _names(motions, motion_named) or MOTIONS
    sittings = plan_sittings(read_labels(labels), out, staging, *chosen, moves, models)
    failed = 0
    for written, problems in parallel_map(record_sitting, sittings, jobs if len(sittings) > 1 else 1):
        for path in written:
            print(path, flush=True)
        for problem in problems:
            print(problem, file=sys.stderr)
        failed += bool(problems)
    if failed:
        raise EdgeError(f"Takes are missing for {failed} of {len(sittings)} people.")


def _names(listed: str, named: Callable[[str], str]) -> list[str]:
    try:
        return list(dict.fromkeys(named(word.strip()) for word in listed.split(",") if word.strip()))
    except ValueError as error:
        raise UsageError(str(error)) from None
