"""Rows to CSV, JSON Lines or Parquet."""

import csv
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol, TextIO

from edge.errors import UsageError
from edge.messages import Row
from edge.rows.columns import column_type
from edge.support.files import refuse_existing

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class Writer(Protocol):
    def write(self, rows: Iterable[Row]) -> None: ...

    def flush(self) -> None: ...


def is_formula(text: str) -> bool:
    """Leading apostrophes do not count, so that a reader can tell ours from the name's own."""
    return text.lstrip("' ").startswith(_FORMULA_STARTS)


def check_output(path: Path, force: bool = False) -> str:
    """The format that `path` asks for. Call it before long work, to refuse a wrong name early."""
    if path.suffix.lower() not in FORMATS:
        raise UsageError(f"{path} must end in .csv, .jsonl or .parquet.")
    if path.is_dir():
        raise UsageError(f"{path} is a folder.")
    refuse_existing(path, force)
    return FORMATS[path.suffix.lower()]


@contextmanager
def open_writer(
    path: Path | None,
    columns: Sequence[str],
    force: bool = False,
    type_of: Callable[[str], type] = column_type,
) -> Iterator[Writer]:
    """The suffix chooses the format, and None is JSON Lines on stdout. A column that a row lacks is null."""
    if path is None:
        yield _JsonLines(sys.stdout, columns)
        sys.stdout.flush()
        return
    kind = check_output(path, force)
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "parquet":
        from edge.rows.parquet import ParquetWriter

        with closing(ParquetWriter(path, {name: type_of(name) for name in columns})) as writer:
            yield writer
        return
    with path.open("w" if force else "x", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield _Csv(file, columns, type_of) if kind == "csv" else _JsonLines(file, columns)


class _Csv:
    def __init__(self, file: TextIO, columns: Sequence[str], type_of: Callable[[str], type]) -> None:
        self._file, self._columns = file, columns
        self._texts = [index for index, name in enumerate(columns) if type_of(name) is str]
        self._csv = csv.writer(file)
        self._csv.writerow(columns)

    def write(self, rows: Iterable[Row]) -> None:
        for row in rows:
            cells = list(map(row.get, self._columns))
            for index in self._texts:
                if isinstance(text := cells[index], str) and is_formula(text):
                    cells[index] = f"'{text}"
            self._csv.writerow(cells)

    def flush(self) -> None:
        self._file.flush()


class _JsonLines:
    def __init__(self, file: TextIO, columns: Sequence[str]) -> None:
        self._file, self._columns = file, columns
        self._encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode

    def write(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._file.write(self._encode({name: row.get(name) for name in self._columns}) + "\n")

    def flush(self) -> None:
        self._file.flush()
