"""A CSV file of results, by column. `TableFile` finds the header, but would be too slow for the rest."""

import csv
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np

from edge.offline.timelines.blocks import BadRow, Cells
from edge.rows.columns import RESERVED, column_type
from edge.rows.formats import without_guard
from edge.rows.tables import TableFile, is_blank
from edge.settings import EXPRESSIONS

_EMPTY = "+nAn"  # numpy reads it as a number, and no name is spelt so
_NEVER_NULL = ("source", "camera")  # so a video may be called NA


class ResultCsv:
    def __init__(self, table: TableFile) -> None:
        self._table = table
        self._header = [_usual_spelling(without_guard(name)) for name in table.header]

    def cells(self, columns: Sequence[str] | None, size: int) -> Generator[tuple[Sequence[int], Cells]]:
        """Batches of about `size` rows, with their line numbers. The index of a BadRow is its line."""
        places = {name: self._header.index(name) for name in columns or filter(None, self._header)}
        with self._table.path.open(encoding="utf-8-sig", newline="") as file:
            texts, above = islice(file, self._table.line, None), self._table.line
            while batch := list(islice(texts, size)):
                lines: Sequence[int] = range(above + 1, above + len(batch) + 1)
                read = len(batch)
                if (cells := self._plain(batch, places)) is None:
                    read, lines, cells = self._any(batch, texts, above, places)
                above += read
                if lines:
                    yield lines, {name: _tidied(name, column) for name, column in cells.items()}

    def _plain(self, batch: list[str], places: dict[str, int]) -> Cells | None:
        """Lines as edge writes them, which numpy reads several times faster. None for any others."""
        text, mark = "".join(batch), self._table.separator
        if '"' in text or text.count(mark) != len(batch) * (len(self._header) - 1):
            return None
        for after in (mark, mark, "\r", "\n"):
            text = text.replace(mark + after, mark + _EMPTY + after)
        kinds = [(name, float if column_type(name) in (int, float) else object) for name in places]
        with suppress(ValueError):
            rows = np.loadtxt(
                text.split("\n"), kinds, comments=None, delimiter=mark, usecols=list(places.values()), ndmin=1
            )
            return {name: rows[name] for name in places} if len(rows) == len(batch) else None
        return None

    def _any(
        self, batch: list[str], rest: Iterator[str], above: int, places: dict[str, int]
    ) -> tuple[int, list[int], Cells]:
        """Also gives how many lines it read, since a quoted cell may run on into the `rest`."""
        header, status = self._header, self._header.index("status")
        reader = csv.reader(chain(batch, rest), delimiter=self._table.separator, skipinitialspace=True)
        rows, least = {}, max(places.values()) + 1
        while reader.line_num < len(batch):
            cells = next(reader)
            line = above + reader.line_num
            if (
                not "".join(cells).strip()
                or "".join(cells[status : status + 1]).strip().casefold() == "status"
            ):
                continue  # a blank line, or the header again where two files were joined
            if len(cells) < least:
                raise BadRow.cut_short(line, header[len(cells)])
            if any(cells[len(header) :]):
                raise BadRow(line, f"{len(cells)} values under {len(header)} columns.")
            rows[line] = cells
        cells_of = {name: [row[place] for row in rows.values()] for name, place in places.items()}
        return reader.line_num, list(rows), cells_of


def _usual_spelling(name: str) -> str:
    return folded if (folded := name.casefold()) in RESERVED or folded in EXPRESSIONS else name


def _tidied(name: str, cells: Sequence[Any]) -> Sequence[Any]:
    if column_type(name) is not str:
        return cells
    texts = {cell: without_guard(cell.strip()) for cell in set(cells)} | {_EMPTY: ""}
    if name not in _NEVER_NULL:
        texts = {cell: "" if is_blank(text) else text for cell, text in texts.items()}
    return [texts[cell] for cell in cells]
