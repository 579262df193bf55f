"""Boils one source's rows down to a row for each window of time, camera and face."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from edge.messages import Row
from edge.rows.columns import POSE, column_type
from edge.settings import EXPRESSIONS

CLOCKS = ("captured", "unix_time", "lsl_time")
_TAKE = ("take", "subject", "label", "motion")
WINDOW_COLUMNS = {"source": (), "take": (*_TAKE, "simulated"), "marker": ("trial", "marker")}
_TYPES = {**dict.fromkeys((*_TAKE, "marker"), str), "simulated": bool, "trial": int, "frames": int}


def summary_columns(by: str) -> tuple[str, ...]:
    return (
        *("source", *WINDOW_COLUMNS[by], "camera", "face", "identity"),
        *("time", *CLOCKS, "duration", "frames", "ok_share", "expression"),
        *(f"{name}_{figure}" for name in EXPRESSIONS for figure in ("mean", "peak", "peak_time")),
        *(f"{angle}_{end}" for angle in POSE for end in ("min", "max")),
    )


def summary_type(name: str) -> type:
    return _TYPES.get(name) or column_type(name)


@dataclass(frozen=True)
class Window:
    """From `start` up to, but without, `end`. Infinity stands for the first or last frame."""

    start: float = -math.inf
    end: float = math.inf
    labels: Row = field(default_factory=dict)


class _Face:
    def __init__(self) -> None:
        self.ok = 0
        self._sums = dict.fromkeys(EXPRESSIONS, 0.0)
        self._peaks = dict.fromkeys(EXPRESSIONS, (-1.0, 0.0))
        self._ranges: dict[str, tuple[float, float]] = {}
        self._names: Counter[str] = Counter()

    def add(self, row: Row) -> None:
        if name := row.get("identity"):
            self._names[name] += 1
        for angle in POSE:
            if (value := row[angle]) is not None:
                least, most = self._ranges.get(angle, (value, value))
                self._ranges[angle] = min(least, value), max(most, value)
        if row["status"] == "ok":
            self.ok += 1
            for name in EXPRESSIONS:
                self._sums[name] += row[name]
                # Of equal peaks, the earliest.
                self._peaks[name] = max(self._peaks[name], (row[name], -row["time"]))

    def figures(self) -> Row:
        row: Row = {"identity": max(self._names, key=self._names.__getitem__, default=None)}
        for angle, (least, most) in self._ranges.items():
            row |= {f"{angle}_min": least, f"{angle}_max": most}
        if self.ok:
            row["expression"] = max(EXPRESSIONS, key=self._sums.__getitem__)
            for name, (peak, before) in self._peaks.items():
                mean = round(self._sums[name] / self.ok, 8)
                row |= {f"{name}_mean": mean, f"{name}_peak": peak, f"{name}_peak_time": -before}
        return row


class _Camera:
    def __init__(self) -> None:
        self.faces: dict[int | None, _Face] = defaultdict(_Face)
        self._seen: dict[int, int] = defaultdict(int)  # a bit for each frame: rows may come in any order

    def add(self, row: Row) -> None:
        if row["face"] is not None:
            self.faces[row["face"]].add(row)
        block, bit = divmod(row["frame"], 1024)
        self._seen[block] |= 1 << bit

    @property
    def frames(self) -> int:
        return sum(bits.bit_count() for bits in self._seen.values())


class Summary:
    """`windows` are in order and do not overlap. One with no face or no frame still has its row."""

    def __init__(self, source: str, windows: list[Window]) -> None:
        self._source, self._windows = source, windows
        self._starts = [window.start for window in windows]
        self._cameras: dict[str, dict[int, _Camera]] = defaultdict(lambda: defaultdict(_Camera))
        self._clocks: dict[str, float] = {}
        self._first, self._last = math.inf, -math.inf

    def add(self, row: Row) -> None:
        time = row["time"]
        if time < self._first:
            self._first = time
            self._clocks = {name: row[name] - time for name in CLOCKS if row.get(name) is not None}
        self._last = max(self._last, time)
        windows, index = self._cameras[row["camera"]], bisect_right(self._starts, time) - 1
        if index >= 0 and time < self._windows[index].end:
            windows[index].add(row)

    def rows(self) -> Iterator[Row]:
        for index, window in enumerate(self._windows):
            start = window.start if math.isfinite(window.start) else self._first
            end = window.end if math.isfinite(window.end) else max(self._last, start)
            shared = {
                "source": self._source,
                **window.labels,
                "time": start,
                "duration": round(end - start, 6),
            }
            shared |= {name: origin + start for name, origin in self._clocks.items()}
            for name, windows in sorted(self._cameras.items()):
                camera = windows[index]
                for id_, face in sorted(camera.faces.items()) or [(None, _Face())]:
                    share = round(face.ok / camera.frames, 6) if camera.frames else None
                    counts = {"camera": name, "face": id_, "frames": camera.frames, "ok_share": share}
                    yield shared | counts | face.figures()
