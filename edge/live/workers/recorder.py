"""The recorder process. While nothing is being recorded, no picture is sent to it."""

import itertools
import shutil
import time
from collections import deque
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from edge.errors import EdgeError
from edge.live.node import Node
from edge.messages import Control, Frame, ImuSample
from edge.recording.header import Header, TakeLabel
from edge.recording.writer import RecordingWriter
from edge.transport.topics import Done, Health, Postponed, RecordReply, RecordRequest, Result

_RECORDED = (Frame, ImuSample, Control, Result, Health, Postponed)
_SYNC = 0.5
_HOLD = 0.25  # Seconds for which an event waits, in case classification postpones it.
_GATHER = 0.05  # Waking for every message would cost more than writing it.
_ROOM_TO_FINISH = 2**20


class _Recorder:
    """Its state is in the node's memory: `path` is the open file, and `paths` all of this recording's."""

    def __init__(self, node: Node) -> None:
        self._node, self._memory = node, node.memory
        self._writer: RecordingWriter | None = None
        self._held: deque[tuple[float, ImuSample | Control]] = deque()
        self._postponed: dict[float, float] = {}
        self._synced = self._began = time.monotonic()
        self._size = 0
        self._error: str | None = None

    def resume(self) -> None:
        """Begin the file of --record or, after a crash, go on beside the file that was cut."""
        if not self._memory.get("path"):
            return
        path = first = Path(self._memory["paths"][0])
        if self._node.restarts:
            parts = (first.with_suffix(f".{number}{first.suffix}") for number in itertools.count(2))
            path = next(part for part in itertools.chain([first], parts) if not part.exists())
            self._node.problem = f"The recorder was restarted. After a gap, the recording goes on in {path}."
        try:
            self._open(path)
        except (EdgeError, OSError) as error:
            self._fail(path, str(error))

    def step(self, batch: list[Any]) -> None:
        # Requests come last, so that a recording that ends still gets what was sent before.
        for message in sorted(batch, key=lambda message: isinstance(message, RecordRequest)):
            if isinstance(message, RecordRequest):
                self._answer(message)
            else:
                self._guarded(self._write, message)
            if isinstance(message, Frame) and self._node.plan.options.fast:
                self._node.send(Done(self._node.process.name))
        if time.monotonic() - self._synced >= _SYNC:
            self._synced = time.monotonic()
            self._guarded(self._sync)
            if not self._writer:
                dashboard = self._node.plan.options.dashboard
                self._measure_disk(Path(dashboard.recordings if dashboard else "."))
        if (until := self._memory.get("until")) is not None and self._node.now() > until:
            self.finish()

    def finish(self) -> None:
        self._guarded(self._release, float("inf"))
        self._guarded(RecordingWriter.close)
        self._writer = None
        self._memory.update(path=None, until=None)
        self._node.problem = self._error
        if not self._node.plan.options.fast:
            self._node.mute(*_RECORDED)

    def _answer(self, request: RecordRequest) -> None:
        error = None
        if request.path is None:
            self.finish()
            error = self._error or (None if self._memory.get("paths") else "Nothing is being recorded.")
        elif self._writer:
            error = f"{self._writer.path} is still being recorded."
        else:
            self._memory.update(paths=(), take=request.take)
            try:
                self._open(Path(request.path))
                self._memory["until"] = request.until
                self._node.problem = self._error = None
            except (EdgeError, OSError, TypeError, ValueError) as refusal:
                error = f"Cannot record: {refusal}"
        paths = tuple(self._memory.get("paths", ()))
        if request.path is None:
            self._memory["paths"], self._error = (), None
        self._node.beat()
        self._node.send(RecordReply(request.number, paths, error))

    def _open(self, path: Path) -> None:
        node, plan = self._node, self._node.plan
        take = TakeLabel(**self._memory["take"]) if self._memory.get("take") else None
        notes = {"source": plan.source, "rig": asdict(plan.rig) if plan.rig else None}
        settings = asdict(plan.settings)
        header = Header(
            node.origin, plan.cameras, plan.imu, settings, node.models, plan.simulated, take, notes
        )
        self._writer = RecordingWriter(path, header)
        self._began, self._size, self._held = time.monotonic(), 0, deque()
        self._memory.update(path=str(path), paths=tuple(dict.fromkeys((*self._memory["paths"], str(path)))))
        node.listen(*_RECORDED)

    def _guarded(self, action: Any, *arguments: Any) -> None:
        if writer := self._writer:
            try:
                action(writer, *arguments)
            except OSError as error:
                with suppress(OSError):
                    writer.close()
                self._fail(writer.path, error.strerror or str(error))

    def _fail(self, path: Path, cause: str) -> None:
        self._writer = None
        self._error = f"The recording {path} ended early: {cause.rstrip('.')}. The predictions go on."
        self._memory["failure"] = f"The recording {path} is incomplete: {cause.rstrip('.')}."
        self.finish()

    def _write(self, writer: RecordingWriter, message: Any) -> None:
        if isinstance(message, Frame):
            writer.write(message)
            self._node.count(message.stamp.time)
        elif isinstance(message, Result):
            for row in message.rows:
                writer.write_json(f"prediction/{message.stamp.camera}", message.stamp.time, row)
        elif isinstance(message, Health):
            writer.write_json("health", message.body["time"], message.body)
        elif isinstance(message, Postponed):
            self._postponed[message.time] = message.until
        elif self._node.plan.options.fast:
            writer.write(message)
        else:
            self._held.append((time.monotonic(), message))

    def _release(self, writer: RecordingWriter, before: float) -> None:
        while self._held and self._held[0][0] <= before:
            _, event = self._held.popleft()
            writer.write(replace(event, time=self._postponed.pop(event.time, event.time)))

    def _sync(self, writer: RecordingWriter) -> None:
        self._release(writer, time.monotonic() - _HOLD)
        writer.sync()
        size = writer.path.stat().st_size
        grown, self._size = size - self._size, size
        free = self._measure_disk(writer.path, size / (time.monotonic() - self._began))
        if free < 2 * grown + _ROOM_TO_FINISH:
            raise OSError("the disk is full")

    def _measure_disk(self, place: Path, bytes_per_second: float = 0) -> int:
        place = place.absolute()
        free = shutil.disk_usage(next(path for path in (place, *place.parents) if path.exists())).free
        self._memory["disk"] = {
            "free": free,
            "seconds_left": free / bytes_per_second if bytes_per_second else None,
        }
        return free


def record(node: Node) -> None:
    node.listen(RecordRequest, *(_RECORDED if node.memory.get("path") else ()))
    node.start()
    recorder = _Recorder(node)
    recorder.resume()
    for batch in node.batches():
        recorder.step(batch)
        if batch and not node.plan.options.fast:
            time.sleep(_GATHER)
    recorder.finish()
