"""The recorder process. It only queues: the disk is left to a thread, so a stall loses nothing.

While nothing is being recorded, no picture is sent to it.
"""

import math
import time
from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any

from edge.live.node import Node
from edge.live.recording_files import Event, RecordingFiles
from edge.live.spool import Spool, size_of
from edge.messages import Control, Frame, ImuSample
from edge.transport.states import RecorderState
from edge.transport.topics import (
    Health,
    Marker,
    Postponed,
    RestingFace,
    Result,
    StartRecording,
    StopRecording,
)

_RECORDED = (Frame, ImuSample, Control, Result, Health, Postponed)
_FROM_SUPERVISOR = (StartRecording, StopRecording, Marker, RestingFace)
_SYNC = 0.5
_GATHERED_BYTES = 2**22
_PROMPTLY = 0.01  # while someone waits for a file to be opened or closed
_STALL = 2.0  # The operator is told when the disk is this many seconds behind.
_FINISHING = 2.0  # Seconds that it may take to finish its file if the supervisor is killed.
_SMALL_MESSAGE = 500  # bytes


class _Recorder:
    def __init__(self, node: Node) -> None:
        self._node, self._files = node, RecordingFiles(node.plan, node.origin, node.model)
        self.spool = Spool[RecorderState]("disk")
        self.is_awaited = False
        self._state = RecorderState()
        self._wanted: int | None = None  # the number of the recording that should be open
        self._held: deque[tuple[float, Event]] = deque()
        self._frames = self._lost_frames = self._lost_others = self._lost_on_links = 0
        self._gathered: list[Any] = []
        self._gathered_bytes, self._synced = 0, -math.inf

    def step(self, batch: list[Any]) -> None:
        node, now = self._node, time.monotonic()
        self._collect()
        work: list[Any] = []
        for message in batch:
            if isinstance(message, StopRecording):
                work += self._release(math.inf)
            self._frames += isinstance(message, Frame)
            if self._takes_now(message):
                work.append(message)
        work += self._release(now - node.flow.event_hold)
        if work and node.flow.must_drop(self.spool):
            work = self._drop(work)
        self._gathered += work
        self._gathered_bytes += sum(map(_size, work))
        if sync := now - self._synced >= _SYNC:
            self._synced = now
        # Nothing reaches the disk between two syncs anyway, so its thread may as well sleep.
        is_due = sync or self.is_awaited or self._gathered_bytes > _GATHERED_BYTES
        if (is_due and self._gathered) or (sync and self.spool.is_idle):
            self.spool.submit(partial(self._files.store, self._gathered, sync), self._gathered_bytes)
            self._gathered, self._gathered_bytes = [], 0
        node.flow.acknowledge(node.send, node.process.name, self._frames, self.spool)

    def finish(self) -> None:
        self.step(self._node.receive(0))
        self.spool.submit(partial(self._files.finish, self._gathered + self._release(math.inf)))
        while not self.spool.is_idle:
            self._node.receive(_PROMPTLY)
            self._collect()

    def _takes_now(self, message: Any) -> bool:
        match message:
            case StartRecording():
                self._wanted, self.is_awaited = message.number, True
                self._lost_frames = self._lost_others = 0
                self._lost_on_links = self._node.lost
                self._node.listen(*_RECORDED)
            case StopRecording():
                self._wanted, self.is_awaited = None, True
            case Control(command="mark"):  # It comes again as a Marker, whose storing is confirmed.
                return False
            case ImuSample() | Control():
                if self._wanted is not None:
                    self._held.append((time.monotonic(), Event(message)))
                return False
            case Postponed():
                for _, event in self._held:
                    if event.message.time == message.time:
                        event.counts_from = message.until
                return False
            case Frame():
                self._node.count(message.stamp.time)
        return True

    def _release(self, before: float) -> list[Event]:
        events = []
        while self._held and self._held[0][0] <= before:
            events.append(self._held.popleft()[1])
        return events

    def _drop(self, work: list[Any]) -> list[Any]:
        kept = [message for message in work if isinstance(message, _FROM_SUPERVISOR)]
        if self._wanted is not None:
            frames = sum(isinstance(message, Frame) for message in work)
            self._lost_frames += frames
            self._lost_others += len(work) - len(kept) - frames
            self._node.drops += len(work) - len(kept)
        return kept

    def _collect(self) -> None:
        """Take in what the disk's thread has done, and tell the supervisor at once of a change."""
        node, before = self._node, self._state
        state = self._state = [before, *self.spool.collect()][-1]
        node.saved = replace(state, loss=self._loss())
        stalled = self.spool.delay > _STALL and state.is_open
        node.problem = "The disk is not keeping up, so the recording waits in memory." if stalled else None
        if (state.number, state.is_open, state.paths) != (before.number, before.is_open, before.paths):
            self.is_awaited = False
            if not state.is_open and self._wanted in (None, state.number):
                self._wanted = None
                if node.flow.real_time:  # With --fast, the source still waits for us to take each frame.
                    node.mute(*_RECORDED)
            node.beat()
        elif self.spool.is_idle:
            self.is_awaited = False

    def _loss(self) -> str | None:
        losses = []
        if self._lost_frames or self._lost_others:
            counts = f"{self._lost_frames} frames and {self._lost_others} other messages"
            losses.append(f"{counts} were lost while the disk stalled")
        if self._state.number and (late := self._node.lost - self._lost_on_links):
            losses.append(f"{late} frames or other messages were lost while the recorder was held up")
        return ", and ".join(losses) or None


def _size(message: object) -> int:
    match message:
        case Frame(jpeg=jpeg, pixels=pixels):
            return len(jpeg or b"") if pixels is None else pixels.nbytes
        case Result(rows=rows):
            return size_of(rows)
    return _SMALL_MESSAGE


def main(node: Node) -> None:
    node.saved, node.grace = RecorderState(), _FINISHING  # The supervisor says again what to record.
    node.listen(StartRecording, StopRecording, Marker)
    node.listen(RestingFace, key=node.process.name)
    if node.plan.options.record and not node.restarts:
        node.listen(*_RECORDED)
    node.start()
    recorder = _Recorder(node)
    # The order to record comes with the start, and goes before any frame that overtook it.
    recorder.step(sorted(node.receive(0), key=lambda message: not isinstance(message, _FROM_SUPERVISOR)))
    while not node.ended:
        batch = node.receive(_PROMPTLY) if recorder.is_awaited else node.receive()
        # Orders come last, so that a recording that ends still gets what was sent before.
        recorder.step(sorted(batch, key=lambda message: isinstance(message, _FROM_SUPERVISOR)))
        if batch and not recorder.is_awaited:
            time.sleep(node.flow.gather)
    recorder.finish()
