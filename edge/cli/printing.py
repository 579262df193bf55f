"""Where `edge subscribe` puts what it hears."""

import json
import os
import select
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

from edge.errors import EdgeError
from edge.messages import Row
from edge.rows.columns import column_type
from edge.rows.writers import open_writer

_PATIENCE = 0.02  # A reader that keeps up has taken a line by then.


def write_table(rows: Iterator[Row], path: Path, force: bool) -> None:
    """The first row fixes the columns."""
    if (first := next(rows, None)) is None:
        return
    with open_writer(
        path, list(first), force, lambda name: str if name == "text" else column_type(name)
    ) as writer:
        for row in chain([first], rows):
            if row.keys() != first.keys():
                raise EdgeError(f"The rig came back with other columns, so {path} ends here.")
            writer.write([row])
            writer.flush()


def print_bodies(bodies: Iterator[Row], path: Path | None, fresh: bool) -> None:
    """JSON Lines. With `fresh`, a pipe does not hoard old lines for a slow reader."""
    lines = (json.dumps(body, separators=(",", ":"), default=repr) for body in bodies)
    if fresh and not path:
        pipe = _FreshPipe()
        for line in lines:
            pipe.write(line)
        return
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") if path else nullcontext(sys.stdout) as file:
        for line in lines:
            print(line, file=file, flush=True)


class _FreshPipe:
    """Writes lines to stdout. On Linux, a line that still lies unread in the pipe gives way to the next."""

    def __init__(self) -> None:
        self._out = sys.stdout.fileno()
        self._takes_back = sys.platform == "linux" and stat.S_ISFIFO(os.fstat(self._out).st_mode)
        self._last, self._unread_since = b"", 0.0

    def write(self, line: str) -> None:
        if self._takes_back:
            self._take_back()
        self._last = f"{line}\n".encode()
        self._put(self._last)

    def _take_back(self) -> None:
        try:  # Opened only for the moment, or we would never learn that the reader has left.
            pipe = os.open(f"/proc/self/fd/{self._out}", os.O_RDONLY | os.O_NONBLOCK)
        except PermissionError:  # another user's pipe, as under sudo
            return
        with open(pipe, "rb", buffering=0) as reader:
            while select.select([pipe], [], [], 0)[0] and time.monotonic() < self._unread_since + _PATIENCE:
                time.sleep(0.001)
            unread = reader.read(2**20)
        if unread != self._last:
            self._unread_since = time.monotonic()
            self._put(unread or b"")  # The rest of a line that the reader has begun, or not ours at all.

    def _put(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._out, data) :]
