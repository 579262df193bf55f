"""One run of `edge summarize`: from its inputs to the table and the figure."""

import json
import os
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from edge.capture.stream import Input
from edge.errors import EdgeError, UsageError, unknown
from edge.messages import Row
from edge.offline.analysis import Step, files_read, replay_notices
from edge.offline.batch.progress import Progress
from edge.offline.batch.steps import Batch
from edge.offline.summaries.blocks import blocks_of
from edge.offline.summaries.columns import STRENGTHS, WINDOW_LABELS, summary_columns
from edge.offline.summaries.plot import TimeCourses, refuse_many_groups, usual_bin
from edge.offline.summaries.request import Request
from edge.offline.summaries.sources import InputNames, StoredRows, exported_camera, find_sources, stored_rows
from edge.offline.summaries.summary import Summary, columns_read, summaries_of
from edge.offline.summaries.trial_windows import TrialWindows
from edge.offline.summaries.windows import windows_of
from edge.offline.trials.logs import TrialLogs, listed
from edge.offline.trials.names import participant_of
from edge.rows.columns import POSE
from edge.rows.metadata import Metadata, describe_analysis, describe_columns, provenance
from edge.rows.writers import open_table
from edge.settings import EXPRESSIONS, Settings
from edge.support.files import naming, output_file


class Job:
    """Making one opens the inputs and the logs, and refuses a wrong request. `run` does the work."""

    def __init__(self, paths: Sequence[str | Path], request: Request, batch: Batch, out: Path | None) -> None:
        self._request, self._batch, self._out = request, batch, out
        logs = (
            TrialLogs(request.events, request.log_format, not request.epochs.window)
            if request.events
            else None
        )
        self._log_files = logs.paths if logs else []
        own = {path.resolve() for path in (out, request.events) if path}
        own |= {log.path.resolve() for log in logs.logs} if logs else set()
        self.inputs = find_sources(paths, request.fps, request.start, request.end, own)
        self._stored: dict[Input, StoredRows] = {}
        self._unreadable: dict[Input, str] = {}
        for found in self.inputs:
            try:
                if stored := stored_rows(found, request.reanalyze):
                    self._stored[found] = stored
            except EdgeError as error:
                self._unreadable[found] = str(error)
        self._media = [
            found for found in self.inputs if found not in self._stored and found not in self._unreadable
        ]
        each = [stored.classes for stored in self._stored.values()] + (
            [batch.model.classes] if self._media else []
        )
        self._classes = tuple(dict.fromkeys(chain(*each))) or EXPRESSIONS
        self.columns = summary_columns(request.by, self._classes, request.epochs, bool(logs))
        self._trials = TrialWindows(logs, self.columns, request.epochs) if logs else None
        self.columns = self._trials.columns if self._trials else self.columns
        self._names = InputNames(self.inputs, {found: rows.source for found, rows in self._stored.items()})
        self._courses = self._time_courses() if request.plot else None

    def run(self, progress: Progress, force: bool, keep: Callable[[Row], None] | None = None) -> None:
        """With `keep`, the rows go to it, and not to stdout."""
        request, out = self._request, self._out
        files = [*files_read(self.inputs, self._batch.settings), *self._log_files]
        is_drawn = True
        with progress, ExitStack() as stack:
            writer = None
            if out or not keep:
                table = open_table(
                    out,
                    list(self.columns),
                    force,
                    lambda name: self.columns[name][0],
                    inputs=files,
                    metadata=self._metadata() if out else None,
                )
                writer = stack.enter_context(table)
            draft = request.plot and stack.enter_context(output_file(request.plot, force, files))
            for notice in self._first_notices():
                progress.say(notice)
            for row in stack.enter_context(closing(self._rows(progress))):
                if writer:
                    writer.write([row])
                if keep:
                    keep({name: row.get(name) for name in self.columns})
            if self._trials:
                self._trials.logs.name_unused(progress.say)
            progress.require_a_result()
            if self._courses and draft and not self._courses.save(draft):
                draft.unlink()
                is_drawn = False
        if not is_drawn:  # only now, so that the table is kept
            raise EdgeError(f"{request.plot} was not drawn, since no window has an `ok` face to show.")

    def _rows(self, progress: Progress) -> Generator[Row]:
        for error in self._unreadable.values():
            progress.finish(error)
        for found, stored in self._stored.items():
            faults: list[str] = []
            with _spool() as spool, _noting(faults):
                summaries = summaries_of(stored.blocks(), stored.classes, spool)
                if not summaries:
                    raise found.nothing_in_part()
                self._names.update(found, [summary.source for summary in summaries])
                for summary in summaries:
                    with _noting(faults):
                        yield from self._rows_of(
                            summary, found, stored.session or _origin(summary.source, found, stored), progress
                        )
                stored.report_loss()
            progress.finish("\n".join(faults))
        if due := [found for found in self._media if self._has_windows(found, progress)]:
            yield from self._analysed_rows(due, progress)

    def _has_windows(self, found: Input, progress: Progress) -> bool:
        """Find out before the long analysis."""
        faults: list[str] = []
        with _noting(faults):
            if self._trials:
                self._trials.logs.trials_of(found.source, self._names.aliases)
            else:
                windows_of(found.source, found.path, self._request.by)
        if faults:
            progress.finish(faults[0])
        return not faults

    def _analysed_rows(self, inputs: Sequence[Input], progress: Progress) -> Iterator[Row]:
        settings, model = self._batch.settings, self._batch.model
        for notice in replay_notices(inputs, settings, model):
            progress.say(notice)
        with closing(self._batch.steps(inputs, self._out.parent if self._out else None)) as unwatched:
            steps = progress.watch(unwatched, settings)
            for first in steps:
                faults: list[str] = []
                with _spool() as spool:
                    blocks = blocks_of(
                        _rows_of_input(first, steps, faults), columns_read(model.classes), model.classes
                    )
                    for summary in summaries_of(blocks, model.classes, spool):
                        with _noting(faults):
                            yield from self._rows_of(summary, first.input, first.input.path, progress)
                progress.finish(faults[0] if faults else None)

    def _rows_of(self, summary: Summary, found: Input, origin: Path, progress: Progress) -> Iterator[Row]:
        """`origin` is the recording or export that has the source's markers."""
        request, name = self._request, self._names.of(found, summary.source)
        summary.settle(request.one_person)
        if self._trials:
            windows = self._trials.of(summary, name, self._names.aliases, progress.say)
        else:
            windows = windows_of(summary.source, origin, request.by)
        if repeats := sum(timeline.repeats for timeline in summary.cameras.values()):
            progress.say(f"{found.source} repeats {repeats} rows. Each was counted once.")
        participant = participant_of(name, self._names.aliases) if self._trials or self._courses else name
        if self._trials and (strangers := max(t.people.unnamed for t in summary.cameras.values())) > 1:
            progress.say(
                f"{name} shows {strangers} faces without a name, and each has rows of its own. "
                "If only the largest is the participant, or all are, give --one-person."
            )
        is_plotted = self._courses and self._courses.epochs == request.epochs
        for row in summary.rows(windows, request.epochs, participant):
            if self._courses and is_plotted:
                self._courses.add([row])
            yield row
        if self._courses and not is_plotted:
            self._courses.add(summary.rows(windows, self._courses.epochs, participant))

    def _time_courses(self) -> TimeCourses:
        request, epochs, trials = self._request, self._request.epochs, self._trials
        known = (*self._classes, *STRENGTHS, *POSE)
        if wrong := [name for name in request.measures if name not in known]:
            raise UsageError(unknown("measure", wrong[0], known))
        group = request.group
        if group:
            groups = {name: name for name in ("participant", "source", *WINDOW_LABELS[request.by])}
            groups |= trials.names if trials else {}
            folded = {name.casefold(): column for name, column in groups.items()}
            if not (group := groups.get(group) or folded.get(group.casefold())):
                raise UsageError(unknown("--group", str(request.group), groups))
            if trials:
                refuse_many_groups(group, trials.values_in(group))
        if not epochs.bin:
            seconds = (
                epochs.window[1] - epochs.window[0]
                if epochs.window
                else trials.usual_duration
                if trials
                else 0
            )
            epochs = replace(epochs, bin=usual_bin(seconds))
        return TimeCourses(request.measures or (*self._classes, "intensity"), group, epochs)

    def _first_notices(self) -> Iterator[str]:
        if self._batch.settings != Settings(models=self._batch.settings.models) and not self._media:
            yield "Result files are summarized as they are, so the flags of `edge analyze` change nothing."
        made_by = [stored.made_by for stored in self._stored.values()] + [self._analysis]
        models = {model["sha256"]: model["name"] for made in made_by if (model := made.get("model"))}
        if len(models.keys() - {None}) > 1:
            yield f"The inputs were analysed with different models: {listed(models.values())}."
        for log in self._trials.logs.logs if self._trials else ():
            if log.skipped:
                yield f"{log.path} has no onset on line {listed(log.skipped)}, so no trial is made of it."

    @property
    def _analysis(self) -> Metadata:
        return describe_analysis(self._batch.settings, self._batch.model.sha256) if self._media else {}

    def _metadata(self) -> Metadata:
        sources = {found.source: found.path for found in self.inputs}
        metadata = provenance(sources | {str(path): path for path in self._log_files})
        made_by = {found.source: stored.made_by for found, stored in self._stored.items()}
        for entry in metadata["inputs"]:
            if made_by.get(entry["source"]):
                entry["made_by"] = made_by[entry["source"]]
        asked = asdict(self._request)
        asked |= asked.pop("log_format") | asked.pop("epochs")
        analysis = self._analysis
        settings = json.loads(json.dumps(asked, default=str)) | analysis.get("settings", {})
        columns = describe_columns(list(self.columns), lambda name: self.columns[name][1:])
        return metadata | analysis | {"summary": True, "settings": settings, "columns": columns}


@contextmanager
def _spool() -> Iterator[BinaryIO]:
    with naming(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as file:
        yield file


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    """One input's fault does not stop the others, as a wrong request does."""
    try:
        yield
    except UsageError:
        raise
    except EdgeError as error:
        faults.append(str(error))


def _rows_of_input(first: Step, steps: Iterator[Step], faults: list[str]) -> Iterator[Row]:
    camera = exported_camera(first.input.path)
    for step in chain([first], steps):
        yield from (row | {"camera": camera} for row in step.rows) if camera else step.rows
        if step.last:
            faults += filter(None, [step.error])
            return


def _origin(source: str, found: Input, stored: StoredRows) -> Path:
    """Where the input of a result file is now."""
    folders = (found.path.parent, Path(), Path(stored.made_by.get("working_folder", "")))
    return next((folder / source for folder in folders if os.path.exists(folder / source)), Path(source))
