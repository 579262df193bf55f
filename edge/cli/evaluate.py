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
from edge.errors import EdgeError, UsageError, unknown
from edge.settings import EXPRESSIONS

app = new_app()
_TASKS = ("expression", "identity")


@app.command()
def evaluate(
    dataset: Dataset,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")],
    registration: Annotated[
        str | None,
        Option(metavar="A,B", help="The registrations to compare.  [default: none,eyes,shape,3dmm,mesh]"),
    ] = None,
    features: Annotated[
        str | None,
        Option(
            metavar="A,B+C",
            help="The features to compare; a+b uses two together.  [default: lbp,lbp-top,hoof]",
        ),
    ] = None,
    folds: Annotated[
        str | None,
        Option(
            metavar="person|paper",
            help="Split by person, or at random as in the paper, which scores too high.  [default: person]",
        ),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Score this model, and train nothing.")
    ] = None,
    task: Annotated[
        str, Option(metavar="|".join(_TASKS), help="Test the recognition of expressions, or of identity.")
    ] = _TASKS[0],
    classes: Classes = None,
    fps: FolderRate = None,
    passed_only: PassedOnly = False,
    force: Force = False,
    cache: CacheFolder = None,
    models: Models = None,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
) -> None:
    """Run the papers' experiments on a data set, or score one model, and write a report."""
    if task not in _TASKS:
        raise UsageError(unknown("task", task, _TASKS))
    if task == "identity" and (model or registration or features or folds):
        raise UsageError("--task identity takes no --model, --registration, --features or --folds.")
    if model and (registration or features or folds):
        raise UsageError("A model names its own registration and features, and needs no folds.")
    from edge.study.datasets.dataset import files_of, flagged_note, load_dataset, passing
    from edge.study.report.files import PAGE, as_markdown, report_folder, write_report
    from edge.study.report.parts import Table
    from edge.study.work import plan_work

    work, labels = plan_work(cache, models, jobs, scheduler), _classes(classes, model)
    takes = load_dataset(dataset, fps, labels)
    inputs = [*files_of(takes, out / PAGE), *([Path(model)] if model else [])]
    takes = passing(takes) if passed_only else takes
    with report_folder(out, force, inputs) as draft:
        if task == "identity":
            from edge.study.identity.experiments import evaluate_identity

            report = evaluate_identity(takes, work)
        elif model:
            from edge.study.scoring import score_model

            report = score_model(takes, model, work)
        else:
            from edge.study.allaert.experiments import run_study
            from edge.study.allaert.report import study_report

            report = study_report(run_study(takes, registration, features, folds or "person", work, labels))
        write_report(report, draft)

    tables = [part for part in report.parts if isinstance(part, Table)]
    main = next((table for table in tables if table.name == "table2"), tables[0])
    print(f"{main.title} ({main.unit}{', simulated data' * report.simulated})\n")
    print(as_markdown(main, counts=True))
    flagged = [flagged_note(len(report.flagged))] if report.flagged else []
    print(*report.notes, *flagged, f"Wrote {out / PAGE}.", sep="\n", file=sys.stderr)
    work.cache.prune()
    say_where_faces_are(cache)
    if report.faults:
        raise EdgeError("\n  ".join(["Some inputs could not be used in full:", *report.faults]))


def _classes(listed: str | None, model: str | None) -> tuple[str, ...]:
    from edge.model.classifier import Model
    from edge.study.datasets.names import own_classes

    if not model:
        return EXPRESSIONS if listed is None else own_classes(listed)
    known = Model(model).classes
    if listed is not None and set(own_classes(listed)) != set(known):
        raise UsageError(f"The model {model} has the classes {', '.join(known)}. It needs no --classes.")
    return known
