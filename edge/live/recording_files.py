"""The recorder's work on the disk, any step of which may stall."""

import errno
import os
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from edge.errors import EdgeError
from edge.live.plan import Plan
from edge.messages import Control, Frame, ImuSample, Origin
from edge.recording import topics
from edge.recording.header import Header, TakeLabel
from edge.recording.reader import Recording
from edge.recording.writer import RecordingWriter
from edge.support.files import explain, nearest_existing
from edge.transport.states import ModelLoaded, RecorderState
from edge.transport.topics import Health, Marker, RestingFace, Result, StartRecording, StopRecording

_ROOM_TO_FINISH = 2**20


@dataclass
class Event:
    """An IMU sample or a request. If it reached classification late, it `counts_from` a later time."""

    message: ImuSample | Control
    counts_from: float | None = None


class _OpenRecording:
    def __init__(self, order: StartRecording, header: Header) -> None:
        self.order, self.writer = order, RecordingWriter(order.path, header, order.resume)
        self.opened, self.synced_size = time.monotonic(), 0
        self.last_marker = 0
        self.is_empty = not order.resume

    @cached_property
    def _stored_markers(self) -> list[tuple[float, str]]:
        """A recorder that died may have stored a marker that it never confirmed."""
        with suppress(EdgeError):
            return Recording(self.writer.path).markers() if self.order.resume else []
        return []

    def write(self, message: Any) -> None:
        writer = self.writer
        match message:
            case Frame():
                writer.write(message)
            case Event():
                writer.write(message.message, message.counts_from)
            case Result(stamp, rows):
                for row in rows:
                    writer.write_json(topics.PREDICTION + stamp.camera, stamp.time, row)
            case Health(body):
                writer.write_json("health", body["time"], body)
            case Marker(number, mark):
                if (mark.time, mark.arguments["text"]) not in self._stored_markers:
                    writer.write(mark)
                self.last_marker = number
            case RestingFace(asked, camera, crops):
                earlier = not camera or asked < self.order.time
                body = {"camera": camera, "earlier": earlier, "crops": crops}
                writer.write_json(topics.RESTING_FACE, self.order.time if earlier else asked, body)
        self.is_empty &= isinstance(message, Health | RestingFace)


class RecordingFiles:
    """Carries out the supervisor's orders, and writes what comes between them."""

    def __init__(self, plan: Plan, origin: Origin, model: ModelLoaded) -> None:
        notes = {"source": plan.source, "rig": asdict(plan.rig) if plan.rig else None}
        settings = asdict(plan.settings)
        self._header = Header(
            origin, plan.cameras, plan.imu, settings, model.hashes, plan.simulated, None, notes
        )
        self._folder = Path(plan.options.dashboard.recordings if plan.options.dashboard else ".")
        self._open: _OpenRecording | None = None
        self._state = RecorderState()
        self._synced = 0.0

    def store(self, messages: list[Any], sync: bool) -> RecorderState:
        for message in messages:
            if isinstance(message, StartRecording):
                self._begin(message)
            elif isinstance(message, StopRecording):
                self._end()
            elif self._open:
                try:
                    self._open.write(message)
                except (OSError, EdgeError) as error:
                    self._end(error)
        # After a stall, many syncs are due at once.
        if sync and time.monotonic() - self._synced > 0.25:
            try:
                self._sync()
            except OSError as error:
                self._end(error)
            self._synced = time.monotonic()
        return self._state

    def finish(self, messages: list[Any]) -> RecorderState:
        """At the end of the run. A file that never got anything would only block the next try."""
        self.store(messages, sync=False)
        recording = self._open
        self._end()
        if recording and recording.is_empty:
            recording.writer.path.unlink(missing_ok=True)
            self._state = replace(self._state, paths=())
        return self._state

    def _begin(self, order: StartRecording) -> None:
        self._state = RecorderState(order.number, free_bytes=self._state.free_bytes)
        try:
            # The time tells this recording's parts from another one's of the same run.
            notes = self._header.notes | {"began": order.time}
            header = replace(self._header, take=TakeLabel(**order.take) if order.take else None, notes=notes)
            self._open = _OpenRecording(order, header)
        except (EdgeError, OSError, TypeError, ValueError) as error:
            self._state = replace(self._state, error=_describe(error, order.path))
        else:
            self._state = replace(self._state, is_open=True, paths=_paths(self._open))

    def _end(self, error: Exception | None = None) -> None:
        recording, self._open = self._open, None
        if not recording:
            return
        try:
            recording.writer.close()
        except OSError as closing:
            error = error or closing
        else:
            if not error:
                self._state = replace(self._state, markers=recording.last_marker)
        cause = _describe(error, recording.writer.paths[-1]) if error else None
        self._state = replace(
            self._state, is_open=False, paths=_paths(recording), error=cause, seconds_left=None
        )

    def _sync(self) -> None:
        if not (recording := self._open):
            self._state = replace(self._state, free_bytes=_free_bytes(self._folder))
            return
        recording.writer.sync()
        size, free = recording.writer.size, _free_bytes(recording.writer.path)
        grown, recording.synced_size = size - recording.synced_size, size
        self._state = replace(
            self._state,
            paths=_paths(recording),
            markers=recording.last_marker,
            free_bytes=free,
            seconds_left=free / size * (time.monotonic() - recording.opened),
        )
        if free < 2 * grown + _ROOM_TO_FINISH:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _paths(recording: _OpenRecording) -> tuple[str, ...]:
    return tuple(map(str, recording.writer.paths))


def _free_bytes(place: Path) -> int:
    return shutil.disk_usage(nearest_existing(place)).free


def _describe(error: Exception, path: str | Path) -> str:
    if isinstance(error, OSError):
        error.filename = error.filename or str(path)
        return explain(error)
    return str(error)
