"""What the simulated devices share: they play a loop in real time, and can be made to fail."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

TOO_LATE = 0.1  # seconds: a device does not catch up on what it missed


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
                    if wait > -TOO_LATE and self._state in ("working", "frozen"):
                        self.sent += self._send(held, at)

    @abstractmethod
    def _connect(self) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    @abstractmethod
    def _send(self, content: bytes, at: float) -> bool: ...
