"""Reads result files back, also after a spreadsheet, R or pandas has saved them again."""

import csv
import json
import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import batched, islice
from pathlib import Path
from typing import Any

from edge.errors import EdgeError
from edge.messages import Row
from edge.offline.summaries.blocks import ROWS, BadRow, Block, Cells, checked_block, rows_of
from edge.rows.columns import LANDMARKS, POSE, RESERVED, classes_in, column_type
from edge.rows.formats import FORMATS, without_guard
from edge.rows.tables import Table, is_blank, read_table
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
                    raise self._bad(lines[error.index], str(error)) from error

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (UnicodeDecodeError, csv.Error) as error:
            raise EdgeError(f"{self.path} is damaged, or not in UTF-8. Save it as 'CSV UTF-8'.") from error
        except OSError as error:
            raise EdgeError(f"{self.path} cannot be read: {error.strerror or error}.") from error

    def _bad(self, line: int, problem: str) -> EdgeError:
        return EdgeError(f"{self.path}, {'row' if self._kind == 'parquet' else 'line'} {line}: {problem}")

    def _cut_short(self, line: int, missing: Sequence[str]) -> EdgeError:
        return self._bad(line, f"no {missing[0]}, so it is cut short or is not a row from `edge analyze`.")

    def _cells(self, columns: Sequence[str] | None, size: int) -> Generator[tuple[Lines, Cells]]:
        """Batches of `size` rows, by column. None asks for every column."""
        return {"csv": self._csv, "jsonl": self._json_lines, "parquet": self._parquet}[self._kind](
            columns, size
        )

    def _csv(self, columns: Sequence[str] | None, size: int) -> Generator[tuple[Lines, Cells]]:
        assert self._table
        header = [_usual_spelling(without_guard(name)) for name in self._table.header]
        places = {name: header.index(name) for name in columns or filter(None, header)}
        for batch in batched(self._csv_rows(header, max(places.values()) + 1), size, strict=False):
            lines, rows = zip(*batch, strict=True)
            stored = list(zip(*rows, strict=False))
            yield lines, {name: _csv_cells(name, stored[place]) for name, place in places.items()}

    def _csv_rows(self, header: list[str], least: int) -> Iterator[tuple[int, list[str]]]:
        """Not through `Table`, whose tidying of every cell would take most of the time."""
        assert self._table
        above, status = self._table.line, header.index("status")
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            lines = islice(file, above, None)
            reader = csv.reader(lines, delimiter=self._table.separator, skipinitialspace=True)
            for cells in reader:
                line = above + reader.line_num
                if len(cells) != len(header) or cells[status] != "ok":
                    if (
                        not "".join(cells).strip()
                        or "".join(cells[status : status + 1]).casefold() == "status"
                    ):
                        continue  # a blank line, or the header again where two files were joined
                    if len(cells) < least:
                        raise self._cut_short(line, header[len(cells) :])
                    if any(cells[len(header) :]):
                        raise self._bad(line, f"{len(cells)} values under {len(header)} columns.")
                yield line, cells

    def _json_lines(self, columns: Sequence[str] | None, size: int) -> Generator[tuple[Lines, Cells]]:
        with self.path.open(encoding="utf-8-sig") as file:
            filled = ((line, text) for line, text in enumerate(file, 1) if text.strip())
            for batch in batched(filled, size, strict=False):
                rows = [self._json_row(line, text, columns or ()) for line, text in batch]
                cells = {name: [row[name] for row in rows] for name in columns or rows[0]}
                yield [line for line, _ in batch], cells

    def _json_row(self, line: int, text: str, columns: Sequence[str]) -> Row:
        try:
            row = json.loads(text)
        except ValueError:
            row = None
        if not isinstance(row, dict):
            raise self._bad(line, "not a whole row.")
        if not row.keys() >= set(columns):
            raise self._cut_short(line, [name for name in columns if name not in row])
        return {name: row[name] for name in columns} if columns else row

    def _parquet(self, columns: Sequence[str] | None, size: int) -> Generator[tuple[Lines, Cells]]:
        from edge.rows.parquet import read_parquet

        first = 1
        for count, cells in read_parquet(self.path, columns, size):
            yield range(first, first := first + count), cells


def _csv_header(path: Path) -> Table:
    try:
        return read_table(path, _NEEDED, max_bytes=math.inf)
    except EdgeError as error:
        raise _no_rows(path, str(error)) from error


def _no_rows(path: Path, cause: str = "") -> EdgeError:
    return EdgeError(f"{path} holds no rows under a header with {', '.join(_NEEDED)}. {cause}".strip())


def _usual_spelling(name: str) -> str:
    return folded if (folded := name.casefold()) in RESERVED or folded in EXPRESSIONS else name


def _csv_cells(name: str, cells: Sequence[str]) -> Sequence[Any]:
    if column_type(name) is not str:
        return cells
    # R writes NA for null, but a source or a camera always has a name.
    texts = {cell: without_guard(cell.strip()) for cell in set(cells)}
    if name not in _NEEDED:
        texts = {cell: "" if is_blank(text) else text for cell, text in texts.items()}
    return [texts[cell] for cell in cells]


def _classes(columns: list[str]) -> tuple[str, ...]:
    """The default classes are also found in a file whose columns were moved."""
    between = classes_in(columns) if {"expression", "yaw"} <= set(columns) else ()
    is_moved = set(columns) >= set(EXPRESSIONS) and between[: len(EXPRESSIONS)] != EXPRESSIONS
    if not between or RESERVED.intersection(between) or (is_moved and len(between) <= len(EXPRESSIONS)):
        return EXPRESSIONS
    return between
