import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from edge.cli import new_app
from edge.cli.batch_flags import Scheduler
from edge.cli.options import Force, Models
from edge.cli.study_flags import (
    CacheFolder,
    Classes,
    Dataset,
    FolderRate,
    Jobs,
    PassedOnly,
    say_where_faces_are,
)

app = new_app()


@app.command()
def train(
    dataset: Dataset,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write, such as mine.onnx.")],
    registration: Annotated[str, Option(metavar="NAME", help="none, eyes, shape, 3dmm or mesh.")] = "mesh",
    features: Annotated[
        str,
        Option(metavar="A+B", help="net, hog, geometry, lbp, lbp-top, hoof, residual-flow or flow-bases."),
    ] = "net+hog",
    window: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Average the features of movement over this long.  [default: 0.5]"),
    ] = None,
    classes: Classes = None,
    fps: FolderRate = None,
    passed_only: PassedOnly = False,
    force: Force = False,
    cache: CacheFolder = None,
    models: Models = None,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
) -> None:
    """Train a classifier on your own data, and print its accuracy on people that it has not seen."""
    from edge.study.training import train as training

    trained = training.train(
        dataset,
        out,
        classes=classes,
        registration=registration,
        features=features,
        window=window,
        fps=fps,
        passed_only=passed_only,
        force=force,
        cache=cache,
        models=models,
        jobs=jobs,
        scheduler=scheduler,
    )
    print(trained)
    print(
        *trained.notes,
        f"Wrote {out}, which knows {', '.join(trained.recipe.classes)}.",
        sep="\n",
        file=sys.stderr,
    )
    say_where_faces_are(cache)
