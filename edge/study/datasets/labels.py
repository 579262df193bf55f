"""The one reader of labels CSVs, as people and spreadsheets save them."""

import csv
import io
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from edge.errors import EdgeError, unknown
from edge.settings import EXPRESSIONS, MOTIONS

REQUIRED = ("path", "subject", "expression")
OPTIONAL = ("camera", "take", "motion", "intensity", "start", "end", "neutral")
MAX_BYTES = 2**27
_SEPARATORS = ",;\t|"
_PROBLEMS_SHOWN = 50
_NOT_GIVEN = ("na", "n/a")  # how R and people leave a cell empty

_EXPRESSION_SYNONYMS = {
    "neutral": ("neutrality", "rest", "resting"),
    "happiness": ("happy", "joy", "smile", "smiling"),
    "sadness": ("sad",),
    "anger": ("angry",),
    "fear": ("fearful", "afraid", "scared"),
    "surprise": ("surprised",),
    "disgust": ("disgusted",),
}
_MOTION_SYNONYMS = {"static": ("still", "nothing"), "tx": ("t_x", "translation"), "diagonal": ("diag",)}

Table = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Label:
    """One row. `path` is an image, a video or a folder of frames, and `neutral` the person's resting face.

    `start` and `end` are the held interval in seconds. `other` has the columns that edge does not know.
    """

    path: Path
    subject: str
    expression: str
    line: int
    camera: str | None = None
    take: str | None = None
    motion: str | None = None
    intensity: str | None = None
    start: float | None = None
    end: float | None = None
    neutral: Path | None = None
    other: dict[str, str] = field(default_factory=dict, hash=False)


def expression_named(text: str) -> str:
    """The class that `text` means, in any letter case. Raises ValueError with the nearest valid name."""
    return _named("expression", text, EXPRESSIONS, _EXPRESSION_SYNONYMS)


def motion_named(text: str) -> str:
    return _named("motion", text, MOTIONS, _MOTION_SYNONYMS)


def _named(kind: str, text: str, names: tuple[str, ...], synonyms: dict[str, tuple[str, ...]]) -> str:
    word = text.strip().casefold()
    for name in names:
        if word == name or word in synonyms.get(name, ()):
            return name
    raise ValueError(unknown(kind, text, names))


def read_table(path: Path, fit: Callable[[Table], tuple[int, ...]] | None = None) -> Table:
    """The rows that are not blank, each with its line number and its stripped cells.

    The separator is the one whose table has the best `fit`: by default, the most rows of one width.
    """
    if not path.is_file():
        raise EdgeError(f"{path} is {'not a file' if path.exists() else 'missing'}.")
    if path.stat().st_size > MAX_BYTES:
        raise EdgeError(f"{path} is larger than a list of labels may be ({MAX_BYTES >> 20} MB).")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return max((_split(text, separator) for separator in _SEPARATORS), key=fit or _regularity)
    except (UnicodeDecodeError, csv.Error) as error:
        raise EdgeError(f"{path} is not a CSV file in UTF-8. Save it as 'CSV UTF-8'. ({error})") from error


def _split(text: str, separator: str) -> Table:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def _regularity(table: Table) -> tuple[int, ...]:
    widths = Counter(len(cells) for _, cells in table if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _header_fit(cells: list[str]) -> int:
    return len({cell.casefold() for cell in cells}.intersection(REQUIRED))


def refuse_problems(path: Path, problems: list[tuple[int, str]]) -> None:
    """Raise one error that lists the faults of a table by line, if it has any."""
    if problems:
        lines = [f"  line {line}: {problem}" for line, problem in problems[:_PROBLEMS_SHOWN]]
        if len(problems) > _PROBLEMS_SHOWN:
            lines.append("  and on lines " + ", ".join(str(line) for line, _ in problems[_PROBLEMS_SHOWN:]))
        raise EdgeError("\n".join([f"{path} cannot be used:", *lines]))


def read_labels(path: Path) -> list[Label]:
    """Every row of a labels CSV, checked. Paths are relative to the CSV, or absolute."""
    table = read_table(path, lambda rows: (max((_header_fit(cells) for _, cells in rows), default=0),))
    columns, rows = _find_header(path, table)
    labels: list[Label] = []
    problems: list[tuple[int, str]] = []
    spellings: dict[str, str] = {}
    for line, cells in rows:
        if [cell.casefold() for cell in cells] == columns:
            continue  # the header again, where two lists were joined
        label, faults = _read_row(path.parent, line, columns, cells)
        problems += [(line, fault) for fault in faults]
        if label:
            # "Ann" and "ann" are one person: as two, she would be on both sides of a split.
            subject = spellings.setdefault(label.subject.casefold(), label.subject)
            labels.append(replace(label, subject=subject))
    refuse_problems(path, problems)
    if not labels:
        raise EdgeError(f"{path} has a header but no rows.")
    return labels


def _find_header(path: Path, table: Table) -> tuple[list[str], Table]:
    at = max(range(len(table)), key=lambda index: _header_fit(table[index][1]), default=None)
    if at is None or not _header_fit(table[at][1]):
        raise EdgeError(f"{path} has no header. It needs the columns {','.join(REQUIRED)}.")
    line, cells = table[at]
    columns = [cell.casefold() for cell in cells]
    faults = [f"The header has no column {name!r}." for name in REQUIRED if name not in columns]
    faults += [f"The header has {name!r} twice." for name in REQUIRED + OPTIONAL if columns.count(name) > 1]
    refuse_problems(path, [(line, fault) for fault in faults])
    return columns, table[at + 1 :]


def _read_row(
    folder: Path, line: int, columns: list[str], cells: list[str]
) -> tuple[Label | None, list[str]]:
    if any(cells[len(columns) :]):
        return None, [
            f"{len(cells)} values under {len(columns)} columns. Quote a value that has a separator."
        ]
    given = {name: cell for name, cell in zip(columns, cells, strict=False) if name and cell}
    given = {
        name: cell for name, cell in given.items() if name in REQUIRED or cell.casefold() not in _NOT_GIVEN
    }
    faults = [f"The {name} is empty." for name in REQUIRED if name not in given]
    readers: dict[str, Callable[[str], object]] = {
        **dict.fromkeys(("path", "neutral"), lambda text: _existing(folder, text)),
        **dict.fromkeys(("start", "end"), _seconds),
        **dict.fromkeys(("camera", "intensity"), str.casefold),
        **dict.fromkeys(("subject", "take"), str),
        "expression": expression_named,
        "motion": motion_named,
    }
    values: dict[str, Any] = {}
    for name, read in readers.items():
        try:
            values |= {name: read(given.pop(name))} if name in given else {}
        except ValueError as error:
            faults.append(str(error))
    if faults:
        return None, faults
    label = Label(**values, line=line, other=given)
    if label.start is not None and label.end is not None and label.end < label.start:
        return None, [f"The end ({label.end:g}) is before the start ({label.start:g})."]
    return label, []


def _existing(folder: Path, text: str) -> Path:
    for spelling in (text, text.replace("\\", "/")):
        if (folder / spelling).exists():
            return folder / spelling
    raise ValueError(f"{folder / text} is missing.")


def _seconds(text: str) -> float:
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise ValueError(f"{text!r} is not a time in seconds, such as 1.5.")
    return seconds
