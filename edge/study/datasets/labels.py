"""Reads and checks a labels CSV."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

from edge.errors import EdgeError
from edge.rows.tables import Problem, TableFile, TableRow, is_blank, read_table, refuse_problems
from edge.settings import EXPRESSIONS
from edge.study.datasets.names import class_named, motion_named, unknown_labels
from edge.support.people import Spellings

REQUIRED = ("path", "subject", "expression")
OPTIONAL = ("camera", "take", "motion", "intensity", "start", "end", "neutral")
# Other names for a column. They are never guessed at, only pointed out where that column is absent.
_COLUMN_SYNONYMS = {
    "path": ("file", "filename", "video", "image", "clip"),
    "subject": ("participant", "person", "actor", "subj"),
    "expression": ("emotion", "emotions", "label", "class"),
    "camera": ("cam",),
    "motion": ("movement", "headmotion", "headmovement"),
    "start": ("begin", "beginning", "from", "onset"),
    "end": ("stop", "finish", "to", "until", "offset"),
    "neutral": ("resting", "restingface", "neutralface", "neutralimage"),
}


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


def read_labels(path: Path, classes: Sequence[str] = EXPRESSIONS) -> list[Label]:
    """Every row of a labels CSV, checked. Paths are relative to the CSV, or absolute."""
    table = read_table(path, REQUIRED, OPTIONAL, _COLUMN_SYNONYMS)
    labels: list[Label] = []
    problems: list[Problem] = []
    unknown: dict[str, list[int]] = {}
    people = Spellings()
    for record in table:
        label, faults = _read_row(table, record)
        problems += [(record.line, fault) for fault in faults]
        typed = "" if record.problem else record.cells["expression"]
        if typed and not class_named(typed, classes):
            unknown.setdefault(typed, []).append(record.line)
        elif label:
            named = class_named(typed, classes) or typed
            labels.append(replace(label, subject=people.of(label.subject), expression=named))
    listed, advice = unknown_labels(unknown, [label.expression for label in labels], classes)
    refuse_problems(path, sorted(problems + listed, key=lambda problem: problem[0]), advice)
    if not labels:
        raise EdgeError(f"{path} has a header but no rows.")
    return labels


def _read_row(table: TableFile, record: TableRow) -> tuple[Label | None, list[str]]:
    if record.problem:
        return None, [record.problem]
    # Somebody may well be called Na, and a class `none`.
    given = {
        name: cell
        for name, cell in record.cells.items()
        if (cell if name in REQUIRED else not is_blank(cell))
    }
    faults = [f"The {name} is empty." for name in REQUIRED if name not in given]
    readers: dict[str, Callable[[str], object]] = {
        **dict.fromkeys(("path", "neutral"), partial(_existing, table.path.parent)),
        **dict.fromkeys(("start", "end"), partial(_seconds, table)),
        **dict.fromkeys(("camera", "intensity"), str.casefold),
        **dict.fromkeys(("subject", "take", "expression"), str),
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
    label = Label(**values, line=record.line, other={name.casefold(): cell for name, cell in given.items()})
    if (label.start is None) != (label.end is None):
        has, lacks = ("a start", "end") if label.end is None else ("an end", "start")
        return None, [f"It has {has} but no {lacks}. Give both, in the columns start and end, or neither."]
    if label.start is not None and label.end is not None and label.end < label.start:
        return None, [f"The end ({label.end:g}) is before the start ({label.start:g})."]
    return label, []


def _existing(folder: Path, text: str) -> Path:
    """Windows writes backslashes, and macOS stores an accent apart from its letter."""
    forward = text.replace("\\", "/")
    for spelling in (text, forward, normalize("NFC", forward), normalize("NFD", forward)):
        if os.path.exists(folder / spelling):
            return folder / spelling
    raise ValueError(f"{folder / text} is missing.")


def _seconds(table: TableFile, text: str) -> float:
    try:
        seconds = table.number(text)
    except ValueError as error:
        raise ValueError(f"This is not a time in seconds: {error}") from None
    if seconds < 0:
        raise ValueError(f"{text!r} is before the file begins.")
    return seconds
