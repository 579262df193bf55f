"""Writes a report as one HTML page, JSON and CSV."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from edge import __version__
from edge.errors import UsageError
from edge.messages import Row
from edge.rows.formats import write_rows
from edge.study.report.page import page
from edge.study.report.parts import Confusions, Report, Table
from edge.support.files import check_target, move_into_place, replacing, reserve

FORMAT_VERSION = 1
_FILES = RESULTS, TABLES, PREDICTIONS, PAGE = "results.json", "tables.csv", "predictions.csv", "report.html"
_NUMBERS = ("value", "low", "high", "count", "paper")


@contextmanager
def report_folder(folder: Path, force: bool, inputs: Sequence[Path]) -> Iterator[Path]:
    """Yield a folder to write a report in. Only once all of it is written does it replace an earlier one."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. --out names the report's folder.")
    for name in _FILES:
        check_target(folder / name, force, inputs)
    existed = folder.exists()
    try:
        with reserve(folder / PAGE, force) as drafts:
            yield drafts
            for name in _FILES:
                move_into_place(drafts / name, folder / name)
    finally:
        if not existed:
            with suppress(OSError):  # it holds the report, unless the work failed
                folder.rmdir()


def write_report(report: Report, folder: Path) -> None:
    """The page shows faces, so it is readable by its owner alone."""
    html = page(report)
    tables = [part for part in report.parts if isinstance(part, Table)]
    results = {
        "format_version": FORMAT_VERSION,
        "software": __version__,
        "title": report.title,
        "simulated": report.simulated,
        **report.facts,
        "notes": report.notes,
        "faults": report.faults,
        "failed_checks": report.flagged,
        "tables": {table.name: _as_json(table) for table in tables},
        "confusions": {
            name: {"rows": part.classes, "columns": [*part.classes, "no face"], "counts": counts.tolist()}
            for part in report.parts
            if isinstance(part, Confusions)
            for name, counts in part.matrices.items()
        },
    }
    with replacing(folder / RESULTS) as draft:
        draft.write_text(json.dumps(results, indent=1, allow_nan=False), encoding="utf-8")
    rows = [
        {"table": table.name, "row": row, "column": column, **dict.fromkeys(_NUMBERS), "unit": table.unit}
        | numbers
        for table in tables
        for row, column, numbers in _cells(table)
    ]
    _write_csv(folder / TABLES, rows, report.simulated)
    _write_csv(folder / PREDICTIONS, report.predictions, report.simulated)
    with replacing(folder / PAGE, private=True) as draft:
        draft.write_text(html, encoding="utf-8", errors="backslashreplace")


def as_markdown(table: Table, counts: bool = False) -> str:
    """A cell is the value, its interval and any `counts` in brackets, and the paper's figure in italics."""
    lines = [[table.corner, *table.columns], ["---", *["---:"] * len(table.columns)]]
    for row in table.cells:
        lines.append([row, *(_markdown_cell(table, row, column, counts) for column in table.columns)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _markdown_cell(table: Table, row: str, column: str, counts: bool) -> str:
    value, span, paper = table.texts(row, column)
    cell = table.cells[row].get(column)
    details = "; ".join(filter(None, (span, cell.samples if cell and counts else "")))
    return " ".join(filter(None, (value, details and f"({details})", paper and f"*{paper}*")))


def _cells(table: Table) -> Iterator[tuple[str, str, Row]]:
    for row, cells in table.cells.items():
        for column, cell in cells.items():
            numbers: Row = dict.fromkeys(_NUMBERS) | {"count": cell.count if cell else 0}
            for name in ("value", "low", "high"):
                if (number := getattr(cell, name, None)) is not None:
                    numbers[name] = round(number * table.scale, 4)
            numbers["paper"] = table.paper.get(row, {}).get(column)
            yield (
                row,
                column,
                numbers | {"right": cell and cell.right, "flagged": cell.flagged if cell else 0},
            )


def _as_json(table: Table) -> Row:
    cells: dict[str, Row] = {row: {} for row in table.cells}
    for row, column, numbers in _cells(table):
        cells[row][column] = numbers
    return {"title": table.title, "note": table.note, "unit": table.unit, "cells": cells}


def _write_csv(path: Path, rows: list[Row], simulated: bool) -> None:
    columns = [*next(iter(rows), ()), "simulated"]
    with replacing(path) as draft, write_rows(draft, columns, type_of=lambda _: str) as writer:
        writer.write(row | {"simulated": simulated} for row in rows)
