"""Starts one process, tells stuck from busy, and replaces it when it fails."""

import os
import pickle
import time
from contextlib import suppress

import psutil

from edge.live.plan import Launch, Plan, Process
from edge.live.supervisor.starter import Starter, has_died, kill
from edge.transport.states import Ready, State
from edge.transport.topics import Status

_BACKOFF = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0)
_RECOVERED = 2.0  # After running for so many seconds, a process starts again at the shortest backoff.
_IDLE = 0.4  # An overdue process that is not computing either for this long is stuck.
_BUSY = 60.0  # One that is computing, or waiting for the disk, gets this long.
_ABSENT = 1.0  # If we ourselves were held up this long, its heartbeats may still be waiting for us.
_SET_UP = 900.0  # A first start downloads the networks and compiles.


class Child:
    """`fault` says why it last failed, until its replacement runs. Once `ended`, it sends no more."""

    def __init__(self, plan: Plan, process: Process, starter: Starter) -> None:
        self.process = process
        self.ready: Ready | None = None
        self.saved: State | None = None
        self.restarts = self._failures = self._earlier_drops = 0
        self.fault: str | None = None
        self.ended = False
        self._plan, self._starter = plan, starter
        self._spawn()

    def _spawn(self) -> None:
        name = self.process.name
        self._program = self._starter.start(self.process)
        self.status: Status | None = None
        self.code: int | None = None
        self._heard = self._active = self._looked = time.monotonic()
        self._began: float | None = None
        self.admitted = self._stuck = False
        assert self._program.stdin
        launch = pickle.dumps(Launch(self._plan, name, self.restarts, self.saved))
        with suppress(BrokenPipeError):  # Its death is reported like any other.
            self._program.stdin.write(launch.hex().encode() + b"\n")

    @property
    def state(self) -> str:
        if self.code is not None:
            return "ended" if self.ended else "restarting"
        if self.status is None or self.waiting:
            return "restarting" if self.restarts else "starting"
        return self.status.state

    @property
    def waiting(self) -> bool:
        return self.code is None and self.status is not None and self.status.state == "waiting"

    @property
    def joined(self) -> bool:
        """Whether it is alive and has opened its links."""
        return self.code is None and self.status is not None

    @property
    def problem(self) -> str | None:
        return self.fault or (self.status.problem if self.status else None)

    @property
    def drops(self) -> int:
        return self._earlier_drops + (self.status.drops if self.status else 0)

    @property
    def life(self) -> int | None:
        """Its restarts, while what is sent to it can arrive."""
        return self.restarts if self.admitted and self.code is None else None

    def hear(self, status: Status) -> None:
        if status.pid != self._program.pid and self.restarts and os.name == "posix":
            return  # From the process that this one replaced.
        self.status, self._heard = status, time.monotonic()
        self.ready, self.saved = status.ready or self.ready, status.saved
        if self._began is None and status.state != "waiting" and self.code is None:
            self._began, self.fault = self._heard, None

    def has_just_failed(self) -> bool:
        """Look at the process. A stuck one is killed, and has failed once it is gone."""
        if self.code is not None:
            return False
        self.code, now = self._program.poll(), time.monotonic()
        if self.code is None:
            if self._is_stuck(now):
                self._stuck = True
                kill(self._program)
            return False
        last_words = self._reap()
        if self.code == 0 or self.ended:
            return False
        cause = "stopped making progress" if self._stuck else f"died (exit code {self.code})"
        self.fault = last_words or f"The {self.process.name} process {cause}."
        if self._began is not None and now - self._began > _RECOVERED:
            self._failures = 0
        self._retry = now + _BACKOFF[min(self._failures, len(_BACKOFF) - 1)]
        self._failures += 1
        return True

    def restart_if_due(self) -> None:
        if self.code and not self.ended and time.monotonic() >= self._retry:
            self.restarts, self._earlier_drops = self.restarts + 1, self.drops
            self._spawn()

    def _is_stuck(self, now: float) -> bool:
        if now - self._looked > _ABSENT:
            self._heard = self._active = now
        self._looked = now
        silence, status = now - self._heard, self.status
        overdue = status is not None and silence > status.patience
        if overdue or status is None:
            doing = _doing(self._program.pid)
            if doing == psutil.STATUS_STOPPED or (overdue and doing == psutil.STATUS_SLEEPING):
                return now - self._active > _IDLE
        self._active = now
        return silence > (_BUSY if status else _SET_UP)

    def dismiss(self) -> None:
        """End it now, whatever it is doing."""
        self.ended = True
        if self.code is None:
            kill(self._program)
            if has_died(self._program):
                self._reap()
            self.code = -1

    def _reap(self) -> str:
        kill(self._program)  # A camera's command may still hold the device.
        assert self._program.stdin and self._program.stdout
        with self._program.stdin, self._program.stdout:
            # A process that was withdrawn before it was forked has said nothing, and its pipe stays open.
            return self._program.stdout.read().decode(errors="replace") if self._program.pid else ""


def _doing(pid: int) -> str | None:
    """None for a forked process that does not exist yet, or has just ended."""
    with suppress(psutil.NoSuchProcess):
        return str(psutil.Process(pid).status()) if pid else None
    return None
