"""Where `edge analyze` puts its rows: in one table, or in a file for each input."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from edge.capture.stream import Input
from edge.offline.analysis import columns_of, files_read, run_inputs
from edge.offline.batch.progress import Tally
from edge.offline.batch.steps import run_batch
from edge.pipeline import Pipeline
from edge.rows.formats import write_rows
from edge.rows.writers import open_table
from edge.settings import Settings


def analyze_to_table(
    inputs: Sequence[Input],
    settings: Settings,
    out: Path | None,
    overlay: Path | None,
    force: bool,
    jobs: int,
    scheduler: str | None,
) -> None:
    """With an `overlay`, all is done in this process."""
    files = files_read(inputs, settings)
    with Tally(inputs, prints_rows=out is None) as counted, ExitStack() as stack:
        writer = stack.enter_context(open_table(out, columns_of(inputs, settings), force, inputs=files))
        if overlay:
            from edge.offline.batch.overlay import open_overlay

            draw = stack.enter_context(open_overlay(overlay, inputs, force, files))
            pipeline = Pipeline(settings)
            steps = run_inputs(pipeline, inputs)
        else:
            steps = run_batch(inputs, settings, jobs, scheduler, out.parent if out else None)
        for step in counted.watch(stack.enter_context(closing(steps))):
            writer.write(step.rows)
            if overlay and step.frame and pipeline.scene:
                draw(step.frame, pipeline.scene, step.rows)
            if step.last:
                writer.flush()
        counted.require_a_result()


def analyze_to_folder(
    inputs: Sequence[Input],
    settings: Settings,
    out: Path,
    suffix: str,
    force: bool,
    jobs: int,
    scheduler: str | None,
) -> None:
    """An input that failed has its file, but is not finished: a rerun tries it again."""
    from edge.offline.batch.result_folder import ResultFolder

    folder = ResultFolder(out, suffix, settings)
    with folder.locked():
        due = folder.claim(inputs, force)
        if len(due) < len(inputs):
            print(
                f"Skipping {len(inputs) - len(due)} of {len(inputs)} inputs, already done.", file=sys.stderr
            )
        if not due:
            return
        batch = run_batch(due, settings, jobs, scheduler, folder.drafts)
        with Tally(due, prints_rows=False) as counted, closing(batch):
            steps = counted.watch(batch)
            for found in due:
                columns = columns_of([found], settings)
                with folder.writing(found) as draft, write_rows(draft, columns) as writer:
                    has_frames = False
                    for step in steps:
                        writer.write(step.rows)
                        if step.last:
                            break
                        has_frames = True
                folder.keep(found, replace_earlier=has_frames)
                if not step.error:
                    folder.finish(found)
