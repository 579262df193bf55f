"""IMUs that are a pseudo-terminal."""

import os
import select
import time
import tty
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from edge.simulation.devices.device import TOO_LATE, Device, Loop

FACTORY_MENU = b"\r\n\r\n\r9DOF IMU Firmware v23 \r\n\r[4]Raw Output\r\n\r[Ctrl+z]Toggle Autorun\r\n\r"
_CTRL_Z = b"\x1a"
_LIES_STILL = 2.0  # seconds
# A driver empties the port just after opening it, so what came sooner than this would be lost.
_BOOTS_IN = 0.5  # seconds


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
        if not self._is_open():
            return False
        self._booted |= self._is_at_rest(at)
        return self._booted and self._write(content)

    def _is_open(self) -> bool:
        return not any(events & select.POLLHUP for _, events in self._hang_up.poll(0))

    def _is_at_rest(self, at: float) -> bool:
        return any(0 <= at - rest < TOO_LATE for rest in self.loop.rests)

    def _write(self, content: bytes) -> bool:
        with suppress(OSError):
            return os.write(self._board, content) == len(content)
        return False


class RestartingImu(TerminalImu):
    """A board that restarts whenever its port is opened, and sends its `still` lines before the head moves.

    With a `menu`, it acts as the factory firmware: it prints that at every start, and Ctrl-Z switches
    `autorun`, which it stores. `eeprom_writes` counts how often.
    """

    def __init__(self, path: Path, loop: Loop, still: list[bytes], menu: bytes = b"") -> None:
        self.autorun, self.eeprom_writes = not menu, 0
        self._still, self._menu = cycle(still), menu
        self._started: float | None = None
        self._greeted = False
        super().__init__(path, loop)

    def _send(self, content: bytes, at: float) -> bool:
        if not self._is_open():
            self._started = None
            return False
        if self._started is None:
            self._started, self._booted, self._greeted = time.monotonic(), False, False
        if not self._greeted:
            self._greeted = time.monotonic() - self._started > _BOOTS_IN
            return self._greeted and self._write(self._menu)
        if self._menu:
            self._answer()
        self._booted |= time.monotonic() - self._started > _LIES_STILL and self._is_at_rest(at)
        return self.autorun and self._write(content if self._booted else next(self._still))

    def _answer(self) -> None:
        with suppress(OSError):  # nothing was typed
            for _ in range(os.read(self._board, 64).count(_CTRL_Z)):
                self.autorun, self.eeprom_writes = not self.autorun, self.eeprom_writes + 1
                self._started = time.monotonic()
                if not self.autorun:
                    self._write(self._menu)
