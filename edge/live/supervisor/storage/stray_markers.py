"""Markers that were accepted for a recording which then ended early, as on a full disk."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edge.errors import EdgeError
from edge.live.spool import Spool
from edge.messages import Control

_RETRY = 2.0  # seconds


class StrayMarkers:
    """Adds them to their recording as soon as that can be done. Those that never are, are printed."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._spool = say, Spool[Path | None]("markers")
        self._waiting: dict[Path, list[Control]] = {}
        self._tried = 0.0

    def add(self, path: Path, marks: list[Control]) -> None:
        if marks:
            self._waiting[path] = marks

    def tick(self) -> None:
        self._collect()
        if self._spool.is_idle and time.monotonic() - self._tried > _RETRY:
            self._try()

    def finish(self) -> None:
        self._try()
        self._spool.close()
        self._collect()
        for marks in self._waiting.values():
            for mark in marks:
                self._say(f"This marker is in no file: {mark.arguments['text']!r} at {mark.time:.6f} s.")

    def _try(self) -> None:
        self._tried = time.monotonic()
        for path, marks in self._waiting.items():
            self._spool.submit(partial(_store, path, marks))

    def _collect(self) -> None:
        for path in filter(None, self._spool.collect()):
            self._waiting.pop(path, None)


def _store(path: Path, marks: list[Control]) -> Path | None:
    """Put those that the recording lacks in a part of their own. Gives `path` if it then has them all."""
    from edge.recording.reader import Recording
    from edge.recording.writer import RecordingWriter

    writer = None
    try:
        recording = Recording(path)
        stored = recording.markers()
        if missing := [mark for mark in marks if (mark.time, mark.arguments["text"]) not in stored]:
            with RecordingWriter(path, recording.header, resume=True) as writer:
                for mark in missing:
                    writer.write(mark)
    except EdgeError, OSError:
        for part in writer.paths if writer else ():
            part.unlink(missing_ok=True)
        return None
    return path
