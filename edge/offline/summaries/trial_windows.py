"""Turns the trials of --events into windows, and names those that a summary cannot hold whole."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import median

from edge.errors import EdgeError
from edge.offline.summaries.columns import Column
from edge.offline.summaries.summary import Summary
from edge.offline.summaries.windows import Epochs, Window
from edge.offline.trials.logs import Aliases, TrialLogs, listed
from edge.support.people import Spellings


class TrialWindows:
    """`columns` are the summary's `own` with the log's put in. `names` says what each of the log's became."""

    def __init__(self, logs: TrialLogs, own: Mapping[str, Column], epochs: Epochs) -> None:
        self.logs, self._epochs = logs, epochs
        self._spellings = Spellings()
        # The summary has these already, and the log's duration too unless the window is another.
        repeated = {"source", "onset"} if logs.form.onset_column.casefold() == "onset" else {"source"}
        if logs.form.duration_column.casefold() == "duration" and not (
            logs.form.end_column or epochs.window or epochs.bin
        ):
            repeated.add("duration")
        self.names = {
            name: _free_name(name, own, logs.types) for name in logs.types if name.casefold() not in repeated
        }
        self.columns = {"participant": own["participant"], "trial": own["trial"]}
        for name, new in self.names.items():
            if new != "participant":
                self.columns[new] = (logs.types[name], f"The trial log's column {name}", "as in the log")
        self.columns |= {name: column for name, column in own.items() if name not in self.columns}

    @property
    def usual_duration(self) -> float:
        durations = (trial.duration for log in self.logs.logs for trial in log.trials)
        return median([seconds for seconds in durations if seconds and math.isfinite(seconds)] or [0.0])

    def of(self, summary: Summary, name: str, known: Aliases, say: Callable[[str], None]) -> list[Window]:
        log, trials = self.logs.trials_of(name, known)
        clock = self.logs.form.clock
        if clock != "time" and clock not in summary.clocks:
            raise EdgeError(f"{name} has no clock {clock}. Give --offset instead of --clock.")
        windows = []
        for number, trial in enumerate(trials, 1):
            values = self.logs.values(log, trial)
            labels = {new: values.get(old) for old, new in self.names.items()}
            labels["participant"] = self._spellings.of(trial.columns.get(log.participant_column or "", ""))
            if not log.find_column("trial"):
                labels["trial"] = self.columns["trial"][0](number)
            onset = trial.onset - summary.clocks.get(clock, 0)
            windows.append(Window(onset, onset + (trial.duration or 0), labels))
        self._name_doubtful(summary, name, windows, [trial.line for trial in trials], str(log.path), say)
        return windows

    def _name_doubtful(
        self,
        summary: Summary,
        name: str,
        windows: Sequence[Window],
        lines: Sequence[int],
        log: str,
        say: Callable[[str], None],
    ) -> None:
        extent = f"{name}, which runs from {summary.first:.2f} to {summary.last:.2f} s"
        outside = f"are outside {extent}, so their rows are empty"
        doubtful: dict[str, list[str]] = {}
        seen: Counter[object] = Counter()
        for window, line in zip(windows, lines, strict=True):
            onset, span, baseline = summary.spans(window, self._epochs)
            seen[same := (onset, *(value for key, value in window.labels.items() if key != "trial"))] += 1
            if summary.misses(span):
                fault = outside
            elif span.start == span.end:
                fault = "have no duration, so their rows are empty. --window gives them one"
            elif not summary.holds(span):
                fault = f"are partly outside {extent}"
            elif baseline and not summary.holds(baseline):
                fault = f"have a baseline that is not wholly inside {extent}"
            elif seen[same] > 1:
                fault = "repeat an earlier one"
            else:
                continue
            doubtful.setdefault(fault, []).append(
                f"{window.labels['trial']} (line {line}, at {onset:.10g} s)"
            )
        if len(doubtful.get(outside, ())) == len(windows):
            raise EdgeError(
                f"Every trial in {log} is outside {extent}: the first is at {windows[0].onset:.10g} s. "
                "Check --offset, and give --time-unit ms for a log in milliseconds."
            )
        for fault, trials in doubtful.items():
            say(f"These trials in {log} {fault}: {listed(trials)}.")


def _free_name(name: str, own: Mapping[str, Column], others: Mapping[str, type]) -> str:
    """The log's `participant` and `trial` fill ours. Any other name that we use gets `log_` in front."""
    if name.casefold() in ("participant", "trial"):
        return name.casefold()
    new = name
    while new.casefold() in own or (new != name and new in others):
        new = f"log_{new}"
    return new
