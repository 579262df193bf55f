"""One camera's rows, sorted by time on disk, so that any stretch can be read with little memory."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import BinaryIO

import numpy as np

from edge.errors import EdgeError
from edge.messages import Array
from edge.offline.timelines.blocks import Block
from edge.offline.timelines.people import NO_FACE, PersonIndex

TICKS = 1_000_000  # Times are compared in microseconds, so that a frame at 0.3 s is not before 0.1 + 0.2.
_CHUNK = 10 * TICKS
_CHUNKS_KEPT = 8
_LONG_PAUSE = TICKS // 2


def ticks(seconds: float) -> int:
    return round(seconds * TICKS)


@dataclass(frozen=True)
class Span:
    """From `start` up to `end` seconds. A frame at `end` belongs to it only if it is `closed`."""

    start: float
    end: float
    closed: bool = False

    @property
    def ticks(self) -> tuple[int, int]:
        return ticks(self.start), ticks(self.end) + self.closed


class SortedRows:
    """Add all blocks, in any order, then `settle`, and then read. Stretches exclude their `end` tick.

    Each row's `values` are those of `measures`. The rows are kept in `spool`, which cameras may share.
    """

    def __init__(self, name: str, measures: tuple[str, ...], spool: BinaryIO) -> None:
        self.people = PersonIndex()
        self.first, self.last = np.inf, -np.inf
        self.interval = 0.0  # the usual number of ticks between two frames
        self.repeats = 0
        self._name, self.measures, self._spool = name, measures, spool
        self._record = np.dtype(
            [
                *((name, np.int64) for name in ("tick", "frame", "face", "person")),
                *(("time", float), ("width", float), ("ok", bool), ("values", float, len(measures))),
            ],
            align=True,
        )
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._chunks: list[int] = []
        self._chunk = lru_cache(_CHUNKS_KEPT)(self._by_person)
        self._gaps = np.zeros((4, 0))

    def add(self, block: Block) -> None:
        rows = np.zeros(len(block["time"]), self._record)
        rows["time"], rows["tick"], rows["frame"] = (
            block["time"],
            np.rint(block["time"] * TICKS),
            block["frame"],
        )
        rows["face"], rows["ok"] = np.nan_to_num(block["face"], nan=NO_FACE), block["status"] == "ok"
        rows["width"] = np.nan_to_num(block.get("width", 0))
        for index, name in enumerate(self.measures):
            rows["values"][:, index] = block.get(name, np.nan)
        self.people.count(rows["face"], rows["ok"], block.get("identity"))
        self.first, self.last = min(self.first, rows["time"].min()), max(self.last, rows["time"].max())
        chunks = rows["tick"] // _CHUNK
        for chunk in np.unique(chunks).tolist():
            place = self._spool.seek(0, os.SEEK_END)
            self._pieces[chunk].append((place, self._spool.write(rows[chunks == chunk].tobytes())))

    def settle(self, one_person: bool, rig_span: tuple[float, float] | None) -> None:
        """Find the people, and the frames that have no row.

        A rig's camera has a steady rate, so all through `rig_span` a long pause also means lost frames.
        """
        self._chunks = sorted(self._pieces)
        self.people.settle(one_person)
        intervals, gaps, before = [], [], np.zeros((2, 0), np.int64)
        for chunk in self._chunks:
            rows, repeats = self._read(chunk)
            self.repeats += repeats
            self.people.note_company(rows["tick"], rows["face"])
            frames = np.hstack([before, np.stack([rows["tick"], rows["frame"]])[:, _starts_frame(rows)]])
            (lengths, steps), before = np.diff(frames), frames[:, -1:]
            if (steps > 0).any():
                intervals.append(np.median(lengths[steps > 0] / steps[steps > 0]))
            is_gap = (lengths > 0) & ((steps > 1) | (lengths > _LONG_PAUSE))
            gaps.append(np.stack([frames[0, :-1], lengths, np.maximum(steps - 1, 0)])[:, is_gap])
        self.interval = float(np.median(intervals)) if intervals else 0.0
        is_steady = rig_span is not None and self.interval > 0
        if rig_span and is_steady:
            # As if there were a frame just outside each end of the span.
            lead, tail = ticks(self.first - rig_span[0]), ticks(rig_span[1] - self.last)
            gaps.insert(0, np.array([[ticks(rig_span[0]) - self.interval], [lead + self.interval], [0]]))
            gaps.append(np.array([[ticks(self.last)], [tail + self.interval], [0]]))
        starts, lengths, lost = np.hstack(gaps).astype(float)
        if is_steady:
            expected = np.where(
                lengths > _LONG_PAUSE + self.interval, np.rint(lengths / self.interval) - 1, 0
            )
            lost = np.maximum(lost, expected)
        self._gaps = np.stack([starts, lengths / (lost + 1), lost, np.cumsum(lost) - lost])[:, lost > 0]

    def rows(self, start: int, end: int) -> Iterator[Array]:
        """The stretch in order, a piece at a time, with at most one row for each frame and person."""
        first, last = (
            bisect_left(self._chunks, chunk) for chunk in (start // _CHUNK, (end - 1) // _CHUNK + 1)
        )
        for chunk in self._chunks[first:last]:
            rows, times = self._chunk(chunk)
            low, high = times.searchsorted((start, end))
            if low < high:
                yield rows[low:high]

    def frames(self, start: int, end: int) -> int:
        """How many frames the camera took, with or without a row."""
        seen = sum(int(_starts_frame(rows).sum()) for rows in self.rows(start, end))
        return seen + self._lost_before(end) - self._lost_before(start)

    def _lost_before(self, tick: int) -> int:
        """Lost frames are spread evenly over their gap."""
        if not (after := self._gaps[0].searchsorted(tick)):
            return 0
        start, step, lost, earlier = self._gaps[:, after - 1].tolist()
        return int(earlier + min(max((tick - 0.5 - start) // step, 0), lost))

    def _read(self, chunk: int) -> tuple[Array, int]:
        """Its rows in order, and how many repeated ones were dropped."""
        stored = bytearray()
        for place, size in self._pieces[chunk]:
            self._spool.seek(place)
            stored += self._spool.read(size)
        rows = np.frombuffer(stored, self._record)
        rows = rows[np.lexsort((rows["face"], rows["frame"], rows["tick"]))]
        (repeated,) = np.nonzero(~_starts_frame(rows) & (np.diff(rows["face"], prepend=0) == 0))
        if not len(repeated):
            return rows, 0
        same = np.isclose(rows["values"][repeated], rows["values"][repeated - 1], equal_nan=True).all(axis=1)
        if not same.all():
            frame = rows["frame"][repeated[~same][0]]
            raise EdgeError(
                f"{self._name} has two different rows for one face in frame {frame}. "
                "Were two analyses joined into one file? Summarize them apart."
            )
        return np.delete(rows, repeated), len(repeated)

    def _by_person(self, chunk: int) -> tuple[Array, Array]:
        """Where a person has two faces in one frame, the larger counts."""
        rows, _ = self._read(chunk)
        rows["person"] = self.people.person_of(rows["face"])
        if (rows["person"] != rows["face"]).any():
            rows = rows[np.lexsort((-rows["width"], rows["person"], rows["frame"], rows["tick"]))]
            rows = rows[_starts_frame(rows) | (np.diff(rows["person"], prepend=0) != 0)]
        return rows, np.ascontiguousarray(rows["tick"])


def _starts_frame(rows: Array) -> Array:
    starts = np.ones(len(rows), bool)
    starts[1:] = (rows["tick"][1:] != rows["tick"][:-1]) | (rows["frame"][1:] != rows["frame"][:-1])
    return starts
