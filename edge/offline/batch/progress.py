"""What the user sees of a batch: a bar on a terminal, each failure, and a failing exit code."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Self

from edge.capture.stream import Input
from edge.errors import EdgeError
from edge.offline.analysis import Step
from edge.offline.batch.steps import is_one_photo


class Tally:
    """Leaving the block raises EdgeError if any of the `inputs` failed."""

    def __init__(self, inputs: Sequence[Input], prints_rows: bool) -> None:
        self._total = len(inputs)
        # No bar among rows on the same terminal, and none for the moment that one photo takes.
        among_rows = prints_rows and sys.stdout.isatty()
        self._bar = sys.stderr.isatty() and not among_rows and not is_one_photo(inputs)
        self._done = self._failed = 0
        self._last_error = ""
        self._has_frames = False
        self._show: Callable[[float], None] = lambda _: None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if self._bar:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
            task = self._stack.enter_context(bar).add_task("Analyzing", total=self._total)
            self._show = lambda done: bar.update(task, completed=done)
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        self._stack.close()
        if self._failed and not raised:
            raise self._failure()

    def require_a_result(self) -> None:
        """Raise if nothing could be read. Call it before the output replaces an earlier file."""
        if self._failed == self._total and not self._has_frames:
            raise self._failure()

    def _failure(self) -> EdgeError:
        if self._total == 1:
            return EdgeError(self._last_error)
        others = " The others are done." if self._failed < self._total else ""
        return EdgeError(f"{self._failed} of {self._total} inputs failed.{others}")

    def watch(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if step.last:
                self.finish(step.error)
            else:
                self._has_frames = True
                self._show(self._done + step.progress)
            yield step

    def finish(self, error: str | None = None) -> None:
        """Count one input."""
        self._done += 1
        self._show(self._done)
        if error:
            self._failed, self._last_error = self._failed + 1, error
            if self._total > 1:
                print(f"edge: {error}", file=sys.stderr)
