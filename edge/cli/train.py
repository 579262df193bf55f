import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from edge.cli import new_app
from edge.cli.options import Force, refuse_recording_name
from edge.cli.study_flags import Dataset, FolderRate, tidy_cache, with_work
from edge.errors import UsageError
from edge.support.files import refuse_existing, refuse_unwritable

app = new_app()


@app.command()
@with_work
def train(
    dataset: Dataset,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write, such as mine.onnx.")],
    work: Any,
    registration: Annotated[str, Option(metavar="NAME", help="none, eyes, shape, 3dmm or mesh.")] = "mesh",
    features: Annotated[
        str,
        Option(metavar="A+B", help="net, hog, geometry, lbp, lbp-top, hoof, residual-flow or flow-bases."),
    ] = "net+hog",
    window: Annotated[
        float | None, Option(metavar="SECONDS", help="Pool dynamic features over this long.  [default: 0.5]")
    ] = None,
    fps: FolderRate = None,
    force: Force = False,
) -> None:
    """Train a classifier on your own data, and print its accuracy on people that it has not seen."""
    if out.is_dir():
        raise UsageError(f"{out} is a folder. Name the model's file, such as {out / 'mine.onnx'}.")
    refuse_recording_name(out, ".onnx")
    refuse_existing(out, force)
    refuse_unwritable(out)
    from edge.study.datasets.dataset import load_dataset
    from edge.study.training.train import train as train_model

    trained = train_model(load_dataset(dataset, fps), out, registration, features, window, work)
    for head, score in trained.scores.items():
        measured = score or "not measured, which needs two unseen people with two expressions each"
        print(f"Accuracy on unseen people{', calibrated' * (head == 'calibrated')}: {measured}")
    for note in trained.notes:
        print(note, file=sys.stderr)
    print(f"Wrote {out}, which knows {', '.join(trained.recipe.classes)}.", file=sys.stderr)
    tidy_cache(work)
