"""Reads a recording in time order, whether it was finished, cut or damaged."""

import heapq
import logging
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Message, Metadata
from mcap.stream_reader import breakup_chunk

from edge.errors import EdgeError
from edge.messages import Control, Frame, ImuSample
from edge.recording import topics
from edge.recording.container import MAGIC
from edge.recording.contents import MAX_RECORD_BYTES, Contents, Record, list_contents, records
from edge.recording.header import METADATA_NAME, Header


class Entry(NamedTuple):
    """A stored message. Entries sort by time, then events before frames, then by place in the file."""

    time: float
    is_frame: bool
    place: tuple[int, int]
    nanoseconds: int
    topic: str
    message: Any


def marker_text(message: object) -> str | None:
    if isinstance(message, Control) and message.command == "mark":
        return str(message.arguments.get("text", ""))
    return None


class Recording:
    """`source` is its name in frames' stamps and in errors. No file stays open between readings."""

    def __init__(self, path: str | Path, source: str | None = None) -> None:
        self.path = Path(path)
        self.source = source or str(path)
        with self._open() as file:
            self.header = self._read_header(file)

    @cached_property
    def contents(self) -> Contents:
        with self._open() as file:
            return list_contents(file)

    @property
    def frames(self) -> int | None:
        """How many frames all cameras have. Only a finished recording says."""
        if self.contents.statistics is None:
            return None
        counts = self.contents.statistics.channel_message_counts
        cameras = (id_ for id_, topic in self.contents.topics.items() if topic.startswith(topics.CAMERA))
        return sum(counts.get(id_, 0) for id_ in cameras)

    def messages(self) -> Iterator[Frame | ImuSample | Control]:
        """What the pipeline took in. A cut is logged; damage raises EdgeError after all that is sound."""
        for entry in self.entries(topics.is_replayed):
            yield entry.message
        self.report_loss()

    def markers(self) -> list[tuple[float, str]]:
        """The time and text of each."""
        texts = ((entry.time, marker_text(entry.message)) for entry in self.entries(topics.CONTROL.__eq__))
        return [(time, text) for time, text in texts if text is not None]

    def json(self, topic: str) -> Iterator[Any]:
        """The bodies that `write_json` stored under `topic`, each with its `time`."""
        for entry in self.entries(topic.__eq__):
            yield entry.message
        self.report_damage()

    def entries(self, wanted: Callable[[str], bool] = lambda _: True) -> Iterator[Entry]:
        """The sound messages of the wanted topics. Only chunks that overlap in time are in memory."""
        chunks = self.contents.chunks
        waiting: list[Entry] = []
        with self._open() as file:
            for index, (_, record) in enumerate(chunks):
                for entry in self._unpack(file, record, wanted):
                    heapq.heappush(waiting, entry)
                horizon = chunks[index + 1][0] if index + 1 < len(chunks) else math.inf
                while waiting and waiting[0].nanoseconds < horizon:
                    yield heapq.heappop(waiting)

    def report_loss(self) -> None:
        """After a reading: raise EdgeError for damage, and log a cut, which is how a crash ends any file."""
        self.report_damage()
        if not self.contents.finished:
            logging.getLogger("edge").warning(
                "%s was cut short, and was read as far as it goes. `edge recording recover` mends it.",
                self.source,
            )

    def report_damage(self) -> None:
        """Raise EdgeError if a reading had to skip anything."""
        if self.contents.damaged:
            raise EdgeError(
                f"{self.source} is damaged, and part of it was skipped. "
                "`edge recording recover` saves the rest, and `edge recording info` shows the gaps."
            )

    def _open(self) -> BinaryIO:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise EdgeError(f"{self.source} cannot be read: {error.strerror}.") from error

    def _read_header(self, file: BinaryIO) -> Header:
        if not MAGIC.startswith(file.read(len(MAGIC))):
            raise EdgeError(f"{self.source} is not a recording: it does not start as an MCAP file does.")
        cause = "was cut or damaged inside its header, so nothing in it can be read"
        for record in filter(None, records(file)):
            stored = record.read(file, Metadata) if record.opcode == Opcode.METADATA else None
            if stored and stored.name == METADATA_NAME:
                return Header.from_metadata(stored.metadata, self.source)
            if record.opcode == Opcode.FOOTER:
                cause = "has no header from edge: it is damaged, or another program's MCAP file"
        raise EdgeError(f"{self.source} {cause}.")

    def _unpack(self, file: BinaryIO, record: Record, wanted: Callable[[str], bool]) -> list[Entry]:
        known = self.contents.topics
        try:
            chunk = record.read(file, Chunk)
            if chunk is None or chunk.uncompressed_size > MAX_RECORD_BYTES:
                raise ValueError("not a chunk")
            inside = breakup_chunk(chunk, validate_crc=True)
            known.update({item.id: item.topic for item in inside if isinstance(item, Channel)})
            stored = [item for item in inside if isinstance(item, Message)]
            if chunk.message_start_time != min(message.log_time for message in stored):
                raise ValueError("the checksum does not cover the time by which chunks are ordered")
            entries = []
            for index, message in enumerate(stored):
                if wanted(topic := known[message.channel_id]):
                    time, body = topics.decode(self.source, topic, message.sequence, message.data)
                    place = (record.offset, index)
                    entries.append(Entry(time, isinstance(body, Frame), place, message.log_time, topic, body))
            return entries
        except Exception:  # mcap and its decompressors share no base class of errors
            # A power cut can leave the last chunk its full length, but filled with zeros.
            self.contents.damaged |= self.contents.finished or record != self.contents.last_chunk
            return []
