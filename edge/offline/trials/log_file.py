"""Reads one trial log, as BIDS, PsychoPy, E-Prime or a spreadsheet writes it."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from edge.errors import EdgeError, UsageError, unknown
from edge.rows.formats import without_guard
from edge.rows.tables import Problem, TableFile, TableRow, is_blank, read_table, refuse_problems

CLOCKS = ("time", "captured", "unix_time", "lsl_time")
EXPORTED_MARKERS = "markers.csv"
_UNITS = {"s": 1, "ms": 1000}
_PARTICIPANT_COLUMNS = ("participant", "participant_id", "subject")
_SYNONYMS = {"onset": ("start", "begin"), "duration": ("length", "dur")}


@dataclass(frozen=True)
class LogFormat:
    """Where a log keeps its times. A trial starts in the input at onset − video start + `offset` seconds.

    `end_column` takes the place of `duration_column`. `clock` is the input's clock that the log used.
    """

    onset_column: str = "onset"
    duration_column: str = "duration"
    end_column: str | None = None
    video_start_column: str | None = None
    offset: float = 0.0
    time_unit: str = "s"
    clock: str = "time"

    def __post_init__(self) -> None:
        if self.time_unit not in _UNITS:
            raise UsageError(unknown("--time-unit", self.time_unit, _UNITS))
        if self.clock not in CLOCKS:
            raise UsageError(unknown("--clock", self.clock, CLOCKS))
        if not math.isfinite(self.offset):
            raise UsageError(f"--offset must be a number of seconds, not {self.offset}.")


@dataclass(frozen=True)
class Trial:
    """A row of a log. `onset` and `duration` are seconds, and `columns` holds the row's cells as text."""

    onset: float
    duration: float | None
    columns: dict[str, str]
    line: int


class LogFile:
    """`skipped` has the lines without an onset, such as PsychoPy writes for instructions."""

    def __init__(self, path: Path, form: LogFormat, needs_duration: bool) -> None:
        self.path = path
        is_markers = path.name == EXPORTED_MARKERS and form.onset_column == LogFormat.onset_column
        self._form = replace(form, onset_column="time") if is_markers else form
        self.table = _read_header(path, self._form, needs_duration and not is_markers)
        self.source_column = self.find_column("source")
        self.participant_column = self.find_column(*_PARTICIPANT_COLUMNS)
        self._length_column = self.find_column(form.end_column or form.duration_column)
        self.skipped: list[int] = []
        self.trials = self._read_trials()
        if is_markers:
            ends = pairwise([trial.onset for trial in self.trials] + [math.inf])
            self.trials = [
                replace(trial, duration=end - start)
                for trial, (start, end) in zip(self.trials, ends, strict=True)
            ]
        if not self.trials:
            raise EdgeError(f"{path} has no row with a time in its column {self._form.onset_column!r}.")
        if needs_duration and not any(trial.duration for trial in self.trials):
            raise EdgeError(
                f"No trial in {path} has a duration. Give one with --window, such as --window 0,2."
            )

    def find_column(self, *names: str) -> str | None:
        """The first of `names` that the log has, in the log's own letter case."""
        spelt = {column.casefold(): column for column in reversed(self.table.columns)}
        return next((spelt[name.casefold()] for name in names if name.casefold() in spelt), None)

    def _read_trials(self) -> list[Trial]:
        trials: list[Trial] = []
        problems: list[Problem] = []
        video_starts: dict[str, float] = {}
        for record in self.table:
            try:
                if trial := self._trial(record, video_starts):
                    trials.append(trial)
                else:
                    self.skipped.append(record.line)
            except ValueError as error:
                problems.append((record.line, str(error)))
        refuse_problems(self.path, problems)
        return sorted(trials, key=lambda trial: trial.onset)

    def _trial(self, record: TableRow, video_starts: dict[str, float]) -> Trial | None:
        """A video's start may be given once, on or above the first of its trials."""
        form, cells = self._form, record.cells
        if record.problem:
            raise ValueError(record.problem)
        video = cells.get(self.source_column or self.participant_column or "", "")
        if (start := self._seconds(cells, form.video_start_column)) is not None:
            video_starts[video] = start
        if (onset := self._seconds(cells, form.onset_column)) is None:
            return None
        if form.video_start_column and video not in video_starts:
            raise ValueError(f"{form.video_start_column} is empty here and above.")
        duration = self._seconds(cells, self._length_column)
        if duration is not None and form.end_column:
            duration -= onset
        if duration is not None and duration < 0:
            raise ValueError(f"{self._length_column} puts the trial's end before its onset.")
        texts = {name: without_guard(cell) for name, cell in cells.items()}
        return Trial(onset - video_starts.get(video, 0) + form.offset, duration, texts, record.line)

    def _seconds(self, cells: dict[str, str], column: str | None) -> float | None:
        if column is None or is_blank(cells[column]):
            return None
        try:
            return self.table.number(cells[column]) / _UNITS[self._form.time_unit]
        except ValueError as error:
            raise ValueError(f"{column}: {error}") from None


def _read_header(path: Path, form: LogFormat, needs_duration: bool) -> TableFile:
    named = form.duration_column if needs_duration or form.duration_column != "duration" else None
    required = [form.onset_column, form.end_column or named, form.video_start_column]
    advice = (
        "Name the log's columns with --onset-column, and --duration-column or --end-column. "
        "--window gives every trial the same duration."
    )
    return read_table(path, [name for name in required if name], (), _SYNONYMS, advice)
