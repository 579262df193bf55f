"""The one reader of tables that users type or export: labels, and trial logs from any program."""

import csv
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from edge.errors import EdgeError
from edge.support.regular_files import require_regular

MAX_BYTES = 2**27
_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 500  # for the header, the separator and the decimal mark
_PROBLEMS_SHOWN = 50
_COLUMNS_SHOWN = 30
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none"}  # from R, BIDS, Excel, pandas, E-Prime, PsychoPy
# Words that leave a column's meaning as it is: `start_time` and `End (s)` were meant as `start` and `end`.
_QUALIFIERS = {"time", "s", "sec", "secs", "seconds", "ms", "frame", "id", "name", "file", "path", "type"}
_END = "\0end\0"

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_ONE_MARK = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # 1,250 is a fraction, or over a thousand
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")

type Problem = tuple[int, str]
type Cells = tuple[int, list[str]]


@dataclass(frozen=True)
class TableRow:
    """A row under the header. `cells` has every column, and `problem` says why the row cannot be trusted."""

    line: int
    cells: dict[str, str]
    problem: str | None = None


@dataclass(frozen=True)
class TableFile:
    """A file whose header is on `line`. Iterating reads its records one at a time.

    `columns` has the columns that were asked for under the asked name, and the others as they are spelt.
    """

    path: Path
    separator: str
    line: int
    header: tuple[str, ...]
    columns: tuple[str, ...]

    def __iter__(self) -> Iterator[TableRow]:
        width, repeated = len(self.header), [_folded(cell) for cell in self.header]
        for line, cells in _rows(self.path, self.separator, after=self.line):
            if _folded(cells[0]) == repeated[0] and [_folded(cell) for cell in cells] == repeated:
                continue  # the header again, where two lists were joined
            if cells[0].startswith("#") and not any(cells[1:]):
                continue
            named = (
                cell for name, cell in zip(self.header, chain(cells, [""] * width), strict=False) if name
            )
            problem = f"{len(cells)} values under {width} columns. Quote a value that has a separator."
            yield TableRow(
                line, dict(zip(self.columns, named, strict=True)), problem if any(cells[width:]) else None
            )

    def number(self, text: str) -> float:
        """A cell's finite number, in any country's spelling. Raises ValueError with a sentence."""
        typed = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
        if unclear := _ONE_MARK.fullmatch(typed):
            if unclear[1] == "," and self._decimal_marks == {"."}:
                typed = typed.replace(",", "")
            elif not self._is_decimal(unclear[1]):
                choices = f"{typed.replace(',', '.')}0 or {typed.replace(unclear[1], '')}"
                raise ValueError(f"{text!r} can be read in two ways in this file. Write {choices}.")
        elif grouped := _GROUPED.fullmatch(typed):
            typed = typed.replace(grouped[1], "")
        if not _PLAIN_NUMBER.fullmatch(typed) or math.isinf(value := float(typed.replace(",", "."))):
            raise ValueError(f"{text!r} is not a number, such as 1.5.")
        return value

    def _is_decimal(self, mark: str) -> bool:
        if mark == ".":
            return self._decimal_marks != {","}
        return self._decimal_marks == {","} or (not self._decimal_marks and self.separator == ";")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks in those of the file's numbers that can be read in one way only."""
        cells = (cell for record in islice(self, _LINES_SEARCHED) for cell in record.cells.values())
        clear = [cell for cell in cells if _PLAIN_NUMBER.fullmatch(cell) and not _ONE_MARK.fullmatch(cell)]
        return {mark for mark in ".," for cell in clear if mark in cell}


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, or holds some program's word for that."""
    return cell.casefold() in _BLANKS


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    synonyms: Mapping[str, Sequence[str]] | None = None,
    advice: str = "",
    max_bytes: float = MAX_BYTES,
) -> TableFile:
    """Find the header, below any titles, and check it. Names match in any letter case.

    An absent column is an error if it is `required`, or if another column looks like it: a misspelling,
    or one of its `synonyms`. Such a column is never taken for it. `advice` ends the error's message.
    """
    known = {_folded(name): name for name in (*required, *optional)}
    line, separator, header = _find_header(path, set(known), max_bytes)
    if not header:
        raise EdgeError(f"{path} has no header. It needs the columns {','.join(required)}. {advice}".strip())
    names = [known.get(_folded(cell), cell) for cell in header if cell]
    others = [name for name in names if name not in known.values()]
    faults = [f"The header has {name!r} twice." for name in known.values() if names.count(name) > 1]
    absent = []
    for name in known.values():
        if name in names:
            continue
        if alike := [other for other in others if _looks_like(other, name, synonyms or {})]:
            faults.append(
                f"The header has no column {name!r}, but has {_listed(alike)}. "
                f"Rename the column to {name!r}, or to something unlike it if it means another thing."
            )
        elif name in required:
            absent.append(name)
    if absent:
        faults.append(f"The header has no column {' or '.join(map(repr, absent))}, only {_listed(names)}.")
    if faults and len(others) == len(names):
        lacking = f"{path} has no header with the columns {','.join(required)}."
        raise EdgeError(f"{lacking} Line {line} has {_listed(names)}. {advice}".strip())
    refuse_problems(path, [(line, fault) for fault in faults], advice)
    return TableFile(path, separator, line, tuple(header), _numbered(names))


def read_headerless(path: Path) -> list[Cells]:
    """The rows that are not blank, each with its line number, of a list that has no header."""
    _, separator, _ = _find_header(path, set(), MAX_BYTES)
    return list(_rows(path, separator))


def refuse_problems(path: Path, problems: Sequence[Problem], advice: str = "") -> None:
    """Raise one error that lists the faults of a table by line, if it has any."""
    if problems:
        lines = [f"  line {line}: {problem}" for line, problem in problems[:_PROBLEMS_SHOWN]]
        if rest := problems[_PROBLEMS_SHOWN:]:
            lines.append(f"  and {len(rest)} more, up to line {rest[-1][0]}")
        raise EdgeError("\n".join([f"{path} cannot be used:", *lines, advice]).strip())


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except (UnicodeDecodeError, csv.Error) as error:
        raise EdgeError(f"{path} is not a CSV file in UTF-8. Save it as 'CSV UTF-8'. ({error})") from error
    except OSError as error:
        raise EdgeError(f"{path} cannot be read: {error.strerror}.") from error


def _split(lines: Iterable[str], separator: str) -> Iterator[Cells]:
    """Each row, with the line that it starts on."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        yield line, [cell.strip() for cell in row]
        line = reader.line_num + 1


def _rows(path: Path, separator: str, after: int = 0) -> Iterator[Cells]:
    with _opened(path) as file:
        # A quote that is never closed would swallow the rows below it. Then it swallows this mark too.
        for line, cells in _split(chain(islice(file, after, None), [_END]), separator):
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                refuse_problems(path, [(after + line, 'A quote (") is never closed.')])
            if any(cells):
                yield after + line, cells


def _find_header(path: Path, known: set[str], max_bytes: float) -> tuple[int, str, list[str]]:
    """The line and separator that give the most known names, or else the first of the commonest width."""
    require_regular(path)
    if path.stat().st_size > max_bytes:
        raise EdgeError(f"{path} is larger than such a table may be ({max_bytes / 2**20:.0f} MB).")
    with _opened(path) as file:
        readings = [
            (line, separator, cells)
            for line, text in enumerate(islice(file, _LINES_SEARCHED), 1)
            for separator in _SEPARATORS
            for _, cells in _split([text], separator)
            if any(cells)
        ]
    widths = Counter((separator, len(cells)) for _, separator, cells in readings if len(cells) > 1)

    def fit(reading: tuple[int, str, list[str]]) -> tuple[int, ...]:
        line, separator, cells = reading
        names = len(known.intersection(map(_folded, cells)))
        return names, names and -line, widths[separator, len(cells)], len(cells), sum(map(bool, cells)) > 1

    return max(readings, key=fit, default=(0, ",", []))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip("\ufeff\u200b ").casefold()


def _looks_like(column: str, name: str, synonyms: Mapping[str, Sequence[str]]) -> bool:
    words = re.findall(r"[^\W_]+", _folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column)))
    spellings = {"".join(words), "".join(word for word in words if word not in _QUALIFIERS)}
    if meant := {known for known, others in synonyms.items() if spellings.intersection(others)}:
        return name in meant  # so `emotion` is no misspelt `motion`
    wanted = _folded(name)
    return any(
        sorted(spelling) == sorted(wanted) or SequenceMatcher(None, spelling, wanted).ratio() > 0.82
        for spelling in spellings
    )


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _COLUMNS_SHOWN} more" if len(names) > _COLUMNS_SHOWN else ""
    return ", ".join(repr(name[:60]) for name in names[:_COLUMNS_SHOWN]) + more


def _numbered(names: Sequence[str]) -> tuple[str, ...]:
    """A repeated name becomes `name.2`, so that no column is lost."""
    unique: dict[str, None] = {}
    for name in names:
        choices = chain([name], (f"{name}.{number}" for number in range(2, len(names) + 2)))
        unique[next(choice for choice in choices if choice not in unique)] = None
    return tuple(unique)
