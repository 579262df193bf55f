"""Writes a recording that stays readable wherever it is cut."""

import errno
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from edge.errors import UsageError
from edge.messages import Control, Frame, ImuSample
from edge.recording import topics
from edge.recording.header import METADATA_NAME, Header
from edge.recording.mcap_files.container import NEXT_PART, Container
from edge.recording.mcap_files.parts import part_path

if sys.platform != "win32":
    import resource

# A cut loses the chunk that it falls in, so no chunk spans more than this.
_CHUNK_NANOSECONDS = 500_000_000
_CHUNK_BYTES = 2**22
_FAT32_BITS = 32
_JPEG_QUALITY = 95
_IMAGE_CHANNEL = ("protobuf", topics.IMAGE_SCHEMA_NAME, "protobuf", topics.IMAGE_SCHEMA)
_to_json = json.JSONEncoder(separators=(",", ":"), default=str).encode


class RecordingWriter:
    """Takes messages in any order. Its files are their owner's alone, and never replace another.

    Before a file reaches the largest size that is allowed, it goes on in the next part. `paths` lists those
    that it wrote. With `resume`, it adds a part to the recording `path`. A full disk raises OSError, from
    `close` too, and what was synced before stays readable.
    """

    def __init__(self, path: str | Path, header: Header, resume: bool = False) -> None:
        self.path, self._metadata, self._epoch = Path(path), header.to_metadata(), header.epoch
        self.paths: list[Path] = []
        self._descriptions: dict[str, tuple[str, str, str, bytes]] = {}
        self._number = self._finished_bytes = 0
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._open_part(self._free_number() if resume else 1)

    @property
    def size(self) -> int:
        """About how many bytes it has written, in all parts."""
        return self._finished_bytes + self._file.tell()

    def write(self, message: Frame | ImuSample | Control, counts_from: float | None = None) -> None:
        """A frame's JPEG is stored as it is, and raw pixels are encoded first.

        An event that came too late for the frames of its own time `counts_from` a later one in a replay.
        """
        if isinstance(message, Frame):
            stamp, time = message.stamp, self._nanoseconds(message.stamp.time)
            self._descriptions.setdefault(topic := topics.CAMERA + stamp.camera, _IMAGE_CHANNEL)
            self._add(topic, time, stamp.frame, topics.encode_image(stamp, jpeg_of(message), time))
            return
        body = {name: getattr(message, name) for name in message.__slots__}
        if counts_from not in (None, message.time):
            body[topics.POSTPONED] = counts_from
        self.write_json(topics.IMU if isinstance(message, ImuSample) else topics.CONTROL, message.time, body)

    def write_json(self, topic: str, time: float, body: dict[str, Any]) -> None:
        """Store `body`, with `time` as one of its keys."""
        body = {**body, "time": time}
        if topic not in self._descriptions:
            name = f"edge.{topic.replace('/', '.')}"
            self._descriptions[topic] = ("json", name, "jsonschema", topics.json_schema(topic, body))
        self._add(topic, self._nanoseconds(body.get(topics.POSTPONED, time)), 0, (_to_json(body).encode(),))

    def sync(self) -> None:
        """Put everything written so far on the disk."""
        self._container.end_chunk()
        os.fsync(self._file.fileno())
        if sys.platform == "linux":  # The next pictures reuse that memory, and push nothing out of the cache.
            os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                self._container.finish()
                os.fsync(self._file.fileno())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _nanoseconds(self, time: float) -> int:
        return max(0, self._epoch + round(time * 1e9))

    def _add(self, topic: str, time: int, sequence: int, pieces: tuple[bytes, ...]) -> None:
        if not self._has_room(topic, pieces):
            if self._channels:
                self._next_part()
            if not self._has_room(topic, pieces):
                raise OSError(errno.EFBIG, os.strerror(errno.EFBIG), str(self.paths[-1]))
        container, chunk = self._container, self._container.chunk
        if chunk.size > _CHUNK_BYTES or max(chunk.end, time) - min(chunk.start, time) > _CHUNK_NANOSECONDS:
            container.end_chunk()
        if topic not in self._channels:
            self._channels[topic] = container.add_channel(topic, *self._descriptions[topic])
        container.chunk.add_message(self._channels[topic], time, sequence, pieces)

    def _has_room(self, topic: str, pieces: tuple[bytes, ...]) -> bool:
        # A new topic's schema is stored three times: before its first chunk, in it, and in the summary.
        schemas = 0 if topic in self._channels else 3 * len(self._descriptions[topic][-1])
        size = self._container.final_size + schemas + sum(map(len, pieces))
        if sys.platform != "win32" and 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] < size:
            return False
        return size.bit_length() <= self._size_bits

    def _next_part(self) -> None:
        number = self._free_number()
        self._container.add_metadata(NEXT_PART, {"number": str(number)})
        self._finished_bytes += self._container.final_size
        self.close()
        self._open_part(number)

    def _free_number(self) -> int:
        number = self._number + 1
        while os.path.lexists(part_path(self.path, number)):
            number += 1
        return number

    def _open_part(self, number: int) -> None:
        path = part_path(self.path, number)
        try:
            self._file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        except FileExistsError:
            raise UsageError(f"{path} exists, and a recording is never overwritten.") from None
        try:
            self._container = Container(self._file, METADATA_NAME, self._metadata)
        except OSError:
            path.unlink()  # A file without a header is of no use, and would block the next try.
            with suppress(OSError):
                self._file.close()
            raise
        self.paths.append(path)
        self._number, self._channels = number, dict[str, int]()
        self._size_bits = _FAT32_BITS if sys.platform == "win32" else os.pathconf(path, "PC_FILESIZEBITS")


def jpeg_of(frame: Frame) -> bytes:
    if frame.pixels is None:
        return bytes(frame.jpeg or b"")
    import cv2

    return cv2.imencode(".jpg", frame.pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
