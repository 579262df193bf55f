"""Where `edge subscribe` puts what it hears."""

import json
import os
import select
import stat
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from edge.client.subscription import frame_of
from edge.errors import EdgeError
from edge.messages import Row
from edge.rows.columns import column_type
from edge.rows.metadata import Metadata, describe_columns, provenance, write_metadata
from edge.rows.writers import open_writer
from edge.support.files import reserve

_PATIENCE = 0.02  # A reader that keeps up has taken a line by then.


def _describe(endpoint: str, topics: list[str], first: Row) -> Metadata:
    """The stream does not say which model and settings the rig uses, so they are missing here."""
    are_rows = all(topic.startswith("prediction") for topic in topics)
    columns = {"columns": describe_columns(list(first))} if are_rows else {}
    return provenance({endpoint: None}) | {"topics": topics} | columns


def write_table(rows: Iterator[Row], path: Path, force: bool, endpoint: str, topics: list[str]) -> None:
    """The first row fixes the columns."""
    if (first := next(rows, None)) is None:
        return
    with open_writer(
        path,
        list(first),
        force,
        lambda name: str if name == "text" else column_type(name),
        metadata=_describe(endpoint, topics, first),
    ) as writer:
        for row in chain([first], rows):
            if row.keys() != first.keys():
                raise EdgeError(f"The rig came back with other columns, so {path} ends here.")
            writer.write([row])
            writer.flush()


def write_lines(bodies: Iterator[Row], path: Path, force: bool, endpoint: str, topics: list[str]) -> None:
    """JSON Lines, whose keys may differ. Nothing is made or replaced before the first."""
    with reserve(path, force):
        if (first := next(bodies, None)) is None:
            return
        write_metadata(path, _describe(endpoint, topics, first))
        with path.open("w", encoding="utf-8") as file:
            for body in chain([first], bodies):
                print(_line(body), file=file, flush=True)


def print_lines(bodies: Iterator[Row], fresh: bool) -> None:
    """With `fresh`, a pipe does not hoard old frames for a slow reader. That takes Linux."""
    if fresh and sys.platform == "linux" and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
        pipe = _FreshPipe(sys.stdout.fileno())
        for body in bodies:
            pipe.write(body)
    else:
        for body in bodies:
            print(_line(body), flush=True)


def _line(body: Row) -> str:
    return json.dumps(body, separators=(",", ":"), default=repr)


class _FreshPipe:
    """A frame that still lies wholly unread in the pipe gives way to the same camera's next."""

    def __init__(self, out: int) -> None:
        self._out = out
        self._frames: dict[object, bytes] = {}  # by camera, in their order at the pipe's end
        self._frame: object = None
        self._written, self._last_read = b"", 0.0

    def write(self, body: Row) -> None:
        camera, line = body.get("camera"), f"{_line(body)}\n".encode()
        is_new, self._frame = frame_of(body) != self._frame, frame_of(body)
        unread = self._take_back()
        while self._frames and not unread.endswith(b"".join(self._frames.values())):
            del self._frames[next(iter(self._frames))]  # The reader has begun it, so it gets the rest.
        begun = unread.removesuffix(b"".join(self._frames.values()))
        if is_new:
            self._frames[camera] = line
        elif camera in self._frames:
            self._frames[camera] += line
        else:
            begun += line
        data = self._written = begun + b"".join(self._frames.values())
        while data:
            data = data[os.write(self._out, data) :]

    def _take_back(self) -> bytes:
        try:  # Opened only for the moment, or we would never learn that the reader has left.
            pipe = os.open(f"/proc/self/fd/{self._out}", os.O_RDONLY | os.O_NONBLOCK)
        except PermissionError:  # another user's pipe, as under sudo
            return b""
        with open(pipe, "rb", buffering=0) as reader:
            while select.select([pipe], [], [], 0)[0] and time.monotonic() < self._last_read + _PATIENCE:
                time.sleep(0.001)
            unread = reader.read(2**20) or b""
        if unread != self._written:
            self._last_read = time.monotonic()
        return unread
