"""`edge summarize`: finds each input's rows and windows, and writes the summaries."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from edge.capture.files import find_inputs, is_recording
from edge.capture.stream import Input
from edge.errors import EdgeError, UsageError, unknown
from edge.messages import Row
from edge.offline.analysis import files_read
from edge.offline.batch.progress import Tally
from edge.offline.batch.steps import run_batch
from edge.offline.summaries.result_files import is_result_file, read_results
from edge.offline.summaries.summary import WINDOW_COLUMNS, Summary, Window, summary_columns, summary_type
from edge.rows.writers import open_table
from edge.settings import Settings


def summarize(
    paths: Sequence[str],
    by: str,
    settings: Settings,
    fps: float | None,
    out: Path | None,
    force: bool,
    jobs: int,
    scheduler: str | None,
) -> None:
    """Result files are taken as they are. All else is analysed with `settings`."""
    if by not in WINDOW_COLUMNS:
        raise UsageError(unknown("--by", by, WINDOW_COLUMNS))
    inputs = [found for given in find_inputs(paths, fps) for found in _or_its_results(given, out)]
    with (
        Tally(inputs, prints_rows=out is None) as counted,
        open_table(
            out, summary_columns(by), force, summary_type, inputs=files_read(inputs, settings)
        ) as writer,
    ):
        summaries: dict[Input, Summary] = {}
        for found in inputs:
            try:
                if is_result_file(found.path):
                    writer.write(_of_result_file(found.path, by))
                    counted.finish()
                else:
                    summaries[found] = Summary(found.source, _windows(found.source, found.path, by))
            except EdgeError as error:
                counted.finish(str(error))
        if summaries:
            with closing(run_batch(list(summaries), settings, jobs, scheduler, out and out.parent)) as steps:
                for step in counted.watch(steps):
                    for row in step.rows:
                        summaries[step.input].add(row)
                    if step.last:
                        writer.write(summaries.pop(step.input).rows())
        counted.require_a_result()


def _or_its_results(found: Input, out: Path | None) -> list[Input]:
    """A folder with nothing to analyse stands for the result files in it."""
    if not os.path.isdir(found.path):
        return [found]
    files = [path for path in sorted(found.path.glob("[!.]*")) if is_result_file(path)]
    if found.fps and not (found.path / ".edge").is_dir():
        files = []  # a folder of frames, with a table among them
    files = [path for path in files if not out or path.resolve() != out.resolve()]
    return [Input(os.path.join(found.source, path.name), path) for path in files] or [found]


def _of_result_file(path: Path, by: str) -> Iterator[Row]:
    summaries: dict[str, Summary] = {}
    for row in read_results(path):
        if (source := row["source"]) not in summaries:
            beside = path.parent / source
            summaries[source] = Summary(
                source, _windows(source, beside if beside.exists() else Path(source), by)
            )
        summaries[source].add(row)
    for summary in summaries.values():
        yield from summary.rows()


def _windows(source: str, path: Path, by: str) -> list[Window]:
    if by == "source":
        return [Window()]
    if not is_recording(path):
        raise EdgeError(f"{source} has no {by}s, since it is not a recording. Use --by source.")
    from edge.recording.reader import Recording

    recording = Recording(path, source)
    if by == "marker":
        if not (markers := recording.markers()):
            raise EdgeError(f"{source} has no markers. Use --by source.")
        return [
            Window(start, end, {"trial": number, "marker": text})
            for number, ((start, text), (end, _)) in enumerate(pairwise([*markers, (math.inf, "")]), 1)
        ]
    if (take := recording.header.take) is None:
        raise EdgeError(f"{source} is not a take of `edge protocol` or `edge simulate`. Use --by source.")
    labels: Row = {"take": take.name or path.stem, "subject": take.subject}
    labels |= {"label": take.expression, "motion": take.motion, "simulated": recording.header.simulated}
    start = -math.inf if take.start is None else take.start
    return [Window(start, math.inf if take.end is None else math.nextafter(take.end, math.inf), labels)]
