"""A log's trials, as the stretches that the timeline draws."""

import math
from pathlib import Path
from typing import NamedTuple

from edge.errors import UsageError
from edge.offline.trials.log_file import LogFormat
from edge.offline.trials.logs import read_trials
from edge.rows.columns import Layout
from edge.settings import Settings
from edge.web.review.footage import Footage

_LABEL_COLUMNS = ("trial_type", "condition", "text")


class Stretch(NamedTuple):
    start: float
    end: float
    label: str


def trial_stretches(footage: Footage, log: Path, form: LogFormat) -> list[Stretch]:
    origin = footage.recording.header.origin if footage.recording else None
    zeros = {"time": 0.0} | Layout(Settings(), origin).clocks
    if form.clock not in zeros:
        raise UsageError(f"{footage.path.name} has no clock {form.clock}, only {', '.join(zeros)}.")
    stretches = []
    for number, trial in enumerate(read_trials(log, str(footage.path), form), 1):
        start = trial.onset - zeros[form.clock]
        end = start + (trial.duration or 0)
        cells = {name.casefold(): cell for name, cell in trial.columns.items()}
        label = next(
            (f"{number}: {cells[name]}" for name in _LABEL_COLUMNS if cells.get(name)), f"Trial {number}"
        )
        stretches.append(Stretch(start, end if math.isfinite(end) else max(start, footage.span[1]), label))
    return stretches
