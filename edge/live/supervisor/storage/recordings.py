"""What should be recorded, and how that went.

The supervisor is the authority. It keeps each order and marker until the recorder has it on the disk, and
gives them again to a recorder that was restarted.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from edge.errors import EdgeError
from edge.live.supervisor.storage.resting_faces import RestingFaceStore
from edge.live.supervisor.storage.stray_markers import StrayMarkers
from edge.messages import Control
from edge.transport.links import Publisher
from edge.transport.states import RecorderState
from edge.transport.topics import Marker, RestingFace, StartRecording, StopRecording

RECORDER = "recorder"
_LOW_BYTES = 2**30
_LOW_SECONDS = 600.0

type Reply = Callable[[dict[str, Any]], None]


@dataclass
class _Recording:
    """`waiting` is told the outcome of the request to begin it, and then of the one to stop it."""

    order: StartRecording
    until: float
    waiting: list[Reply]
    is_open: bool = False
    stopped: float | None = None
    paths: list[str] = field(default_factory=list)
    markers: deque[Marker] = field(default_factory=deque)
    losses: dict[int, str] = field(default_factory=dict)  # by the recorder's life

    @property
    def is_stopping(self) -> bool:
        return self.stopped is not None

    @property
    def loss(self) -> str | None:
        causes = "; ".join(dict.fromkeys(self.losses.values()))
        return f"The recording {self.order.path} is incomplete: {causes}." if causes else None


class Recordings:
    """`last` is how the last one ended. `failures` has a sentence for each that is not whole.

    `changed` is called when one begins or ends, before anyone is answered.
    """

    def __init__(
        self,
        outbox: Publisher,
        resting: RestingFaceStore,
        say: Callable[[str], None],
        changed: Callable[[], None],
    ) -> None:
        self._outbox, self._resting, self._say, self._changed = outbox, resting, say, changed
        self._numbers = itertools.count(1)
        self._current: _Recording | None = None
        self._unclaimed: dict[str, Any] | None = None  # the next stop's reply, if the last ended by itself
        self._life: int | None = None  # the restarts of the recorder that has our orders
        self._state, self._strays = RecorderState(), StrayMarkers(say)
        self.last: dict[str, Any] | None = None
        self.failures: list[str] = []

    @property
    def is_recording(self) -> bool:
        return bool(self._current and not self._current.is_stopping)

    def start(self, request: Control, reply: Reply | None = None) -> None:
        """With no one to `reply` to, a refusal is a failure of the run."""
        if self._current:
            raise EdgeError(f"{self._current.order.path} is still being recorded.")
        arguments = request.arguments
        order = StartRecording(next(self._numbers), request.time, arguments["path"], arguments.get("take"))
        self._current = _Recording(order, arguments.get("until", math.inf), [reply] if reply else [])
        self._send_orders(resume=False)

    def stop(self, now: float, reply: Reply | None = None) -> None:
        if not (current := self._current):
            outcome, self._unclaimed = self._unclaimed, None
            if not (outcome and reply):
                raise EdgeError("Nothing is being recorded.")
            reply(outcome)
            return
        if current.waiting:
            raise EdgeError(f"The recording is still {'being saved' if current.is_stopping else 'starting'}.")
        current.waiting += [reply] if reply else []
        if not current.is_stopping:
            current.stopped = now
            self._send(StopRecording())

    def keep(self, mark: Control) -> bool:
        """Whether a recording takes this marker."""
        if not (self._current and self.is_recording):
            return False
        self._current.markers.append(marker := Marker(next(self._numbers), mark))
        self._send(marker)
        return True

    def add_resting_face(self, face: RestingFace) -> None:
        if self.is_recording:
            self._send(face, RECORDER)

    def tick(self, life: int | None, now: float) -> None:
        """`life` counts the recorder's restarts, and is None while it cannot be reached."""
        current, is_new = self._current, life is not None and life != self._life
        self._life = life
        self._strays.tick()
        if current and is_new:
            if resume := bool(current.paths or not current.waiting or current.is_stopping):
                current.losses[-1] = "the recorder was restarted, which left a gap"
            self._send_orders(resume)
        if current and current.is_open and not current.is_stopping and now > current.until:
            self.stop(now)

    def hear(self, state: RecorderState, life: int, now: float) -> None:
        self._state, current = state, self._current
        if not current or state.number != current.order.number:
            return
        new_paths = [path for path in state.paths if path not in current.paths]
        current.paths += new_paths
        while current.markers and current.markers[0].number <= state.markers:
            current.markers.popleft()
        if state.loss:
            current.losses[life] = state.loss
        if not state.is_open:
            self._close(current, state.error, now)
        elif new_paths:
            was_open, current.is_open = current.is_open, True
            if was_open:
                self._say(f"The recording goes on in {current.paths[-1]}.")
            self._changed()
            if not was_open and not current.is_stopping and current.waiting:
                current.waiting.pop()({"paths": current.paths})

    def finish(self, now: float) -> None:
        """At the end of the run, when the disk may be waited for. Only a dead recorder leaves one open."""
        if self._current:
            self._close(self._current, "The recorder stopped before it had finished the file.", now)
        self._strays.finish()

    def health(self) -> dict[str, Any]:
        current, state = self._current if self._current and self._current.is_open else None, self._state
        disk = None
        if state.free_bytes is not None:
            low = state.free_bytes < _LOW_BYTES or (state.seconds_left or _LOW_SECONDS) < _LOW_SECONDS
            disk = {"free": state.free_bytes, "seconds_left": state.seconds_left, "low": low}
        return {
            "recording": current.paths[-1] if current else None,
            "recording_since": current.order.time if current else None,
            "last_recording": self.last,
            "disk": disk,
        }

    @property
    def problem(self) -> str | None:
        """What is wrong with the open recording, or else with the last one."""
        if current := self._current:  # Without the counts, which would make it a new problem each time.
            return f"Frames are missing from the recording {current.order.path}." if current.losses else None
        return self.last["error"] if self.last else None

    def _send(self, message: object, key: str = "") -> None:
        if self._life is not None:
            self._outbox.send(message, key)

    def _send_orders(self, resume: bool) -> None:
        current = self._current
        assert current
        self._send(replace(current.order, resume=resume))
        for face in self._resting.in_force:
            self._send(face, RECORDER)
        for marker in current.markers:
            self._send(marker)
        if current.is_stopping:
            self._send(StopRecording())

    def _close(self, recording: _Recording, cause: str | None, now: float) -> None:
        self._current, order = None, recording.order
        self._strays.add(Path(order.path), [marker.mark for marker in recording.markers])
        if cause and not recording.paths and recording.waiting and not recording.markers:
            recording.waiting.pop()({"error": f"Cannot record: {cause}"})
            return
        ended_early = cause and f"The recording {order.path} ended early. {cause}"
        error = " ".join(filter(None, (recording.loss, ended_early))) or None
        self.failures += [error] if error else []
        ended = now if recording.stopped is None else recording.stopped
        self.last = {"paths": recording.paths, "seconds": ended - order.time, "error": error}
        outcome: dict[str, Any] = {"error": error} if cause else {"paths": recording.paths}
        self._unclaimed = None if recording.waiting else outcome
        self._changed()
        for reply in recording.waiting:
            reply(outcome)
