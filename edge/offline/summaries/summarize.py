"""`edge.summarize`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

from edge.errors import UsageError
from edge.messages import Row
from edge.offline.batch.progress import Progress
from edge.offline.batch.steps import Batch
from edge.offline.summaries.job import Job
from edge.offline.summaries.request import Request
from edge.offline.summaries.windows import Epochs
from edge.offline.trials.log_file import LogFormat
from edge.settings import Settings


def summarize(
    path: str | Path | Iterable[str | Path],
    *,
    by: Literal["source", "take", "marker"] = "source",
    events: str | Path | None = None,
    window: tuple[float, float] | None = None,
    baseline: tuple[float, float] | None = None,
    bin: float | None = None,
    one_person: bool = False,
    plot: str | Path | None = None,
    group: str | None = None,
    measures: Sequence[str] = (),
    out: str | Path | None = None,
    force: bool = False,
    reanalyze: bool = False,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    **flags: Any,
) -> list[Row]:
    """One row for each trial, take or input, and each camera and person in it.

    `path` is a video, recording, result file or folder, or a list of them. `events` is a trial log, or a
    folder of logs. `window` and `baseline` are seconds from each onset, and `bin` cuts each window into a
    time course. `plot` saves the mean time courses of `measures` for each value of the log's column `group`.
    `out` also saves the table. Other keywords are the command's flags for a log, such as `offset` and
    `onset_column`, and those of `edge.analyze`, such as `neutral`.

    Raises EdgeError if no input can be read. Other failures and notices go to the `edge` logger.

        rows = edge.summarize("videos", events="trials.csv", window=(0, 3), baseline=(-1, 0))
        pandas.DataFrame(rows).groupby("condition")["smile_change"].mean()
    """
    of_log = {field.name: flags.pop(field.name) for field in fields(LogFormat) if field.name in flags}
    request = Request(
        by=by,
        events=None if events is None else Path(events),
        log_format=LogFormat(**of_log),
        epochs=Epochs(window, baseline, bin),
        one_person=one_person,
        plot=None if plot is None else Path(plot),
        group=group,
        measures=(measures,) if isinstance(measures, str) else tuple(measures),
        reanalyze=reanalyze or bool(flags.keys() - {"models"}),
        fps=fps,
        start=start,
        end=end,
    )
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    job = Job(paths, request, Batch(Settings(**flags), jobs, scheduler), None if out is None else Path(out))
    if not job.found:
        raise UsageError("There is no input to summarize.")
    rows: list[Row] = []
    job.run(Progress(job.found), force, rows.append)
    return rows
