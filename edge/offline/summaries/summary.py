"""Boils one source's rows down to a row for each window, camera, person and bin."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from edge.messages import Row
from edge.offline.summaries.columns import CLOCKS, STRENGTHS
from edge.offline.summaries.windows import Epochs, Window
from edge.offline.timelines.blocks import Block
from edge.offline.timelines.figures import Figures
from edge.offline.timelines.people import NO_FACE, PersonIndex
from edge.offline.timelines.timeline import TICKS, SortedRows, Span
from edge.rows.columns import POSE

_EDGE_FRAMES = 1.5  # A window may pass an input's first or last frame by this much and still be whole.


def columns_read(classes: Sequence[str]) -> tuple[str, ...]:
    place = ("source", "camera", "frame", "time", "face", "status", "identity", "width")
    return (*place, *CLOCKS, *classes, *STRENGTHS, *POSE)


def summaries_of(blocks: Iterable[Block], classes: Sequence[str], spool: BinaryIO) -> list[Summary]:
    """One for each source, in the order in which they first appear."""
    summaries: dict[str, Summary] = {}
    for block in blocks:
        sources, cameras = block["source"], block["camera"]
        for source, camera in dict.fromkeys(zip(sources.tolist(), cameras.tolist(), strict=True)):
            if source not in summaries:
                summaries[source] = Summary(source, classes, spool)
            is_chosen = (sources == source) & (cameras == camera)
            summaries[source].add(camera, {name: column[is_chosen] for name, column in block.items()})
    return list(summaries.values())


class Summary:
    """`clocks` has what each of the source's other clocks read at time 0."""

    def __init__(self, source: str, classes: Sequence[str], spool: BinaryIO) -> None:
        self.source, self._classes, self._spool = source, classes, spool
        self.cameras: dict[str, SortedRows] = {}
        self.clocks: dict[str, float] = {}
        self.first, self.last = math.inf, -math.inf

    def add(self, camera: str, block: Block) -> None:
        if camera not in self.cameras:
            self.cameras[camera] = SortedRows(self.source, (*self._classes, *STRENGTHS, *POSE), self._spool)
        self.cameras[camera].add(block)
        earliest = block["time"].argmin()
        if (time := float(block["time"][earliest])) < self.first:
            readings = {name: float(block[name][earliest]) for name in CLOCKS if name in block}
            self.first = time
            self.clocks = {name: value - time for name, value in readings.items() if not math.isnan(value)}
        self.last = max(self.last, float(block["time"].max()))

    def settle(self, one_person: bool) -> None:
        """Call it after the last `add`."""
        is_rig = "captured" in self.clocks or len(self.cameras) > 1
        for timeline in self.cameras.values():
            timeline.settle(one_person, (self.first, self.last) if is_rig else None)

    def spans(self, window: Window, epochs: Epochs) -> tuple[float, Span, Span | None]:
        """The window's onset, what is measured, and its baseline."""
        onset = window.onset if math.isfinite(window.onset) else self.first
        if epochs.window:
            span = Span(onset + epochs.window[0], onset + epochs.window[1])
        elif math.isfinite(window.end):
            span = Span(onset, window.end, window.closed)
        else:
            span = Span(onset, max(self.last, onset), closed=True)
        return onset, span, epochs.baseline and Span(onset + epochs.baseline[0], onset + epochs.baseline[1])

    def misses(self, span: Span) -> bool:
        return span.start > self.last or span.end < self.first

    def holds(self, span: Span) -> bool:
        margin = _EDGE_FRAMES * max(timeline.interval for timeline in self.cameras.values()) / TICKS
        return self.first - margin <= span.start and span.end <= self.last + margin

    def rows(self, windows: Iterable[Window], epochs: Epochs, input_name: str) -> Iterator[Row]:
        """A window with no face or frame still has its row. `input_name` stands in for the participant."""
        for window in windows:
            onset, span, before = self.spans(window, epochs)
            for camera, timeline in sorted(self.cameras.items()):
                people = timeline.people
                for person in _people_in(timeline, span):
                    shared = {
                        "source": self.source,
                        **window.labels,
                        "camera": camera,
                        "onset": round(onset, 6),
                    }
                    shared["participant"] = _participant(
                        people, person, shared.get("participant"), input_name
                    )
                    shared["face"] = None if person == NO_FACE else person
                    shared["identity"] = people.identities.get(person)
                    baseline = Figures(timeline, person, before) if before else None
                    for number, part in enumerate(epochs.bins(span), 1):
                        place = {"bin": number, "bin_time": round(part.start - onset, 6) + 0.0}  # never -0.0
                        figures = Figures(timeline, person, part).cells(self._classes, baseline)
                        yield shared | place | self._times(part) | figures

    def _times(self, span: Span) -> Row:
        times = {"time": round(span.start, 9), "duration": round(max(span.end - span.start, 0.0), 6)}
        return times | {name: origin + span.start for name, origin in self.clocks.items()}


def _people_in(timeline: SortedRows, span: Span) -> list[int]:
    """Someone with a name has a row in every window, even while they are away."""
    people = timeline.people
    present = {person for person in people.identities if people.name(person)}
    for rows in timeline.rows(*span.ticks):
        present.update(rows["person"].tolist())
    return sorted(present - {NO_FACE}) or [NO_FACE]


def _participant(people: PersonIndex, person: int, logged: str | None, input_name: str) -> str:
    """Someone who is seen beside the main face cannot be the same participant."""
    if person in people.company:
        return people.name(person) or f"{logged or input_name} #{person}"
    return logged or people.name(person) or input_name
