"""Reads result files back, also after a spreadsheet has saved them again."""

import csv
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edge.errors import EdgeError
from edge.messages import Row
from edge.rows.columns import POSE, column_type
from edge.rows.formats import FORMATS, is_formula
from edge.settings import EXPRESSIONS

_NEEDED = ("source", "camera", "frame", "time", "status")
_COLUMNS = (*_NEEDED, "face", *EXPRESSIONS, *POSE)
_OPTIONAL = ("captured", "unix_time", "lsl_time", "identity")
_TEXTS = ("source", "camera", "identity")
_STATUSES = ("ok", "unreliable", "no_face", "error")
_SEPARATORS = ",;\t|"
_NULLS = {"", "na", "nan", "null", "none", "n/a"}
_SIGNS = str.maketrans(",−", ".-")  # as spreadsheets write them in many countries


def is_result_file(path: Path) -> bool:
    return path.suffix.lower() in FORMATS


def read_results(path: Path) -> Iterator[Row]:
    """Each row's place, status, probabilities, pose, clocks and identity, checked and in their own types."""
    kind = FORMATS[path.suffix.lower()]
    line = 0
    if path.exists() and not path.is_file():
        raise EdgeError(f"{path} is not a file.")
    try:
        for line, stored in {"csv": _csv, "jsonl": _json_lines, "parquet": _parquet}[kind](path):  # noqa: B007
            yield _checked(stored)
    except UnicodeDecodeError as error:
        raise EdgeError(f"{path} is not in UTF-8. Save it as 'CSV UTF-8'.") from error
    except (ValueError, csv.Error) as error:
        raise EdgeError(f"{path}, {'row' if kind == 'parquet' else 'line'} {line}: {error}") from error
    except OSError as error:
        raise EdgeError(f"{path} cannot be read: {error.strerror or error}.") from error
    if not line:
        raise EdgeError(f"{path} holds no rows under a header with {', '.join(_NEEDED)}.")


def _checked(stored: Any) -> Row:
    if not isinstance(stored, dict):
        raise ValueError("not a whole row.")
    if missing := [name for name in _COLUMNS if name not in stored]:
        raise ValueError(f"no {', '.join(missing)}, so it is cut short or is not a row from `edge analyze`.")
    row = {name: _value(name, stored.get(name)) for name in _COLUMNS + _OPTIONAL}
    row["status"] = (row["status"] or "").casefold()
    row["source"] = row["source"] or ""
    if row["status"] not in _STATUSES:
        raise ValueError(f"the status {row['status']!r} is none of {', '.join(_STATUSES)}.")
    for name in ("camera", "frame", "time", *(EXPRESSIONS if row["status"] == "ok" else ())):
        if row[name] is None:
            raise ValueError(f"{name} is empty.")
        if name in EXPRESSIONS and not 0 <= row[name] <= 1:
            raise ValueError(f"{name} is {row[name]}, which is no probability.")
    return row


def _value(name: str, stored: Any) -> Any:
    kind = column_type(name)
    if kind is str:
        return str(stored) if stored not in (None, "") else None
    if stored is None or (isinstance(stored, str) and stored.casefold() in _NULLS):
        return None
    try:
        number = float(stored.translate(_SIGNS) if isinstance(stored, str) and kind is float else stored)
    except TypeError, ValueError:
        number = math.inf
    if math.isinf(number) or (kind is int and number % 1 > 0):
        raise ValueError(f"{name} is {stored!r}, which is not a {'whole ' if kind is int else ''}number.")
    return None if math.isnan(number) else kind(number)


def _csv(path: Path) -> Iterator[tuple[int, Any]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        for above, line in enumerate(file, 1):
            separator = max(_SEPARATORS, key=line.count)
            header = [cell.strip(' "\r\n').casefold() for cell in line.split(separator)]
            if set(_NEEDED) <= set(header):
                reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
                for cells in reader:
                    row = {name: cell.strip() for name, cell in zip(header, cells, strict=False)}
                    if any(row.values()) and row.get("status", "").casefold() != "status":
                        row |= {name: _unguarded(row[name]) for name in _TEXTS if name in row}
                        yield above + reader.line_num, None if any(cells[len(header) :]) else row


def _unguarded(text: str) -> str:
    return text.removeprefix("'") if is_formula(text) else text


def _json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            try:
                stored = json.loads(line)
            except ValueError:
                stored = None
            if line.strip():
                yield number, stored


def _parquet(path: Path) -> Iterator[tuple[int, Any]]:
    from edge.rows.parquet import read_parquet

    return enumerate(read_parquet(path), 1)
