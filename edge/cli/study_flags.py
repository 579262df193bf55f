"""Flags that `evaluate` and `train` share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from edge.cli.batch_flags import Scheduler
from edge.cli.options import Models, flags

if TYPE_CHECKING:
    from edge.study.work import Work

Dataset = Annotated[
    Path, Argument(metavar="DATASET", help="A folder of recordings, a labels CSV, or SNaP-2DFe's folder.")
]
FolderRate = Annotated[
    float | None, Option(metavar="N", help="The frame rate of the data set's frame folders.")
]


def tidy_cache(work: Work) -> None:
    """Only after the work, so that a study that is taken up again still finds its entries."""
    from edge.study.cache import KEPT_DAYS

    work.cache.prune()
    print(
        f"Tracked faces are cached in {work.cache.folder}, until unused for {KEPT_DAYS} days.",
        file=sys.stderr,
    )


def _work(
    cache: Annotated[
        Path | None,
        Option(metavar="DIR", help="Keep tracked faces here, and not in the user's cache folder."),
    ] = None,
    models: Models = None,
    jobs: Annotated[int, Option(metavar="N", min=0, help="Processes to use; 0 for every core.")] = 0,
    scheduler: Scheduler = None,
) -> Work:
    from edge.study.work import plan_work

    return plan_work(cache, models, jobs, scheduler)


with_work = flags("work", _work)
