"""What the player shows of one video or recording."""

import itertools
import sqlite3
import time
from collections.abc import Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any

from edge.capture.images import pixels_of
from edge.errors import EdgeError, UsageError, unknown
from edge.messages import Frame, Row
from edge.offline.trials.log_file import LogFormat
from edge.rows.columns import BOX, LANDMARKS
from edge.web.review.footage import open_footage
from edge.web.review.index import RowIndex
from edge.web.review.refit import Refitter
from edge.web.review.results import find_results
from edge.web.review.trials import trial_stretches
from edge.web.server import pictures

_READING_SECONDS = 0.02  # at a time, which is the longest that a frame waits for the reading
_SNAP_SECONDS = 0.25  # the playhead moves to a frame that is this near


class Review:
    """The results are read a little at a time, so the first frame shows at once. Use it on one thread."""

    def __init__(
        self,
        path: Path,
        result_file: Path | None = None,
        events: Path | None = None,
        log_format: LogFormat | None = None,
        models: str | Path | None = None,
    ) -> None:
        self._problems: list[str] = []
        self._footage = open_footage(path)
        self._results = find_results(self._footage, result_file, models, self._warn)
        self._frames = itertools.groupby(self._results.rows, itemgetter("camera", "frame", "time"))
        self._index = RowIndex()
        self._trials = trial_stretches(self._footage, events, log_format or LogFormat()) if events else []
        self._markers = self._footage.recording.markers() if self._footage.recording else []
        self._refitter: Refitter | None = None
        try:
            self._refitter = Refitter(models)
        except EdgeError as error:
            self._warn(f"The outline and the registered face cannot be shown. {error}")
        first, last = self._footage.span
        if outside := sum(trial.end < first or first < last < trial.start for trial in self._trials):
            self._warn(
                f"{outside} of the log's {len(self._trials)} trials lie outside {path.name}. "
                "Check --offset and --time-unit."
            )
        self.reading = True

    def read_more(self) -> None:
        deadline = time.monotonic() + _READING_SECONDS
        try:
            for _, rows in self._frames:
                self._index.add(list(rows))
                if time.monotonic() > deadline:
                    return
        except EdgeError as error:
            self._warn(str(error))
        except sqlite3.OperationalError as error:
            self._warn(f"The timeline is incomplete, because its temporary file failed: {error}.")
        self.reading = False

    def about(self) -> dict[str, Any]:
        footage, (start, end) = self._footage, self._footage.span
        return {
            "name": footage.path.name,
            "simulated": bool(footage.recording and footage.recording.header.simulated),
            "span": (start, end if end > start else max(self._index.end, start + 1)),
            "cameras": [{"name": name, "faces": self._index.faces(name)} for name in footage.cameras],
            "origin": self._results.origin,
            "reading": self.reading,
            "problems": self._problems,
            "measures": self._index.measures,
            "markers": self._markers,
            "trials": self._trials,
        }

    def timeline(self, camera: str, face: int | None, start: float, end: float, bins: int) -> dict[str, Any]:
        return self._index.timeline(self._known(camera), face, start, end, bins)

    def moment(
        self, camera: str, at: float, step: int, faces: Mapping[str, int], refit: bool
    ) -> dict[str, Any]:
        """Each camera's picture at that time, with that very frame's rows.

        A `step` first goes to the next or the previous frame of `camera`. `faces` are the chosen ones.
        Most of the time goes into the `refit`, which gives the outline and the registered face.
        """
        cameras = self._footage.cameras
        lead = cameras[self._known(camera)]
        at = lead.step(at, step > 0) if step else at
        if (frame := lead.at(at)) and abs(at - frame.stamp.time) <= _SNAP_SECONDS:
            at = frame.stamp.time
        shown = [
            {"name": name, **self._describe(frame if one is lead else one.at(at), faces.get(name), refit)}
            for name, one in cameras.items()
        ]
        return {"time": at, "cameras": shown}

    def close(self) -> None:
        self.reading = False
        self._index.close()

    def _warn(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.append(problem)

    def _known(self, camera: str) -> str:
        if camera not in self._footage.cameras:
            raise UsageError(unknown("camera", camera[:40], self._footage.cameras))
        return camera

    def _describe(self, frame: Frame | None, chosen: int | None, refit: bool) -> dict[str, Any]:
        if frame is None:
            return {"status": "silent", "faces": []}
        rows = self._index.rows(frame.stamp) or self._results.of_frame(frame.stamp)
        faces = [row for row in rows if row.get("width") is not None]
        row = _followed(rows, chosen)
        place = {"frame": frame.stamp.frame, "time": frame.stamp.time}
        if (pixels := pixels_of(frame)) is None:
            return {**place, "status": "error", "faces": []}
        refitted = None
        if refit and self._refitter and row and row in faces:
            refitted = self._refitter.face_in(pixels, _box(row))
        return {
            **place,
            "status": row["status"]
            if row
            else "absent"
            if rows
            else "pending"
            if self.reading
            else "no_result",
            "picture": pictures.encode(pixels),
            "width": pixels.shape[1],
            "faces": [
                {
                    "id": face["face"],
                    "status": face["status"],
                    "box": _box(face),
                    "followed": face is row,
                    "outlines": pictures.outlines(refitted.landmarks) if refitted and face is row else [],
                }
                for face in faces
            ],
            "view": pictures.encode(refitted.view.image) if refitted and refitted.view else None,
            "row": row and {name: row[name] for name in row.keys() - LANDMARKS},
        }


def _box(row: Row) -> list[float]:
    return [row[name] for name in BOX]


def _followed(rows: list[Row], chosen: int | None) -> Row | None:
    """The row of the chosen face, or else of the followed one, or the row that says that there is none."""
    if chosen is not None:
        return next((row for row in rows if row["face"] in (chosen, None)), None)
    # Rows that the index has not reached yet do not say which face is followed.
    followed = (row for row in rows if row["face"] is None or row.get("followed", True))
    return max(followed, key=lambda row: row.get("width") or 0, default=None)
