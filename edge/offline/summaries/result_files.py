"""Reads result files back, also after a spreadsheet, R or pandas has saved them again."""

import csv
import json
import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path

from edge.errors import EdgeError
from edge.messages import Row
from edge.offline.summaries.result_csv import ResultCsv
from edge.offline.timelines.blocks import ROWS, BadRow, Block, Cells, checked_block, rows_of
from edge.rows.columns import LANDMARKS, POSE, RESERVED, classes_in
from edge.rows.formats import FORMATS
from edge.rows.tables import TableFile, read_table
from edge.settings import EXPRESSIONS
from edge.support.regular_files import require_regular

_NEEDED = ("source", "camera", "frame", "time", "status")
_READ = RESERVED.difference(LANDMARKS)

type Lines = Sequence[int]


def is_result_file(path: Path) -> bool:
    return path.suffix.lower() in FORMATS


def read_results(path: Path) -> Iterator[Row]:
    """The rows in their own types, with each of our columns that the file has but the landmarks."""
    return (row for block in ResultFile(path).blocks() for row in rows_of(block))


class ResultFile:
    """Opening reads only the header and the first row, whose source is `first_source`."""

    def __init__(self, path: Path) -> None:
        require_regular(path)
        self.path, self._kind = path, FORMATS[path.suffix.lower()]
        self._table = _csv_header(path) if self._kind == "csv" else None
        with self._reading(), closing(self._cells(None, 1)) as batches:
            _, first = next(batches, (None, None))
        if not first:
            raise _no_rows(path)
        self.classes = _classes(list(first))
        self.columns = [name for name in first if name in _READ or name in self.classes]
        if missing := [name for name in (*_NEEDED, "face", *self.classes, *POSE) if name not in first]:
            raise EdgeError(f"{path} has no {', '.join(missing)}, so it is not a result of `edge analyze`.")
        self.first_source = str(first["source"][0] or "")

    def blocks(self, wanted: Iterable[str] | None = None) -> Iterator[Block]:
        """Of the `wanted` columns, those that the file has."""
        columns = self.columns if wanted is None else [name for name in wanted if name in self.columns]
        with self._reading():
            for lines, cells in self._cells(columns, ROWS):
                try:
                    yield checked_block(cells, self.classes, self._table.number if self._table else float)
                except BadRow as error:
                    raise BadRow(lines[error.index], str(error)) from error

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except BadRow as error:
            place = "row" if self._kind == "parquet" else "line"
            raise EdgeError(f"{self.path}, {place} {error.index}: {error}") from error
        except (UnicodeDecodeError, csv.Error) as error:
            raise EdgeError(f"{self.path} is damaged, or not in UTF-8. Save it as 'CSV UTF-8'.") from error
        except OSError as error:
            raise EdgeError(f"{self.path} cannot be read: {error.strerror or error}.") from error

    def _cells(self, columns: Sequence[str] | None, size: int) -> Generator[tuple[Lines, Cells]]:
        """Batches of `size` rows, by column. None asks for every column."""
        if self._table:
            return ResultCsv(self._table).cells(columns, size)
        return (self._json_lines if self._kind == "jsonl" else self._parquet)(columns, size)

    def _json_lines(self, columns: Sequence[str] | None, size: int) -> Generator[tuple[Lines, Cells]]:
        with self.path.open(encoding="utf-8-sig") as file:
            filled = ((line, text) for line, text in enumerate(file, 1) if text.strip())
            for batch in batched(filled, size, strict=False):
                rows = [_json_row(line, text, columns or ()) for line, text in batch]
                cells = {name: [row[name] for row in rows] for name in columns or rows[0]}
                yield [line for line, _ in batch], cells

    def _parquet(self, columns: Sequence[str] | None, size: int) -> Generator[tuple[Lines, Cells]]:
        from edge.rows.parquet import read_parquet

        first = 1
        for count, cells in read_parquet(self.path, columns, size):
            yield range(first, first := first + count), cells


def _csv_header(path: Path) -> TableFile:
    try:
        return read_table(path, _NEEDED, max_bytes=math.inf)
    except EdgeError as error:
        raise _no_rows(path, str(error)) from error


def _no_rows(path: Path, cause: str = "") -> EdgeError:
    return EdgeError(f"{path} holds no rows under a header with {', '.join(_NEEDED)}. {cause}".strip())


def _json_row(line: int, text: str, columns: Sequence[str]) -> Row:
    try:
        row = json.loads(text)
    except ValueError:
        row = None
    if not isinstance(row, dict):
        raise BadRow(line, "not a whole row.")
    try:
        return {name: row[name] for name in columns} if columns else row
    except KeyError as error:
        raise BadRow.cut_short(line, error.args[0]) from None


def _classes(columns: list[str]) -> tuple[str, ...]:
    """The default classes are also found in a file whose columns were moved."""
    between = classes_in(columns) if {"expression", "yaw"} <= set(columns) else ()
    is_moved = set(columns) >= set(EXPRESSIONS) and between[: len(EXPRESSIONS)] != EXPRESSIONS
    if not between or RESERVED.intersection(between) or (is_moved and len(between) <= len(EXPRESSIONS)):
        return EXPRESSIONS
    return between
