"""Rows by camera and time. They lie in a temporary database, so memory does not grow with their number."""

import math
import sqlite3
from collections import Counter, defaultdict
from itertools import chain
from typing import Any

import numpy as np

from edge.messages import Array, Row, Stamp
from edge.rows.columns import BOX
from edge.web.server.following import Follower
from edge.web.server.measures import measures_in

_TEXTS = ("status", "reason", "expression", "identity")
_SAME_TIME = 0.02  # a spreadsheet may have rounded the times
_LISTED_FACES = 64
_ROWS_AT_ONCE = 4096


class RowIndex:
    """`measures` names the charts' columns, once there is a row. `end` is the latest time so far."""

    def __init__(self) -> None:
        self.measures: dict[str, list[str]] = {}
        self.end = -math.inf
        self._numbers: list[str] = []
        self._followers: dict[str, Follower] = defaultdict(Follower)
        self._frames_of_face: dict[str, Counter[int]] = defaultdict(Counter)
        self._database = sqlite3.connect("")  # SQLite deletes this file, even after a crash
        self._database.executescript(f"""
            CREATE TABLE rows (camera, time, frame, face, followed, numbers, {", ".join(_TEXTS)});
            CREATE INDEX by_time ON rows (camera, time, frame);
        """)

    def add(self, rows: list[Row]) -> None:
        """The rows of one frame."""
        camera, time = rows[0]["camera"], rows[0]["time"]
        if not self.measures:
            self.measures = measures_in(list(rows[0]))
            self._numbers = [*chain.from_iterable(self.measures.values()), "quality", *BOX]
        widths = {row["face"]: row.get("width") or 0 for row in rows if row["face"] is not None}
        follower = self._followers[camera]
        follower.step(widths, time)
        self._frames_of_face[camera].update(widths.keys())
        self.end = max(self.end, time)
        for row in rows:
            numbers = np.array([row["status"] == "ok", *map(row.get, self._numbers)], np.float32).tobytes()
            place = (camera, time, row["frame"], row["face"], row["face"] == follower.face)
            self._database.execute(
                "INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*place, numbers, *map(row.get, _TEXTS)),
            )

    def faces(self, camera: str) -> list[int]:
        """Those that are seen the longest."""
        return sorted(face for face, _ in self._frames_of_face[camera].most_common(_LISTED_FACES))

    def rows(self, stamp: Stamp) -> list[Row]:
        """Both the number and the time must be the frame's. Each row also says if its face is `followed`."""
        found = self._database.execute(
            f"SELECT numbers, face, followed, {', '.join(_TEXTS)} FROM rows "
            "WHERE camera = ? AND time BETWEEN ? AND ? AND frame = ?",
            (stamp.camera, stamp.time - _SAME_TIME, stamp.time + _SAME_TIME, stamp.frame),
        )
        return [
            dict(zip(("face", "followed", *_TEXTS), rest, strict=True))
            | dict(zip(self._numbers, _listed(np.frombuffer(numbers, np.float32)[1:]), strict=True))
            for numbers, *rest in found
        ]

    def timeline(self, camera: str, face: int | None, start: float, end: float, bins: int) -> dict[str, Any]:
        """Each measure's mean in equal bins, for that face or else the followed one.

        `clear` is the share of a bin's frames in which the face is `ok`. Bins with no frame are left out.
        """
        scale = bins / (end - start)
        asked = {"camera": camera, "face": face, "start": start, "end": end, "scale": scale}
        within = "FROM rows WHERE camera = :camera AND time BETWEEN :start AND :end"
        bin_of = "CAST((time - :start) * :scale AS INTEGER)"
        sums = np.zeros((bins + 1, len(self._numbers) + 1))
        counts = np.zeros_like(sums)
        chosen = "followed" if face is None else "face = :face"
        found = self._database.execute(
            f"SELECT {bin_of}, numbers {within} AND ({chosen} OR face IS NULL) ORDER BY time", asked
        )
        while part := found.fetchmany(_ROWS_AT_ONCE):
            places, packed = zip(*part, strict=True)
            values = np.frombuffer(b"".join(packed), np.float32).reshape(len(part), -1)
            filled, firsts = np.unique(places, return_index=True)
            sums[filled] += np.add.reduceat(np.nan_to_num(values), firsts)
            counts[filled] += np.add.reduceat(np.isfinite(values), firsts, dtype=int)
        frames = self._database.execute(
            f"SELECT {bin_of} AS bin, avg(time), count(DISTINCT frame) {within} GROUP BY bin ORDER BY bin",
            asked,
        ).fetchall()
        filled, times, frame_counts = np.array(frames).reshape(-1, 3).T
        sums, counts = sums[filled.astype(int)], counts[filled.astype(int)]
        means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
        charted = zip(chain.from_iterable(self.measures.values()), means.T[1:], strict=False)
        return {
            "times": times.tolist(),
            "clear": _listed(np.minimum(sums[:, 0] / frame_counts, 1)),
            "values": {name: _listed(column) for name, column in charted},
        }

    def close(self) -> None:
        self._database.close()


def _listed(values: Array) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.astype(float).round(4).tolist()]
