"""Cameras that are a stream of bare JPEGs: rpicam-vid, any other command, or a named pipe."""

import fcntl
import os
import re
import select
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from edge.capture.cameras.camera import Shot, refuse_oversize
from edge.capture.device import DeviceLost, why_closed
from edge.capture.rig import CameraSettings
from edge.support.jpeg import END_OF_IMAGE, MARKER, START_OF_IMAGE, START_OF_SCAN

_PIPE_BYTES = 2**20
_POLL = 0.1
_MAX_STRAY_BYTES = 32  # Logitech cameras leave a few between the segments of a header
_START = START_OF_IMAGE + b"\xff"
_START_OR_END = re.compile(rb"\xff[\xd8\xd9]")


class Splitter:
    """Cuts a byte stream into JPEGs, passing over noise and frames that were cut short."""

    def __init__(self) -> None:
        self.pending = bytearray()
        self._began = 0.0
        self._checked = 0  # 0 until `pending` opens with a JPEG's start
        self._in_scan = False
        self._header = b""  # of the last frame, which a camera repeats

    def feed(self, chunk: bytes, now: float) -> list[Shot]:
        """The frames that `chunk` completes, each with the time at which it began to arrive."""
        if not self.pending and self._is_one_frame(chunk):  # the usual case, which needs no copy
            return [(chunk, now)]
        self.pending += chunk
        shots = []
        while self._find_start(now) and self._pass_header():
            if not self._in_scan:
                self._drop(2)
            elif not (marker := _START_OR_END.search(self.pending, self._checked)):
                self._checked = max(self._checked, len(self.pending) - 1)
                break
            elif marker[0] == START_OF_IMAGE:
                self._drop(marker.start())
            else:
                shots.append((bytes(memoryview(self.pending)[: marker.end()]), self._began))
                self._drop(marker.end())
        return shots

    def _is_one_frame(self, chunk: bytes) -> bool:
        if not (self._header and chunk.startswith(self._header) and chunk.endswith(END_OF_IMAGE)):
            return False
        return not _START_OR_END.search(chunk, len(self._header), len(chunk) - 1)

    def _find_start(self, now: float) -> bool:
        if not self._checked:
            start = self.pending.find(_START)
            if start < 0:
                del self.pending[: 1 - len(_START)]
                return False
            del self.pending[:start]
            self._began, self._checked = now, 2
        return True

    def _pass_header(self) -> bool:
        """Step to the scan, past any thumbnail's markers, or to damage. False if more bytes are needed."""
        if not self._in_scan and self._header and self.pending.startswith(self._header):
            self._checked, self._in_scan = len(self._header), True
        while not self._in_scan:
            reach = self._checked + _MAX_STRAY_BYTES + 2
            if not (marker := MARKER.search(self.pending, self._checked, reach)):
                return len(self.pending) >= reach
            if marker[0] in (START_OF_IMAGE, END_OF_IMAGE):
                break
            self._checked = marker.start()
            if len(self.pending) < self._checked + 4:
                return False
            _, kind, high, low = self.pending[self._checked : self._checked + 4]
            if bytes((high, low)) == START_OF_IMAGE:
                break
            end = self._checked + 2 + (high << 8 | low)
            if len(self.pending) < end + 2:
                return False
            # A thumbnail ends inside its segment. The next frame, begun early, does not.
            inner = self.pending.rfind(_START, self._checked, end + 2)
            if inner >= 0 and self.pending.find(END_OF_IMAGE, inner, end) < 0:
                break
            self._checked = end
            if kind == START_OF_SCAN:
                self._in_scan, self._header = True, bytes(self.pending[:end])
        return True

    def _drop(self, count: int) -> None:
        del self.pending[:count]
        self._checked, self._in_scan = 0, False


def rpicam_command(settings: CameraSettings) -> tuple[str, ...]:
    width, height = settings.size
    return tuple(
        f"rpicam-vid -t 0 -n --camera {settings.device} --codec mjpeg --quality 85 "
        f"--width {width} --height {height} --framerate {settings.fps:g} --flush -o -".split()
    )


class JpegStream:
    """The stream has no timestamps, so a frame is stamped when its first byte arrives."""

    def __init__(self, settings: CameraSettings) -> None:
        command = rpicam_command(settings) if settings.driver == "rpicam" else settings.command
        self._label = command[0] if command else settings.label
        self._splitter = Splitter()
        self._opened = ExitStack()
        self._path = None if command else Path(str(settings.device))
        self._log: list[int] = []
        self._last_words = b""
        self._frames = self._open_pipe(self._path) if self._path else self._start(command)
        if sys.platform == "linux":
            with suppress(OSError):  # A frame then comes in one read, not four.
                fcntl.fcntl(self._frames, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def _open_pipe(self, path: Path) -> int:
        if path.exists() and not path.is_fifo():
            raise DeviceLost(f"{path} is not a named pipe. To play a file, use `edge run FILE`.")
        try:
            pipe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            raise DeviceLost(why_closed(str(path), "video")) from None
        self._opened.callback(os.close, pipe)
        return pipe

    def _start(self, command: tuple[str, ...]) -> int:
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
        except OSError as error:
            fix = " Run `sudo apt install rpicam-apps`." if command[0] == "rpicam-vid" else ""
            raise DeviceLost(f"Cannot start {command[0]}: {error.strerror}.{fix}") from None
        assert process.stdout and process.stderr
        self._opened.enter_context(process)
        self._opened.callback(process.kill)
        self._log = [process.stderr.fileno()]
        return process.stdout.fileno()

    def grab(self) -> list[Shot]:
        ready, _, _ = select.select([*self._log, self._frames], [], [], _POLL)
        if self._log and self._log[0] in ready:
            words = os.read(self._log[0], 2**16)
            self._last_words = (self._last_words + words)[-300:]
            self._log = self._log if words else []
        if self._frames not in ready:
            if self._path and not self._still_there(self._path):
                raise DeviceLost(f"{self._label} was unplugged.")
            return []
        now = time.monotonic()
        if not (chunk := os.read(self._frames, _PIPE_BYTES)):
            said = self._last_words.decode(errors="replace").strip().splitlines()
            raise DeviceLost(f"{self._label} stopped sending{': ' + said[-1] if said else '.'}")
        shots = self._splitter.feed(chunk, now)
        refuse_oversize(len(self._splitter.pending), self._label)
        return shots

    def _still_there(self, path: Path) -> bool:
        try:
            return os.path.samestat(path.stat(), os.fstat(self._frames))
        except OSError:
            return False

    def close(self) -> None:
        self._opened.close()
