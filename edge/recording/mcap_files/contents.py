"""Finds the records of an MCAP file without its index, which a recording that was cut does not have."""

import io
import mmap
import os
import re
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Metadata, Statistics

from edge.recording.mcap_files.container import MAGIC, NEXT_PART

MAX_RECORD_BYTES = 2**28

_HEAD = struct.Struct("<BQ")
_OPCODES = frozenset(Opcode)
_CHUNK_HEAD = 40  # the bytes before the messages of an uncompressed chunk
_CHUNK_TIMES = struct.Struct("<QQ")
_INDEX_HEAD = struct.Struct("<HI")  # channel, size of the entries
# The start of an uncompressed chunk, which states its size twice.
_CHUNK_START = re.compile(rb"\x06.{4}\0{4}.{16}(?!\0{4})(.{4}\0{4}).{4}\0{4}\1", re.DOTALL)


@dataclass(frozen=True, slots=True, order=True)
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


class ChunkPlace(NamedTuple):
    """`start` and `end` are the log times of its earliest and latest message."""

    start: int
    end: int
    record: Record


@dataclass
class Contents:
    """`chunks` are in the file's order.

    `indexes` has three numbers for each channel and chunk: the offset of the chunk's messages, and the
    offset and length of the channel's index entries.
    """

    chunks: list[ChunkPlace] = field(default_factory=list)
    indexes: dict[int, array[int]] = field(default_factory=lambda: defaultdict(lambda: array("q")))
    topics: dict[int, str] = field(default_factory=dict)
    statistics: Statistics | None = None
    next_part: int | None = None
    finished: bool = False
    damaged: bool = False


def records(file: BinaryIO) -> Iterator[Record | None]:
    """Every whole record, with the file placed at its body.

    None stands for a damaged stretch, after which the next chunk is searched for.
    """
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
        elif record.opcode == Opcode.MESSAGE_INDEX and record.length >= _INDEX_HEAD.size and contents.chunks:
            channel_id, _ = _INDEX_HEAD.unpack(file.read(_INDEX_HEAD.size))
            messages = contents.chunks[-1].record.offset + _CHUNK_HEAD
            entries = (record.offset + _INDEX_HEAD.size, record.length - _INDEX_HEAD.size)
            contents.indexes[channel_id].extend((messages, *entries))
        elif record.opcode == Opcode.CHUNK and record.length >= _CHUNK_HEAD:
            start, end = _CHUNK_TIMES.unpack(file.read(_CHUNK_TIMES.size))
            contents.chunks.append(ChunkPlace(start, end, record))
        elif record.opcode == Opcode.METADATA and (stored := record.read(file, Metadata)):
            if stored.name == NEXT_PART and (number := stored.metadata.get("number", "")).isdecimal():
                contents.next_part = int(number)
        elif record.opcode == Opcode.CHANNEL and (channel := record.read(file, Channel)):
            if contents.damaged or channel.id not in contents.topics:  # Damage may have hit its first copy.
                contents.topics[channel.id] = channel.topic
        elif record.opcode == Opcode.STATISTICS:
            contents.statistics = record.read(file, Statistics)
        reached_footer = record is not None and record.opcode == Opcode.FOOTER
    file.seek(-len(MAGIC), os.SEEK_END)
    contents.finished = file.read() == MAGIC
    contents.damaged |= contents.finished and not reached_footer
    if contents.statistics and contents.statistics.chunk_count != len(contents.chunks):
        contents.damaged = True
    return contents
