"""`edge.train`, which `edge train` also runs."""

from collections.abc import Iterable
from pathlib import Path

from edge.errors import UsageError
from edge.settings import EXPRESSIONS
from edge.study.datasets.dataset import files_of, load_dataset, passing
from edge.study.datasets.names import own_classes
from edge.study.training.fitting import fit_model
from edge.study.training.results import Trained
from edge.study.work import plan_work
from edge.support.files import output_file


def train(
    dataset: str | Path,
    out: str | Path,
    *,
    classes: str | Iterable[str] | None = None,
    registration: str = "mesh",
    features: str = "net+hog",
    window: float | None = None,
    fps: float | None = None,
    passed_only: bool = False,
    force: bool = False,
    cache: str | Path | None = None,
    models: str | Path | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Trained:
    """Train a model on labelled takes, write it to `out`, and score it on people that it has not seen.

        trained = edge.train("labels.csv", "mine.onnx", classes=["bored", "confused", "pain"])
        print(trained)  # accuracy, chance, recall by class and the confusions
        trained.scores["plain"].recall["pain"].value
        rows = edge.analyze("video.mp4", model="mine.onnx")

    `dataset` is a labels CSV, a folder of recordings or SNaP-2DFe's folder. `classes` are your own labels,
    which become the model's probability columns in that order. The other keywords are the flags of
    `edge train`. `jobs=0` uses every core, and a script then needs `if __name__ == "__main__":`.

    Raises EdgeError if the data cannot be used. `out` is replaced only with `force`, by a finished model.
    """
    out, own = Path(out), None if classes is None else own_classes(classes)
    if out.suffix.lower() == ".mcap":
        raise UsageError(f"{out} is a recording's name. Call the file {out.stem}.onnx.")
    work = plan_work(cache, models, jobs, scheduler)
    takes = load_dataset(Path(dataset), fps, own or EXPRESSIONS)
    with output_file(out, force, files_of(takes, out)) as draft:
        trained = fit_model(
            passing(takes) if passed_only else takes, draft, registration, features, window, work, own
        )
    work.cache.prune()
    return trained
