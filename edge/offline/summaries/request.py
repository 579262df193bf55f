"""What `edge summarize` is asked for."""

from dataclasses import dataclass, field
from pathlib import Path

from edge.errors import UsageError, unknown
from edge.offline.summaries.columns import WINDOW_LABELS
from edge.offline.summaries.windows import Epochs
from edge.offline.trials.log_file import LogFormat

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Request:
    """With `reanalyze`, a recording's frames are analysed, and the rows that it holds are not used."""

    by: str = "source"
    events: Path | None = None
    log_format: LogFormat = field(default_factory=LogFormat)
    epochs: Epochs = field(default_factory=Epochs)
    one_person: bool = False
    plot: Path | None = None
    group: str | None = None
    measures: tuple[str, ...] = ()
    reanalyze: bool = False
    fps: float | None = None
    start: float | None = None
    end: float | None = None

    def __post_init__(self) -> None:
        if self.by not in WINDOW_LABELS:
            raise UsageError(unknown("--by", self.by, WINDOW_LABELS))
        if self.events and self.by != "source":
            raise UsageError(f"--events and --by {self.by} both say where the trials are. Give one of them.")
        if not self.events and self.log_format != LogFormat():
            raise UsageError("The flags that describe a trial log go with --events.")
        if not self.plot and (self.group or self.measures):
            raise UsageError("--group and --measures go with --plot. The table has every group and measure.")
        if self.plot and self.plot.suffix.lower() not in _PLOT_SUFFIXES:
            raise UsageError("--plot must end in .png, .svg or .pdf.")
        if self.plot and not (self.events or self.epochs.window or self.epochs.bin):
            raise UsageError("--plot needs --events, --window or --bin, to lay out its time axis.")
