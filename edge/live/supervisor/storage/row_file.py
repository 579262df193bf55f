"""The file of --out, written on a thread so that no disk holds up the stream."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from edge.live.metadata import describe_run
from edge.live.plan import SUPERVISOR, Plan
from edge.live.spool import Spool, size_of
from edge.messages import Origin, Row
from edge.rows.writers import Writer, open_writer
from edge.support.files import explain
from edge.transport.states import ModelLoaded
from edge.transport.topics import Result

_FLUSH = 0.5  # seconds


class RowFile:
    """A full disk ends it, and a long stall leaves a gap in it. The run goes on, and `failures` says so."""

    def __init__(self, plan: Plan, send: Callable[[Any], None]) -> None:
        self._plan, self._flow, self._send = plan, plan.flow(), send
        self._spool = Spool[None]("rows")
        self._open = ExitStack()
        self._writer: Writer | None = None
        self._rows: list[Row] = []
        self._frames = self._lost = 0
        self._flushed, self._closing = 0.0, False
        self._error: str | None = None

    @property
    def failures(self) -> list[str]:
        lost = self._lost and f"{self._lost} rows were lost while the disk stalled."
        return [f"{self._plan.options.out} is incomplete. {cause}" for cause in (lost, self._error) if cause]

    @property
    def problems(self) -> list[str]:
        """Without the count, which would make it a new problem each time."""
        gap = [f"Rows are missing from {self._plan.options.out}, since the disk stalled."] * bool(self._lost)
        return self.failures[-1:] if self._error else gap

    def open(self, origin: Origin, model: ModelLoaded) -> None:
        plan, options = self._plan, self._plan.options
        if options.out:
            columns, metadata = plan.layout(origin, model.classes).columns, describe_run(plan, origin, model)
            writer = open_writer(options.out.absolute(), columns, options.force, metadata=metadata)
            self._writer = self._open.enter_context(writer)

    def write(self, result: Result) -> None:
        if self._writer and self._flow.must_drop(self._spool):
            self._lost += len(result.rows)
        elif self._writer:
            self._rows += result.rows
        self._frames += 1
        self._flow.acknowledge(self._send, SUPERVISOR, self._frames, self._spool)

    def tick(self) -> None:
        self._spool.collect()
        if time.monotonic() - self._flushed >= _FLUSH:
            self._flushed = time.monotonic()
            self._submit()
        self._flow.acknowledge(self._send, SUPERVISOR, self._frames, self._spool)

    def finish(self) -> bool:
        """Begin to close the file. True once that is done."""
        if not self._closing:
            self._submit()
            self._closing = True
            if self._writer:
                self._spool.submit(partial(self._attempt, self._open.close))
                self._writer = None
        self._spool.collect()
        return self._spool.is_idle

    def close(self) -> None:
        self.finish()
        self._spool.close()

    def _submit(self) -> None:
        rows, self._rows = self._rows, []
        if rows and (writer := self._writer):
            self._spool.submit(partial(self._attempt, partial(_store, writer, rows)), size_of(rows))

    def _attempt(self, step: Callable[[], None]) -> None:
        """Runs on the spool's thread."""
        try:
            if not self._error:
                step()
        except OSError as error:
            self._writer, self._error = None, explain(error)
            with suppress(OSError):
                self._open.close()


def _store(writer: Writer, rows: list[Row]) -> None:
    writer.write(rows)
    writer.flush()
