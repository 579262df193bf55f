"""Rows as the bytes of CSV, JSON Lines or Parquet. `writers` decides when a file may appear."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Protocol, TextIO

from edge.messages import Row
from edge.rows.columns import column_type

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")

type TypeOf = Callable[[str], type]


class Writer(Protocol):
    """A column that a row lacks is null."""

    def write(self, rows: Iterable[Row]) -> None: ...

    def flush(self) -> None: ...


def is_formula(text: str) -> bool:
    """Leading apostrophes do not count, so that a reader can tell ours from the name's own."""
    return text.lstrip("' ").startswith(_FORMULA_STARTS)


def without_guard(text: str) -> str:
    """A CSV cell less the apostrophe that we put before a formula."""
    return text.removeprefix("'") if is_formula(text) else text


@contextmanager
def write_rows(
    path: Path, columns: Sequence[str], type_of: TypeOf = column_type, metadata: dict[str, Any] | None = None
) -> Iterator[Writer]:
    """Write straight to `path`, which is usually a draft. Only Parquet has room for `metadata`."""
    kind = FORMATS[path.suffix.lower()]
    if kind == "parquet":
        from edge.rows.parquet import ParquetWriter

        with closing(ParquetWriter(path, {name: type_of(name) for name in columns}, metadata)) as writer:
            yield writer
        return
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield _Csv(file, columns, type_of) if kind == "csv" else JsonLines(file, columns)


class _Csv:
    def __init__(self, file: TextIO, columns: Sequence[str], type_of: TypeOf) -> None:
        self._file, self._columns = file, columns
        self._texts = [index for index, name in enumerate(columns) if type_of(name) is str]
        self._csv = csv.writer(file)
        self._csv.writerow(f"'{name}" if is_formula(name) else name for name in columns)

    def write(self, rows: Iterable[Row]) -> None:
        for row in rows:
            cells = list(map(row.get, self._columns))
            for index in self._texts:
                if isinstance(text := cells[index], str) and is_formula(text):
                    cells[index] = f"'{text}"
            self._csv.writerow(cells)

    def flush(self) -> None:
        self._file.flush()


class JsonLines:
    def __init__(self, file: TextIO, columns: Sequence[str]) -> None:
        self._file, self._columns = file, columns
        self._encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode

    def write(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._file.write(self._encode({name: row.get(name) for name in self._columns}) + "\n")

    def flush(self) -> None:
        self._file.flush()
