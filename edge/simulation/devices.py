"""Devices in software: a camera that is a named pipe, and an IMU that is a pseudo-terminal."""

import os
import select
import threading
import time
import tty
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

_TOO_LATE = 0.1  # seconds: a device does not catch up on what it missed
_READER_STALLED = 0.2


@dataclass
class Loop:
    """What a device sends, at which times, over and over. At the times `rests`, the head is at rest."""

    items: list[tuple[float, bytes]] = field(default_factory=list)
    seconds: float = 0.0
    rests: list[float] = field(default_factory=list)

    def extend(self, items: Sequence[tuple[float, bytes]], seconds: float) -> None:
        self.rests.append(self.seconds)
        self.items += [(self.seconds + time, content) for time, content in items]
        self.seconds += seconds


class Device(ABC):
    """Plays a loop in real time. `sent` counts the items that a reader was there to take."""

    def __init__(self, path: Path, loop: Loop) -> None:
        self.path, self.loop, self.sent = path, loop, 0
        self._state = "unplugged"
        self._lock = threading.Lock()
        self.replug()

    def unplug(self) -> None:
        """Vanish from the file system, and hang up on the reader."""
        self._become("unplugged")

    def freeze(self) -> None:
        """Send one frame or line again and again."""
        self._become("frozen")

    def silence(self) -> None:
        """Stay connected, and send nothing."""
        self._become("silent")

    def replug(self) -> None:
        """End any fault. What was unplugged comes back as a new device under the same path."""
        self._become("working")

    def _become(self, state: str) -> None:
        with self._lock:
            if self._state == "unplugged" and state != "unplugged":
                self._connect()
            elif self._state != "unplugged" and state == "unplugged":
                self.path.unlink(missing_ok=True)
                self._disconnect()
            self._state = state

    def play(self, start: float, stop: threading.Event) -> None:
        """Run until `stop`. The loop began at `start` on the monotonic clock."""
        held = self.loop.items[0][1]
        for lap in count():
            for at, content in self.loop.items:
                wait = start + lap * self.loop.seconds + at - time.monotonic()
                if stop.wait(max(wait, 0)):
                    return
                with self._lock:
                    held = held if self._state == "frozen" else content
                    if wait > -_TOO_LATE and self._state in ("working", "frozen"):
                        self.sent += self._send(held, at)

    @abstractmethod
    def _connect(self) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    @abstractmethod
    def _send(self, content: bytes, at: float) -> bool: ...


class PipeCamera(Device):
    """Bare JPEGs back to back, as `rpicam-vid` writes them."""

    _pipe: int | None = None

    def _connect(self) -> None:
        os.mkfifo(self.path, 0o600)

    def _disconnect(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)
        self._pipe = None

    def _send(self, content: bytes, at: float) -> bool:
        left = memoryview(content)
        try:
            if self._pipe is None:
                self._pipe = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
            while left and select.select([], [self._pipe], [], _READER_STALLED)[1]:
                left = left[os.write(self._pipe, left) :]
        except OSError:  # nobody is reading
            self._disconnect()
        return not left


class TerminalImu(Device):
    """The driver takes its first sample for the resting pose, so this board finishes booting at rest."""

    _booted = False

    def _connect(self) -> None:
        self._board, port = os.openpty()
        tty.setraw(port)
        self.path.symlink_to(os.ttyname(port))
        os.close(port)
        os.set_blocking(self._board, False)
        self._hang_up = select.poll()
        self._hang_up.register(self._board, select.POLLHUP)

    def _disconnect(self) -> None:
        os.close(self._board)

    def _send(self, content: bytes, at: float) -> bool:
        if any(events & select.POLLHUP for _, events in self._hang_up.poll(0)):
            return False  # nobody has the port open
        self._booted |= any(0 <= at - rest < _TOO_LATE for rest in self.loop.rests)
        with suppress(OSError):
            return self._booted and os.write(self._board, content) == len(content)
        return False
