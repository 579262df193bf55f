"""What the user learns of a batch: its progress, notices and failures."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Self

from edge.capture.stream import Input
from edge.errors import EdgeError
from edge.offline.analysis import Step, log
from edge.offline.batch.steps import is_one_photo
from edge.rows.notices import Notices
from edge.settings import Settings


class Progress:
    """For a call from Python: everything is logged, and one failure among several inputs raises nothing."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._total = len(inputs)
        self._done = self._failed = 0
        self._last_error = ""
        self._show: Callable[[float], None] = lambda _: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        if not raised:
            self.raise_if_all_failed()

    def say(self, notice: str) -> None:
        log(notice)

    def watch(self, steps: Iterable[Step], settings: Settings) -> Iterator[Step]:
        """The same steps. The caller counts each input with `finish`, once its last step is dealt with."""
        notices = Notices(settings)
        for step in steps:
            for notice in notices.note(step.rows):
                self.say(notice)
            if not step.last:
                self._show(self._done + step.progress)
            yield step
        for notice in notices.finish():
            self.say(notice)

    def finish(self, error: str | None = None) -> None:
        """Count one input."""
        self._done += 1
        self._show(self._done)
        if error:
            self._failed, self._last_error = self._failed + 1, error
            if self._total > 1:
                self.say(error)

    def raise_if_all_failed(self) -> None:
        """Call it before an output with nothing in it replaces an earlier file."""
        if self._failed == self._total:
            raise self._failure()

    def _failure(self) -> EdgeError:
        if self._total == 1:
            return EdgeError(self._last_error)
        others = " The others are done." if self._failed < self._total else ""
        return EdgeError(f"{self._failed} of {self._total} inputs failed.{others}")


class TerminalProgress(Progress):
    """For a command: a bar on a terminal, and an error at the end if any input failed."""

    def __init__(self, inputs: Sequence[Input], prints_rows: bool) -> None:
        super().__init__(inputs)
        # No bar among rows on the same terminal, and none for the moment that one photo takes.
        among_rows = prints_rows and sys.stdout.isatty()
        self._has_bar = sys.stderr.isatty() and not among_rows and not is_one_photo(inputs)
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if self._has_bar:
            import rich.console
            import rich.progress

            console = rich.console.Console(stderr=True)
            bar = rich.progress.Progress(console=console, transient=True, refresh_per_second=4)
            task = self._stack.enter_context(bar).add_task("Analyzing", total=self._total)
            self._show = lambda done: bar.update(task, completed=done)
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        self._stack.close()
        if self._failed and not raised:
            raise self._failure()

    def say(self, notice: str) -> None:
        print(f"edge: {notice}", file=sys.stderr)
