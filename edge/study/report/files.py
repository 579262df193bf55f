"""Writes a report as one HTML page, JSON and CSV."""

import json
from collections.abc import Iterator
from pathlib import Path

from edge import __version__
from edge.errors import UsageError
from edge.messages import Row
from edge.rows.writers import open_writer
from edge.settings import EXPRESSIONS
from edge.study.report.page import page
from edge.study.report.parts import Confusions, Report, Table
from edge.support.files import refuse_existing, replacing

FORMAT_VERSION = 1
PAGE, RESULTS, TABLES, PREDICTIONS = "report.html", "results.json", "tables.csv", "predictions.csv"
_NUMBERS = ("value", "low", "high", "count", "paper")


def refuse_replacing(folder: Path, force: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. --out names the report's folder.")
    for name in (PAGE, RESULTS, TABLES, PREDICTIONS):
        refuse_existing(folder / name, force)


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
        "tables": {table.name: _as_json(table) for table in tables},
        "confusions": {
            name: {"rows": EXPRESSIONS, "columns": [*EXPRESSIONS, "no face"], "counts": counts.tolist()}
            for part in report.parts
            if isinstance(part, Confusions)
            for name, counts in part.matrices.items()
        },
    }
    with replacing(folder / RESULTS) as draft:
        draft.write_text(json.dumps(results, indent=1, allow_nan=False), encoding="utf-8")
    rows = [
        {"table": table.name, "row": row, "column": column, **numbers, "unit": table.unit}
        for table in tables
        for row, column, numbers in _cells(table)
    ]
    _write_csv(folder / TABLES, rows, report.simulated)
    _write_csv(folder / PREDICTIONS, report.predictions, report.simulated)
    with replacing(folder / PAGE, private=True) as draft:
        draft.write_text(html, encoding="utf-8", errors="backslashreplace")


def as_markdown(table: Table) -> str:
    """Each cell is the value, its interval in brackets, and the paper's figure in italics."""
    lines = [[table.corner, *table.columns], ["---", *["---:"] * len(table.columns)]]
    for row in table.cells:
        texts = [table.texts(row, column) for column in table.columns]
        shown = [
            f"{value} {f'({span})' * bool(span)} {f'*{paper}*' * bool(paper)}" for value, span, paper in texts
        ]
        lines.append([row, *(" ".join(cell.split()) for cell in shown)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cells(table: Table) -> Iterator[tuple[str, str, Row]]:
    for row, cells in table.cells.items():
        for column, cell in cells.items():
            numbers: Row = dict.fromkeys(_NUMBERS) | {"count": cell.count if cell else 0}
            for name in ("value", "low", "high"):
                if (number := getattr(cell, name, None)) is not None:
                    numbers[name] = round(number * table.scale, 4)
            yield row, column, numbers | {"paper": table.paper.get(row, {}).get(column)}


def _as_json(table: Table) -> Row:
    cells: dict[str, Row] = {row: {} for row in table.cells}
    for row, column, numbers in _cells(table):
        cells[row][column] = numbers
    return {"title": table.title, "note": table.note, "unit": table.unit, "cells": cells}


def _write_csv(path: Path, rows: list[Row], simulated: bool) -> None:
    if not rows:
        path.unlink(missing_ok=True)  # an earlier report's, replaced with --force
        return
    columns = [*rows[0], "simulated"]
    with replacing(path) as draft, open_writer(draft, columns, force=True, type_of=lambda _: str) as writer:
        writer.write(row | {"simulated": simulated} for row in rows)
