"""Result files: `open_table` for work that ends, and `open_writer` for a live run.

In both, the suffix chooses the format, and a `path` of None means JSON Lines on stdout.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edge.errors import UsageError
from edge.messages import Row
from edge.rows.columns import column_type
from edge.rows.formats import FORMATS, JsonLines, TypeOf, Writer, write_rows
from edge.rows.metadata import Metadata, differences, read_metadata, write_metadata
from edge.support.files import check_target, move_into_place, naming, output_file, reserve

__all__ = ["Writer", "check_output", "open_table", "open_writer"]


def check_output(path: Path, force: bool = False, inputs: Iterable[str | Path] = ()) -> str:
    """The format that `path` asks for. Call it before long work, to refuse a wrong name early."""
    if path.suffix.lower() not in FORMATS:
        raise UsageError(f"{path} must end in .csv, .jsonl or .parquet.")
    check_target(path, force, inputs)
    kind = FORMATS[path.suffix.lower()]
    if kind == "parquet":
        import edge.rows.parquet  # noqa: F401  It says so if pyarrow is missing.
    return kind


@contextmanager
def open_table(
    path: Path | None,
    columns: Sequence[str],
    force: bool = False,
    type_of: TypeOf = column_type,
    *,
    inputs: Iterable[str | Path] = (),
    metadata: Metadata | None = None,
) -> Iterator[Writer]:
    """A file that appears, with its `metadata`, only if the block succeeds. It is none of the `inputs`."""
    if path is None:
        with _standard_output(columns) as writer:
            yield writer
        return
    if metadata and path.is_file() and not force and (changed := differences(read_metadata(path), metadata)):
        raise UsageError(
            f"{path} exists, and was made with other settings: {'; '.join(changed)}. "
            "Choose another name, or replace it with --force."
        )
    check_output(path, force, inputs)
    with output_file(path, force) as draft:
        with write_rows(draft, columns, type_of, metadata) as writer:
            yield _Growing(path, lambda: [writer])
        write_metadata(path, metadata)


@contextmanager
def open_writer(
    path: Path | None,
    columns: Sequence[str],
    force: bool = False,
    type_of: TypeOf = column_type,
    *,
    inputs: Iterable[str | Path] = (),
    metadata: Metadata | None = None,
) -> Iterator[Writer]:
    """A file that grows, and keeps its rows however the block ends.

    Nothing is made or replaced before the first row, so a failed start costs nothing. Parquet cannot be
    read until it is closed, so its rows also go to NAME.partial.csv, which outlives a killed process.
    """
    if path is None:
        with _standard_output(columns) as writer:
            yield writer
        return
    kind = check_output(path, force, inputs)
    partial = path.with_suffix(".partial.csv")
    if kind == "parquet":
        check_target(partial, force, inputs)
    with reserve(path, force) as drafts, ExitStack() as files:

        def start(growing: Path) -> Writer:
            writer = files.enter_context(write_rows(growing, columns, type_of))
            write_metadata(growing, metadata)
            return writer

        def start_parquet() -> list[Writer]:
            return [start(partial), files.enter_context(write_rows(draft, columns, type_of, metadata))]

        draft = drafts / path.name
        growing = _Growing(path, start_parquet if kind == "parquet" else lambda: [start(path)])
        try:
            yield growing
        finally:
            files.close()
            if kind == "parquet" and growing.is_whole:
                write_metadata(path, metadata)
                move_into_place(draft, path)
                write_metadata(partial, None)
                partial.unlink()


class _Growing:
    """Opens its writers at the first row. Their errors name `path`, and not some other open file."""

    def __init__(self, path: Path, start: Callable[[], list[Writer]]) -> None:
        self._path, self._start = path, start
        self._writers: list[Writer] = []
        self._failed = False

    @property
    def is_whole(self) -> bool:
        return bool(self._writers) and not self._failed

    def write(self, rows: Iterable[Row]) -> None:
        if rows := list(rows):
            try:
                with naming(self._path):
                    self._writers = self._writers or self._start()
                    for writer in self._writers:
                        writer.write(rows)
            except OSError:
                self._failed = True
                raise

    def flush(self) -> None:
        with naming(self._path):
            for writer in self._writers:
                writer.flush()


@contextmanager
def _standard_output(columns: Sequence[str]) -> Iterator[Writer]:
    yield JsonLines(sys.stdout, columns)
    sys.stdout.flush()
