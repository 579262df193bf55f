"""Reads a recording in time order, whether it was finished, cut or damaged."""

import heapq
import logging
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mcap.records import Channel, Chunk, Message
from mcap.stream_reader import breakup_chunk

from edge.errors import EdgeError
from edge.messages import Calibrated, Control, Frame, ImuSample
from edge.recording import topics
from edge.recording.mcap_files.contents import MAX_RECORD_BYTES, ChunkPlace
from edge.recording.mcap_files.parts import Part, first_part, later_parts, part_path
from edge.recording.resting import unpack_crops

if TYPE_CHECKING:
    from edge.recording.mcap_files.series import Series

_IMU_LEAD = 1.0  # A reading that seeks starts this early for the IMU, whose last sample a frame needs.


class Entry(NamedTuple):
    """A stored message. Entries sort by time, then events before frames, then by place in the files.

    `time` is when it counts. For an event that was postponed, that is later than the message's own time.
    """

    time: float
    is_frame: bool
    place: tuple[int, int, int]
    nanoseconds: int
    topic: str
    message: Any


def marker_text(message: object) -> str | None:
    if isinstance(message, Control) and message.command == "mark":
        return str(message.arguments.get("text", ""))
    return None


def _is_clearing(message: object) -> bool:
    return isinstance(message, Control) and message.command == "clear_calibration"


class Recording:
    """All the parts of a recording, given any of them. No file stays open between readings.

    `source` is its name in frames' stamps and in errors.
    """

    def __init__(self, path: str | Path, source: str | None = None) -> None:
        self.path = first_part(Path(path))
        self.source = source or str(path)
        first = Part(self.path, self.source)
        self.header = first.header
        self._numbered = {1: first, **later_parts(first)}
        self.parts = tuple(self._numbered.values())
        self.paths = tuple(part.path for part in self.parts)

    @property
    def state(self) -> str:
        """complete, cut or damaged. Damage inside a chunk shows only once that chunk has been read."""
        if self._missing_parts() or any(part.contents.damaged for part in self.parts):
            return "damaged"
        return "complete" if all(part.contents.finished for part in self.parts) else "cut"

    @property
    def frames(self) -> int | None:
        """How many frames all cameras have. Only a finished recording says."""
        total = 0
        for contents in (part.contents for part in self.parts):
            if contents.statistics is None:
                return None
            counts = contents.statistics.channel_message_counts
            cameras = (id_ for id_, topic in contents.topics.items() if topic.startswith(topics.CAMERA))
            total += sum(counts.get(id_, 0) for id_ in cameras)
        return total

    @property
    def span(self) -> tuple[float, float]:
        """The times of its first and last frame, from the indexes. Without frames, both are 0."""
        cameras = (self.series(topics.CAMERA + name).times for name in self.header.cameras)
        ends = [float(time) for times in cameras if len(times) for time in (times[0], times[-1])]
        return min(ends, default=0.0), max(ends, default=0.0)

    def messages(
        self, start: float | None = None, end: float | None = None
    ) -> Iterator[Frame | ImuSample | Control]:
        """What the pipeline took in, from `start` up to `end`, in the recording's own seconds.

        A cut is logged; damage raises EdgeError after all that is sound.
        """
        start = -math.inf if start is None else start
        for entry in self.entries(topics.is_replayed, start - _IMU_LEAD, math.inf if end is None else end):
            if entry.time >= start or entry.topic == topics.IMU:
                yield entry.message if entry.is_frame else replace(entry.message, time=entry.time)
        self.report_loss()

    def replay(
        self, start: float | None = None, end: float | None = None
    ) -> Iterator[Frame | ImuSample | Control | Calibrated]:
        """The resting faces that were in force, and then the `messages`."""
        yield from (resting := self.resting_faces(-math.inf if start is None else start))
        for message in self.messages(start, end):
            yield message
            if isinstance(message, Control) and _is_clearing(message):  # Those of --neutral stay in force.
                yield from (replace(face, time=message.time) for face in resting if not face.camera)

    def markers(self) -> list[tuple[float, str]]:
        """The time and text of each."""
        controls = self._few(topics.CONTROL)
        return [(control.time, text) for control in controls if (text := marker_text(control)) is not None]

    def resting_faces(self, time: float = -math.inf) -> list[Calibrated]:
        """Those in force at `time`, or else when the recording began. A camera of "" marks --neutral's."""
        stored = [face for face in self._few(topics.RESTING_FACE) if face["earlier"] or face["time"] < time]
        controls = self._few(topics.CONTROL) if stored and time > -math.inf else []
        cleared = max((c.time for c in controls if _is_clearing(c) and c.time < time), default=-math.inf)
        try:
            return [
                Calibrated(face["time"], face["camera"], None, unpack_crops(face["crops"]))
                for face in stored
                if not face["camera"] or face["time"] > cleared
            ]
        except (KeyError, ValueError, zlib.error) as error:
            raise EdgeError(f"The resting face in {self.source} is damaged.") from error

    def json(self, topic: str) -> Iterator[Any]:
        """The bodies that `write_json` stored under `topic`, each with its `time`."""
        for entry in self.entries(topic.__eq__):
            yield entry.message
        self.report_damage()

    def series(self, topic: str) -> Series:
        """One topic's messages, to be read in any order. It takes 20 bytes of memory for each."""
        from edge.recording.mcap_files.series import Series

        return Series(self.parts, self.source, topic)

    def entries(
        self, wanted: Callable[[str], bool] = lambda _: True, start: float = -math.inf, end: float = math.inf
    ) -> Iterator[Entry]:
        """The sound messages of the wanted topics. Only chunks that overlap in time are in memory."""
        first, last = (self.header.epoch + seconds * 1e9 for seconds in (start - 1e-3, end + 1e-3))
        chunks = sorted(
            (chunk.start, number, chunk)
            for number, part in enumerate(self.parts)
            for chunk in part.contents.chunks
            if max(chunk.start, chunk.end) >= first and chunk.start <= last
        )
        waiting: list[Entry] = []
        for index, (_, number, chunk) in enumerate(chunks):
            for entry in self._unpack(number, chunk, wanted):
                if start <= entry.time < end:
                    heapq.heappush(waiting, entry)
            horizon = chunks[index + 1][0] if index + 1 < len(chunks) else math.inf
            while waiting and waiting[0].nanoseconds < horizon:
                yield heapq.heappop(waiting)

    def report_loss(self) -> None:
        """After a reading: raise EdgeError for damage, and log a cut, which is how a crash ends any file."""
        self.report_damage()
        for part in self.parts:
            if not part.contents.finished:
                logging.getLogger("edge").warning(
                    "%s was cut short, and was read as far as it goes. `edge recording recover` mends it.",
                    part.name,
                )

    def report_damage(self) -> None:
        """Raise EdgeError if a reading had to skip anything."""
        if missing := self._missing_parts():
            raise EdgeError(
                f"{self.source} goes on in {', '.join(path.name for path in missing)}, which is missing or "
                "cannot be read. Keep all the parts of a recording in one folder."
            )
        if self.state == "damaged":
            raise EdgeError(
                f"{self.source} is damaged, and part of it was skipped. "
                "`edge recording recover` saves the rest, and `edge recording info` shows the gaps."
            )

    def _few(self, topic: str) -> list[Any]:
        """All the messages of a rare topic, without reading the pictures between them."""
        if not any(topic in part.contents.topics.values() for part in self.parts):
            return []
        try:
            return self.series(topic)[:]
        except EdgeError:  # Checksums tell which chunks are still sound.
            return [entry.message for entry in self.entries(topic.__eq__)]

    def _missing_parts(self) -> list[Path]:
        announced = (part.contents.next_part for part in self.parts)
        return [part_path(self.path, n) for n in announced if n and n not in self._numbered]

    def _unpack(self, number: int, place: ChunkPlace, wanted: Callable[[str], bool]) -> list[Entry]:
        contents = self.parts[number].contents
        with self.parts[number].open() as file:
            chunk = place.record.read(file, Chunk)
        try:
            if chunk is None or chunk.uncompressed_size > MAX_RECORD_BYTES:
                raise ValueError("not a chunk")
            inside = breakup_chunk(chunk, validate_crc=True)
            contents.topics.update({item.id: item.topic for item in inside if isinstance(item, Channel)})
            stored = [item for item in inside if isinstance(item, Message)]
            if chunk.message_start_time != min(message.log_time for message in stored):
                raise ValueError("the checksum does not cover the time by which chunks are ordered")
            entries = []
            for index, message in enumerate(stored):
                if wanted(topic := contents.topics[message.channel_id]):
                    time, body = topics.decode(self.source, topic, message.sequence, message.data)
                    order = (number, place.record.offset, index)
                    entries.append(Entry(time, isinstance(body, Frame), order, message.log_time, topic, body))
            return entries
        except Exception:  # mcap and its decompressors share no base class of errors
            # A power cut can leave the last chunk its full length, but filled with zeros.
            contents.damaged |= contents.finished or place != contents.chunks[-1]
            return []
