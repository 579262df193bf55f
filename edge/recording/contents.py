"""Finds the records of an MCAP file without its index, which a recording that was cut does not have."""

import io
import mmap
import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Statistics

from edge.recording.container import MAGIC

MAX_RECORD_BYTES = 2**28

_HEAD = struct.Struct("<BQ")
_OPCODES = frozenset(Opcode)
_SHORTEST_CHUNK = 40
# The start of an uncompressed chunk, which states its size twice.
_CHUNK_START = re.compile(rb"\x06.{4}\0{4}.{16}(?!\0{4})(.{4}\0{4}).{4}\0{4}\1", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Record:
    """Where a record's body lies in the file."""

    opcode: int
    offset: int
    length: int

    def read(self, file: BinaryIO, kind: Any) -> Any:
        """The body as one of mcap's record classes, or None if it makes no sense."""
        file.seek(self.offset)
        body = io.BytesIO(file.read(self.length))
        try:
            return kind.read(ReadDataStream(body))
        except Exception:  # mcap passes on whatever struct or a codec raises
            return None


@dataclass
class Contents:
    """`chunks` are in order of their earliest message, each with that time in nanoseconds."""

    chunks: list[tuple[int, Record]] = field(default_factory=list)
    topics: dict[int, str] = field(default_factory=dict)
    last_chunk: Record | None = None
    statistics: Statistics | None = None
    finished: bool = False
    damaged: bool = False


def records(file: BinaryIO) -> Iterator[Record | None]:
    """Every whole record. None stands for a damaged stretch, after which the next chunk is searched for."""
    size = os.fstat(file.fileno()).st_size
    position = trusted = len(MAGIC)
    while position < size:
        file.seek(position)
        opcode, length = _HEAD.unpack(file.read(_HEAD.size).ljust(_HEAD.size, b"\xff"))
        body = position + _HEAD.size
        if opcode in _OPCODES and length <= min(size - body, MAX_RECORD_BYTES):
            yield Record(opcode, body, length)
            if opcode == Opcode.FOOTER and body + length + len(MAGIC) >= size:
                return
            position, trusted = body + length, body
            continue
        with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as whole:
            starts = (match.start() for match in _CHUNK_START.finditer(whole, trusted))
            position = next((start for start in starts if start != position), size)
            del starts  # it would keep the map from closing
        if position < size:
            trusted = position + 1
            yield None


def list_contents(file: BinaryIO) -> Contents:
    contents, reached_footer = Contents(), False
    for record in records(file):
        if record is None:
            contents.damaged = True
        elif record.opcode == Opcode.CHUNK and record.length >= _SHORTEST_CHUNK:
            file.seek(record.offset)
            contents.chunks.append((int.from_bytes(file.read(8), "little"), record))
            contents.last_chunk = record
        elif record.opcode == Opcode.CHANNEL and (channel := record.read(file, Channel)):
            contents.topics.setdefault(channel.id, channel.topic)
        elif record.opcode == Opcode.STATISTICS:
            contents.statistics = record.read(file, Statistics)
        reached_footer = record is not None and record.opcode == Opcode.FOOTER
    file.seek(-len(MAGIC), os.SEEK_END)
    contents.finished = file.read() == MAGIC
    contents.damaged |= contents.finished and not reached_footer
    contents.chunks.sort(key=lambda chunk: chunk[0])
    if contents.statistics and contents.statistics.chunk_count != len(contents.chunks):
        contents.damaged = True
    return contents
