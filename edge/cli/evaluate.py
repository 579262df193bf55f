import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from edge.cli import new_app
from edge.cli.options import Force
from edge.cli.study_flags import Dataset, FolderRate, tidy_cache, with_work
from edge.errors import EdgeError, UsageError, unknown
from edge.support.files import refuse_unwritable

app = new_app()
_TASKS = ("expression", "identity")


@app.command()
@with_work
def evaluate(
    dataset: Dataset,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")],
    work: Any,
    registration: Annotated[
        str | None, Option(metavar="A,B", help="Compare these.  [default: none,eyes,shape,3dmm,mesh]")
    ] = None,
    features: Annotated[
        str | None, Option(metavar="A,B+C", help="Compare these; + joins.  [default: lbp,lbp-top,hoof]")
    ] = None,
    folds: Annotated[
        str | None,
        Option(metavar="person|paper", help="The paper's random ten let people leak.  [default: person]"),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Score this model, and train nothing.")
    ] = None,
    task: Annotated[str, Option(metavar="|".join(_TASKS), help="Which paper's experiments.")] = _TASKS[0],
    fps: FolderRate = None,
    force: Force = False,
) -> None:
    """Run the papers' experiments on a data set, or score one model, and write a report."""
    if task not in _TASKS:
        raise UsageError(unknown("task", task, _TASKS))
    if task == "identity" and (model or registration or features or folds):
        raise UsageError("--task identity takes no --model, --registration, --features or --folds.")
    if model and (registration or features or folds):
        raise UsageError("A model names its own registration and features, and needs no folds.")
    from edge.study.datasets.dataset import load_dataset
    from edge.study.report.files import PAGE, as_markdown, refuse_replacing, write_report
    from edge.study.report.parts import Table

    refuse_replacing(out, force)
    refuse_unwritable(out / PAGE)
    takes = load_dataset(dataset, fps)
    if task == "identity":
        from edge.study.identity.experiments import evaluate_identity

        report = evaluate_identity(takes, work)
    elif model:
        from edge.study.scoring import score_model

        report = score_model(takes, model, work)
    else:
        from edge.study.allaert.experiments import run_study
        from edge.study.allaert.report import study_report

        report = study_report(run_study(takes, registration, features, folds or "person", work))
    write_report(report, out)

    tables = [part for part in report.parts if isinstance(part, Table)]
    main = next((table for table in tables if table.name == "table2"), tables[0])
    print(f"{main.title} ({main.unit}{', simulated data' * report.simulated})\n\n{as_markdown(main)}")
    print(*report.notes, f"Wrote {out / PAGE}.", sep="\n", file=sys.stderr)
    tidy_cache(work)
    if report.faults:
        raise EdgeError("\n  ".join(["Some inputs could not be used in full:", *report.faults]))
