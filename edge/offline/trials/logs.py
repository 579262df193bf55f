"""The trials of a study: one log, or a folder of logs, shared out among the inputs."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from edge.errors import EdgeError, UsageError
from edge.messages import Row
from edge.offline.trials.log_file import LogFile, LogFormat, Trial
from edge.offline.trials.names import best_matches
from edge.rows.metadata import is_summary
from edge.rows.tables import TableFile, is_blank
from edge.support.people import Spellings, person_key

_SUFFIXES = (".csv", ".tsv", ".txt")
_IS_A_CODE = re.compile(r"0\d+|\d{16,}")  # 007 must keep its zeros, and a long ID its digits
_WHOLE = re.compile(r"[-+−]?\d+")
_LISTED = 12

type Aliases = Mapping[str, Sequence[str]]  # the names by which a log may know each input


def read_trials(path: Path, source: str, form: LogFormat | None = None) -> list[Trial]:
    """The trials of one input, by onset. A trial's `duration` is None where the log gives none."""
    return TrialLogs(path, form or LogFormat(), needs_duration=False).trials_of(source, {source: [source]})[1]


def listed(items: Iterable[object]) -> str:
    texts = list(map(str, items))
    return ", ".join(texts[:_LISTED]) + (f" and {len(texts) - _LISTED} more" if len(texts) > _LISTED else "")


class TrialLogs:
    """`types` has every column of the logs: int or float where all its cells are numbers, else str."""

    def __init__(self, path: Path, form: LogFormat, needs_duration: bool) -> None:
        self.path, self.form = path, form
        # In a folder, a file that is no log matters only if an input has its name.
        self._unreadable: dict[str, EdgeError] = {}
        self._by_name: dict[str, tuple[LogFile, list[Trial]]] = {}
        self.logs: list[LogFile] = []
        for file in _files_in(path) if path.is_dir() else [path]:
            try:
                self.logs.append(LogFile(file, form, needs_duration))
            except EdgeError as error:
                if file == path:
                    raise
                self._unreadable[str(file.relative_to(path))] = error
        if not self.logs:
            raise next(iter(self._unreadable.values()), EdgeError(f"{path} holds no .csv, .tsv or .txt log."))
        for log in self.logs:
            named = _by_source(log) if log.path == path else {str(log.path.relative_to(path)): log.trials}
            self._by_name |= {name: (log, trials) for name, trials in named.items()}
        self._usual_names = _usual_names(self.logs)
        self.types = _column_types(self.logs, self._usual_names)
        self._used: set[str] = set()
        self._matched_among: set[str] = set()
        self._names_of: dict[str, list[str]] = {}

    def trials_of(self, source: str, sources: Aliases) -> tuple[LogFile, list[Trial]]:
        """The log of `source` and its trials there. `sources` has all the inputs that are known so far."""
        log = self.logs[0]
        if log.path == self.path and not log.source_column:
            if len(sources) == 1 and len(self._by_name) == 1:
                self._used.update(self._by_name)
                return log, log.trials
            if not log.participant_column:
                raise UsageError(
                    f"{self.path} does not say which of the {len(sources)} inputs each trial is in. Give it "
                    "a `source` column, or give --events a folder of logs that are named like the inputs."
                )
        matched = self._match({alias for aliases in sources.values() for alias in aliases})
        names = list(dict.fromkeys(name for alias in sources[source] for name in matched.get(alias, [])))
        self._used.update(names)
        readable = [name for name in names if name in self._by_name]
        if names and not readable:
            raise self._unreadable[names[0]]
        if not names:
            known = listed(map(repr, self._by_name))
            raise EdgeError(f"{source} has no trials: nothing in {self.path} is named like it, only {known}.")
        if self.path.is_dir() and len(readable) > 1:
            raise EdgeError(
                f"{source} fits several logs: {listed(readable)}. Keep one, or name it like the input."
            )
        trials = [trial for name in readable for trial in self._by_name[name][1]]
        return self._by_name[readable[0]][0], sorted(trials, key=lambda trial: (trial.onset, trial.line))

    def values(self, log: LogFile, trial: Trial) -> Row:
        """The trial's cells in their columns' types."""
        cells = {self._usual_names[name]: cell for name, cell in trial.columns.items()}
        return {name: _value(log.table, cell, self.types[name]) for name, cell in cells.items()}

    def distinct(self, column: str) -> set[str]:
        """What is written in a column of any of the logs."""
        names = [name for name, usual in self._usual_names.items() if usual == column]
        cells = {trial.columns.get(name) for log in self.logs for trial in log.trials for name in names}
        return {unicodedata.normalize("NFC", cell) for cell in cells if cell}

    def name_doubts(self, say: Callable[[str], None]) -> None:
        """Call it after the last `trials_of`."""
        for log in self.logs:
            if log.skipped:
                say(f"{log.path} has no onset on line {listed(log.skipped)}, so no trial is made of it.")
        for column in (name for name, kind in self.types.items() if kind is str):
            alike = defaultdict(list)
            for text in sorted(self.distinct(column)):
                alike[person_key(text).rstrip(".")].append(repr(text))
            if twins := [" and ".join(texts) for texts in alike.values() if len(texts) > 1]:
                say(f"The column {column} of {self.path} has {listed(twins)}. Are they meant to differ?")
        if unused := [name for name in self._by_name if name not in self._used]:
            say(f"No input matches {listed(map(repr, unused))} in {self.path}, so those trials are left out.")

    def _match(self, sources: set[str]) -> dict[str, list[str]]:
        if self._matched_among != sources:
            self._matched_among, self._names_of = sources, defaultdict(list)
            for name in (*self._by_name, *self._unreadable):
                for source in best_matches(name, sources):
                    self._names_of[source].append(name)
        return self._names_of


def _files_in(folder: Path) -> list[Path]:
    files = (path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES and not is_summary(path))
    return sorted(
        path for path in files if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _by_source(log: LogFile) -> dict[str, list[Trial]]:
    column = log.source_column or log.participant_column
    named: dict[str, list[Trial]] = defaultdict(list)
    for trial in log.trials:
        named[trial.columns[column] if column else ""].append(trial)
    if "" in named and len(named) > 1:
        lines = listed(sorted(trial.line for trial in named[""]))
        raise EdgeError(f"{log.path} has no {column} on line {lines}. Fill it in on every trial.")
    return named


def _usual_names(logs: Sequence[LogFile]) -> dict[str, str]:
    """`Condition` in one log is `condition` in another, unless some log has both."""
    usual: dict[str, str] = {}
    spellings = Spellings()
    for log in logs:
        usual |= {name: spellings.of(name) for name in log.table.columns if name not in usual}
    for log in logs:
        uses = Counter(usual[name] for name in log.table.columns)
        usual |= {name: name for name in log.table.columns if uses[usual[name]] > 1}
    return usual


def _column_types(logs: Sequence[LogFile], usual_names: Mapping[str, str]) -> dict[str, type]:
    kinds: dict[str, set[type]] = defaultdict(set)
    for log in logs:
        for name in log.table.columns:
            cells = {trial.columns[name] for trial in log.trials}
            kinds[usual_names[name]] |= {_cell_type(log.table, cell) for cell in cells if not is_blank(cell)}
    return {
        name: next((kind for kind in (str, float, int) if kind in seen), str) for name, seen in kinds.items()
    }


def _cell_type(table: TableFile, cell: str) -> type:
    try:
        table.number(cell)
    except ValueError:
        return str
    return str if _IS_A_CODE.fullmatch(cell) else int if _WHOLE.fullmatch(cell) else float


def _value(table: TableFile, cell: str, kind: type) -> object:
    if kind is str:
        # Only BIDS's word for null: "none" may well be a condition.
        return None if cell in ("", "n/a") else unicodedata.normalize("NFC", cell)
    return None if is_blank(cell) else kind(table.number(cell))
