"""Where `edge analyze` puts its rows: in one table, or in a file for each input."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from edge.capture.stream import Input
from edge.offline.analysis import columns_of, files_read, replay_notices
from edge.offline.batch.progress import TerminalProgress
from edge.offline.batch.steps import Batch
from edge.rows.formats import write_rows
from edge.rows.metadata import Metadata, describe
from edge.rows.writers import open_table


def analyze_to_table(
    inputs: Sequence[Input],
    batch: Batch,
    out: Path | None,
    force: bool = False,
    overlay: Path | None = None,
    mesh_only: bool = False,
) -> None:
    """An `overlay` needs a `batch` that runs in this process."""
    files = files_read(inputs, batch.settings)
    columns = columns_of(inputs, batch.settings, batch.model)
    metadata = _metadata(inputs, batch, columns) if out else None
    with TerminalProgress(inputs, prints_rows=out is None) as progress, ExitStack() as stack:
        writer = stack.enter_context(open_table(out, columns, force, inputs=files, metadata=metadata))
        if overlay:
            from edge.offline.batch.overlay import open_overlay

            draw = stack.enter_context(open_overlay(overlay, inputs, force, files, mesh_only))
        for notice in replay_notices(inputs, batch.settings, batch.model):
            progress.say(notice)
        steps = stack.enter_context(closing(batch.steps(inputs, out.parent if out else None)))
        has_frames = False
        for step in progress.watch(steps, batch.settings):
            has_frames |= not step.last
            writer.write(step.rows)
            if overlay and step.frame and batch.pipeline.scene:
                draw(step.frame, batch.pipeline.scene, step.rows)
            if step.last:
                writer.flush()
                progress.finish(step.error)
        if not has_frames:
            progress.raise_if_all_failed()


def analyze_to_folder(
    inputs: Sequence[Input], batch: Batch, out: Path, suffix: str, force: bool = False
) -> None:
    """An input that failed has its file, but is not finished: a rerun tries it again."""
    from edge.offline.batch.result_folder import ResultFolder

    folder = ResultFolder(out, suffix, batch.settings, batch.model.sha256)
    with folder.locked():
        due = folder.claim(inputs, force)
        if skipped := len(inputs) - len(due):
            print(f"Skipping {skipped} of {len(inputs)} inputs, already done.", file=sys.stderr)
        if not due:
            return
        with (
            TerminalProgress(due, prints_rows=False) as progress,
            closing(batch.steps(due, folder.drafts)) as unwatched,
        ):
            for notice in replay_notices(due, batch.settings, batch.model):
                progress.say(notice)
            steps = progress.watch(unwatched, batch.settings)
            for step in steps:
                found, has_frames = step.input, not step.last
                columns = columns_of([found], batch.settings, batch.model)
                metadata = _metadata([found], batch, columns)
                with folder.writing(found) as draft, write_rows(draft, columns, metadata=metadata) as writer:
                    writer.write(step.rows)
                    while not step.last:
                        step = next(steps)
                        writer.write(step.rows)
                folder.keep(found, metadata, replace_earlier=has_frames, is_finished=not step.error)
                progress.finish(step.error)


def _metadata(inputs: Sequence[Input], batch: Batch, columns: Sequence[str]) -> Metadata:
    sources = {found.source: found.path for found in inputs}
    first = inputs[0]
    return describe(
        columns, batch.settings, batch.model.sha256, sources, fps=first.fps, start=first.start, end=first.end
    )
