"""Some thousand rows at a time, as checked columns. Row by row, ten hours of video would take minutes."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import Any

import numpy as np

from edge.messages import Array, Row
from edge.rows.columns import column_type
from edge.rows.tables import is_blank

ROWS = 2048
_STATUSES = ("ok", "unreliable", "no_face", "error")
_LARGEST = 1e12  # so that a time fits in an integer of microseconds

# Numbers and booleans are float64, with NaN for null. Texts are objects, with "" for null.
type Block = dict[str, Array]
type Cells = Mapping[str, Any]  # each column is a list or an array


class BadRow(ValueError):
    """`index` is its place in a block, or its line in a file."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index

    @classmethod
    def cut_short(cls, index: int, missing: str) -> BadRow:
        return cls(index, f"no {missing}, so it is cut short or is not a row from `edge analyze`.")


def blocks_of(rows: Iterable[Row], columns: Sequence[str], classes: Sequence[str]) -> Iterator[Block]:
    for batch in batched(rows, ROWS, strict=False):
        yield checked_block({name: [row.get(name) for row in batch] for name in columns}, classes)


def checked_block(cells: Cells, classes: Sequence[str], number: Callable[[str], float] = float) -> Block:
    """`number` reads the texts that `float` cannot, such as those with a decimal comma."""
    block = {
        name: _texts(column) if column_type(name) is str else _numbers(name, column, number)
        for name, column in cells.items()
    }
    if not set(status := block["status"]).issubset(_STATUSES):
        block["status"] = status = np.array([text.casefold() for text in status], object)
    _refuse(
        ~np.isin(status, _STATUSES), lambda i: f"the status {status[i]!r} is none of {', '.join(_STATUSES)}."
    )
    _refuse(block["camera"] == "", "camera is empty.")
    is_ok = status == "ok"
    for name in ("frame", "time", "face", *classes):
        needed = np.True_ if name in ("frame", "time") else is_ok
        _refuse(np.isnan(block[name]) & needed, f"{name} is empty.")
    for name in classes:
        _refuse(abs(block[name] - 0.5) > 0.5, f"{name} is no probability between 0 and 1.")
    return block


def rows_of(block: Block) -> Iterator[Row]:
    columns = [
        [None if value == "" or value != value else kind(value) for value in values.tolist()]
        for kind, values in zip(map(column_type, block), block.values(), strict=True)
    ]
    return (dict(zip(block, values, strict=True)) for values in zip(*columns, strict=True))


def _texts(cells: Sequence[Any]) -> Array:
    return np.array(["" if cell is None else str(cell) for cell in cells], object)


def _numbers(name: str, cells: Sequence[Any], number: Callable[[str], float]) -> Array:
    try:
        filled = ["nan" if cell == "" else cell for cell in cells] if isinstance(cells[0], str) else cells
        values = np.array(filled, float).reshape(len(cells))
    except TypeError, ValueError:
        values = np.array([_spelt_out(cell, number) for cell in cells])
    is_whole = column_type(name) is int
    is_wrong = abs(values) > _LARGEST
    if is_whole:
        is_wrong |= (values > np.floor(values)) | (values < 0)
    _refuse(is_wrong, lambda i: f"{name} is {str(cells[i])!r}, which is not a {'whole ' * is_whole}number.")
    return values


def _spelt_out(cell: object, number: Callable[[str], float]) -> float:
    """Infinity stands for a cell that is no number."""
    text = str(cell).strip()
    if is_blank(text):
        return math.nan
    if text.casefold() in ("true", "false"):
        return float(text.casefold() == "true")
    try:
        return number(text)
    except ValueError:
        return math.inf


def _refuse(is_wrong: Array, problem: str | Callable[[int], str]) -> None:
    if is_wrong.any():
        index = int(is_wrong.argmax())
        raise BadRow(index, problem if isinstance(problem, str) else problem(index))
