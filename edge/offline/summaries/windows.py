"""The stretches of time that get a row: a whole input, a take, a marker's trial, and their bins."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, pairwise
from pathlib import Path

from edge.capture.files import is_recording
from edge.errors import EdgeError, UsageError
from edge.messages import Row
from edge.offline.timelines.timeline import Span, ticks
from edge.offline.trials.log_file import EXPORTED_MARKERS, LogFile, LogFormat
from edge.recording.header import TakeLabel
from edge.recording.reader import Recording

EXPORTED_HEADER = "header.json"
_SHORTEST_BIN = 0.001
_MOST_BINS = 1_000_000  # of one window
_LONGEST = 1e9


@dataclass(frozen=True)
class Window:
    """A trial, take or whole input. Infinity stands for the first or the last frame."""

    onset: float = -math.inf
    end: float = math.inf
    labels: Row = field(default_factory=dict)
    closed: bool = False


@dataclass(frozen=True)
class Epochs:
    """--window and --baseline, in seconds from each onset, and --bin."""

    window: tuple[float, float] | None = None
    baseline: tuple[float, float] | None = None
    bin: float | None = None

    def __post_init__(self) -> None:
        for flag, pair in (("--window", self.window), ("--baseline", self.baseline)):
            if pair is not None and not (len(pair) == 2 and -_LONGEST < pair[0] < pair[1] < _LONGEST):
                raise UsageError(f"{flag} is FROM,TO in seconds from the onset, such as -0.5,0, not {pair}.")
        if self.bin is not None and not _SHORTEST_BIN <= self.bin < _LONGEST:
            raise UsageError(f"--bin must be {_SHORTEST_BIN} seconds or more, not {self.bin}.")
        if self.window:
            self._refuse_too_many_bins(Span(*self.window))

    def bins(self, span: Span) -> Iterator[Span]:
        """The span itself if there is no --bin. The last bin may be shorter than the others."""
        if self.bin is None:
            yield span
            return
        self._refuse_too_many_bins(span)
        for start, end in pairwise(span.start + number * self.bin for number in count()):
            if ticks(end) >= span.ticks[1]:
                yield Span(start, span.end, span.closed)
                return
            yield Span(start, end)

    def _refuse_too_many_bins(self, span: Span) -> None:
        if self.bin and (seconds := span.end - span.start) / self.bin > _MOST_BINS:
            raise UsageError(f"--bin {self.bin:g} would cut {seconds:g} s into over {_MOST_BINS:,} bins.")


def windows_of(source: str, path: Path, by: str) -> list[Window]:
    """`path` is a recording, or the folder that one was exported to."""
    if by == "source":
        return [Window()]
    exported = exported_header(path)
    if not exported and not is_recording(path):
        advice = "give its trials with --events" if by == "marker" else "leave out --by"
        raise EdgeError(f"{source} has no {by}s, since it is not a recording. Use --by source, or {advice}.")
    if by == "marker":
        markers = _exported_markers(path) if exported else Recording(path, source).markers()
        if not markers:
            raise EdgeError(f"{source} has no markers. Use --by source.")
        return [
            Window(start, end, {"trial": number, "marker": text})
            for number, ((start, text), (end, _)) in enumerate(pairwise([*markers, (math.inf, "")]), 1)
        ]
    if exported:
        take, simulated = exported.get("take") and TakeLabel(**exported["take"]), exported.get("simulated")
    else:
        header = Recording(path, source).header
        take, simulated = header.take, header.simulated
    if not take:
        raise EdgeError(f"{source} is not a take of `edge protocol` or `edge simulate`. Use --by source.")
    labels: Row = {"take": take.name or path.stem, "subject": take.subject}
    labels |= {"label": take.expression, "motion": take.motion, "simulated": simulated}
    start, end = -math.inf if take.start is None else take.start, math.inf if take.end is None else take.end
    return [Window(start, end, labels, closed=True)]


def exported_header(folder: Path) -> Row | None:
    """The header that `edge recording export` left in `folder`, if it is such a folder."""
    with suppress(OSError, ValueError):
        path = folder / EXPORTED_HEADER
        match json.loads(path.read_bytes()) if path.is_file() else None:
            case {"origin": dict(), "cameras": list(), "software": str()} as header:
                return header
    return None


def _exported_markers(folder: Path) -> list[tuple[float, str]]:
    if not (path := folder / EXPORTED_MARKERS).exists():
        return []
    return [
        (trial.onset, trial.columns.get("text", "")) for trial in LogFile(path, LogFormat(), False).trials
    ]
