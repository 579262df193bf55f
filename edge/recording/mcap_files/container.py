"""Lays records out as an indexed MCAP file, in uncompressed chunks.

mcap's own Writer copies each picture four times, and keeps megabytes of index objects for every hour.
Here a message's pieces go to the file as they are, and the index is kept as its bytes.
"""

import struct
import zlib
from collections import Counter, defaultdict
from typing import BinaryIO

from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode

from edge import __version__

MAGIC = b"\x89MCAP0\r\n"
NEXT_PART = "edge.next_part"  # the name of the metadata record that ends a part which is not the last

# Each begins with the opcode and the length of what follows those two.
MESSAGE = struct.Struct("<BQHIQQ")  # channel, sequence, log time, publish time
_CHUNK = struct.Struct("<BQQQQIIQ")  # start, end, size, checksum, no name of a compression, size
_MESSAGE_INDEX = struct.Struct("<BQHI")  # channel, size of the entries
_FOOTER = struct.Struct("<BQQQ")  # where the summary and its offsets start; a checksum follows
_INDEX_ENTRY = struct.Struct("<QQ")  # log time, place in the chunk
PREFIX = 9
_SMALL_RECORDS = 8192  # at most, in the last chunk's index, the statistics and the footer


def _packed(*items: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for item in items:
        item.write(builder)
    return bytes(builder.end())


class Chunk:
    """Messages that are written, checked and lost together. `start` and `end` are log times."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self.indexes: dict[int, bytearray] = defaultdict(bytearray)
        self.size = self.count = self.checksum = self.start = self.end = 0

    def add_message(self, channel: int, time: int, sequence: int, pieces: tuple[bytes, ...]) -> None:
        self.start, self.end = min(self.start, time) if self.indexes else time, max(self.end, time)
        self.indexes[channel] += _INDEX_ENTRY.pack(time, self.size)
        self.count += 1
        length = MESSAGE.size - PREFIX + sum(map(len, pieces))
        self.add(MESSAGE.pack(Opcode.MESSAGE, length, channel, sequence, time, time), *pieces)

    def add(self, *pieces: bytes) -> None:
        for piece in pieces:
            self.pieces.append(piece)
            self.size += len(piece)
            self.checksum = zlib.crc32(piece, self.checksum)


class Container:
    """Writes to an empty file. Messages are added to `chunk`, and reach the file with `end_chunk`."""

    def __init__(self, file: BinaryIO, name: str, metadata: dict[str, str]) -> None:
        self.chunk = Chunk()
        self._file = file
        self._summary: dict[Opcode, bytearray] = defaultdict(bytearray)
        self._channels = self._chunks = self._start = self._end = 0
        self._counts: Counter[int] = Counter()
        self._metadata = 0
        file.write(MAGIC + _packed(records.Header("", f"edge/{__version__}")))
        self.add_metadata(name, metadata)
        file.flush()

    @property
    def final_size(self) -> int:
        """No less than the file's size if it were finished now."""
        waiting = self.chunk.size + self.chunk.count * _INDEX_ENTRY.size
        return self._file.tell() + waiting + sum(map(len, self._summary.values())) + _SMALL_RECORDS

    def add_metadata(self, name: str, metadata: dict[str, str]) -> None:
        stored = _packed(records.Metadata(name, metadata))
        index = records.MetadataIndex(self._file.tell(), len(stored), name)
        self._file.write(stored)
        self._summary[Opcode.METADATA_INDEX] += _packed(index)
        self._metadata += 1

    def add_channel(self, topic: str, encoding: str, name: str, schema_encoding: str, schema: bytes) -> int:
        """Gives its id. It stands both before the chunk and in it, so damage in one place loses no topic."""
        number = self._channels = self._channels + 1
        for opcode, record in (
            (Opcode.SCHEMA, _packed(records.Schema(number, schema, schema_encoding, name))),
            (Opcode.CHANNEL, _packed(records.Channel(number, topic, encoding, {}, number))),
        ):
            self._file.write(record)
            self.chunk.add(record)
            self._summary[opcode] += record
        return number

    def end_chunk(self) -> None:
        if not self.chunk.indexes:
            return
        chunk, self.chunk, file = self.chunk, Chunk(), self._file
        offset, length = file.tell(), _CHUNK.size + chunk.size
        about = (chunk.start, chunk.end, chunk.size, chunk.checksum, 0, chunk.size)
        file.write(_CHUNK.pack(Opcode.CHUNK, length - PREFIX, *about))
        file.writelines(chunk.pieces)
        indexes, places = bytearray(), {}
        for channel, entries in chunk.indexes.items():
            places[channel] = offset + length + len(indexes)
            size = _MESSAGE_INDEX.size - PREFIX + len(entries)
            indexes += _MESSAGE_INDEX.pack(Opcode.MESSAGE_INDEX, size, channel, len(entries)) + entries
            self._counts[channel] += len(entries) // _INDEX_ENTRY.size
        file.write(indexes)
        file.flush()
        index = records.ChunkIndex(
            chunk_start_offset=offset,
            chunk_length=length,
            message_start_time=chunk.start,
            message_end_time=chunk.end,
            message_index_offsets=places,
            message_index_length=len(indexes),
            compression="",
            compressed_size=chunk.size,
            uncompressed_size=chunk.size,
        )
        self._summary[Opcode.CHUNK_INDEX] += _packed(index)
        self._start = min(self._start, chunk.start) if self._chunks else chunk.start
        self._end, self._chunks = max(self._end, chunk.end), self._chunks + 1

    def finish(self) -> None:
        """Write the summary, by which other programs find the messages."""
        self.end_chunk()
        self._file.write(_packed(records.DataEnd(0)))
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=self._channels,
            channel_message_counts=self._counts,
            chunk_count=self._chunks,
            message_count=self._counts.total(),
            message_start_time=self._start,
            message_end_time=self._end,
            metadata_count=self._metadata,
            schema_count=self._channels,
        )
        self._summary[Opcode.STATISTICS] += _packed(statistics)
        start, summary, offsets = self._file.tell(), bytearray(), []
        for opcode, group in self._summary.items():
            offsets.append(records.SummaryOffset(opcode, start + len(summary), len(group)))
            summary += group
        footer = _FOOTER.pack(Opcode.FOOTER, _FOOTER.size - PREFIX + 4, start, start + len(summary))
        summary += _packed(*offsets) + footer
        self._file.write(summary + zlib.crc32(summary).to_bytes(4, "little") + MAGIC)
        self._file.flush()
