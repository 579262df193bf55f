"""One run of `edge summarize`: from its inputs to the table and the figure."""

import json
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from edge.capture.stream import Input
from edge.errors import EdgeError, UsageError
from edge.messages import Row
from edge.offline.analysis import Step, files_read, replay_notices
from edge.offline.batch.progress import Progress
from edge.offline.batch.steps import Batch
from edge.offline.summaries.columns import summary_columns
from edge.offline.summaries.inputs import Inputs
from edge.offline.summaries.plot import plan_figure
from edge.offline.summaries.request import Request
from edge.offline.summaries.sources import exported_camera, find_sources, origin_of
from edge.offline.summaries.summary import Summary, columns_read, summaries_of
from edge.offline.summaries.trial_windows import TrialWindows
from edge.offline.summaries.windows import windows_of
from edge.offline.timelines.blocks import blocks_of
from edge.offline.trials.logs import TrialLogs
from edge.offline.trials.names import participant_of
from edge.rows.metadata import Metadata, describe_columns, provenance
from edge.rows.writers import Writer, open_table
from edge.support.files import naming, output_file


class Job:
    """Making one opens the inputs and the logs, and refuses a wrong request. `run` does the work."""

    def __init__(self, paths: Sequence[str | Path], request: Request, batch: Batch, out: Path | None) -> None:
        self._request, self._batch, self._out = request, batch, out
        logs = None
        if request.events:
            logs = TrialLogs(request.events, request.log_format, needs_duration=not request.epochs.window)
        self._log_files = [log.path for log in logs.logs] if logs else []
        own = {path.resolve() for path in (out, *self._log_files) if path}
        self.found = find_sources(paths, request.fps, request.start, request.end, own)
        self._inputs = Inputs(self.found, batch, request.reanalyze)
        columns = summary_columns(request.by, self._inputs.classes, request.epochs, bool(logs))
        self._trials = TrialWindows(logs, columns, request.epochs) if logs else None
        self._columns = self._trials.columns if self._trials else columns
        self._courses = plan_figure(request, self._inputs.classes, self._trials) if request.plot else None

    def run(self, progress: Progress, force: bool, keep: Callable[[Row], None] | None = None) -> None:
        """With `keep`, the rows go to it, and not to stdout."""
        plot, files = self._request.plot, [*files_read(self.found, self._batch.settings), *self._log_files]
        has_faces, is_drawn = False, True
        with progress, ExitStack() as stack:
            writer = stack.enter_context(self._open_table(force, files)) if self._out or not keep else None
            draft = stack.enter_context(output_file(plot, force, files)) if plot else None
            for notice in self._inputs.notices():
                progress.say(notice)
            for row in stack.enter_context(closing(self._rows(progress))):
                has_faces |= row["face"] is not None
                if writer:
                    writer.write([row])
                if keep:
                    keep({name: row.get(name) for name in self._columns})
            if self._trials:
                self._trials.logs.name_doubts(progress.say)
            if not has_faces:
                progress.raise_if_all_failed()
            if self._courses and draft and not self._courses.save(draft):
                draft.unlink()
                is_drawn = False
        if not is_drawn:  # only now, so that the table is kept
            raise EdgeError(f"{plot} was not drawn, since no window has an `ok` face to show.")

    def _open_table(self, force: bool, files: Sequence[Path]) -> AbstractContextManager[Writer]:
        types = {name: kind for name, (kind, *_) in self._columns.items()}
        metadata = self._metadata() if self._out else None
        return open_table(self._out, list(types), force, types.__getitem__, inputs=files, metadata=metadata)

    def _rows(self, progress: Progress) -> Generator[Row]:
        for error in self._inputs.unreadable:
            progress.finish(error)
        for found, stored in self._inputs.stored.items():
            faults: list[str] = []
            with _spool() as spool, _noting(faults):
                summaries = summaries_of(stored.blocks(), stored.classes, spool)
                if not summaries:
                    raise found.nothing_in_part()
                self._inputs.note_sources(found, [summary.source for summary in summaries])
                for summary in summaries:
                    with _noting(faults):
                        origin = origin_of(summary.source, found, stored)
                        yield from self._rows_of(summary, found, origin, progress)
                stored.report_loss()
            progress.finish("\n".join(faults))
        if due := [found for found in self._inputs.media if self._has_windows(found, progress)]:
            yield from self._analysed_rows(due, progress)

    def _has_windows(self, found: Input, progress: Progress) -> bool:
        """Find out before the long analysis."""
        faults: list[str] = []
        with _noting(faults):
            if self._trials:
                self._trials.logs.trials_of(found.source, self._inputs.aliases)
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
                if first.last and self._trials:  # It could not be read, and that is all there is to say.
                    progress.finish(first.error)
                    continue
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
        request, name = self._request, self._inputs.name_of(found, summary.source)
        summary.settle(request.one_person)
        if self._trials:
            windows = self._trials.of(summary, name, self._inputs.aliases, progress.say)
        else:
            windows = windows_of(summary.source, origin, request.by)
        if repeats := sum(timeline.repeats for timeline in summary.cameras.values()):
            progress.say(f"{found.source} repeats {repeats} rows. Each was counted once.")
        participant = participant_of(name, self._inputs.aliases) if self._trials or self._courses else name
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

    def _metadata(self) -> Metadata:
        sources = {found.source: found.path for found in self.found}
        metadata = provenance(sources | {str(path): path for path in self._log_files})
        made_by = {found.source: stored.made_by for found, stored in self._inputs.stored.items()}
        for entry in metadata["inputs"]:
            if made_by.get(entry["source"]):
                entry["made_by"] = made_by[entry["source"]]
        asked = asdict(self._request)
        asked |= asked.pop("log_format") | asked.pop("epochs")
        analysis = self._inputs.analysis
        settings = json.loads(json.dumps(asked, default=str)) | analysis.get("settings", {})
        columns = describe_columns(list(self._columns), lambda name: self._columns[name][1:])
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
