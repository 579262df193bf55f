"""Writes a recording that stays readable wherever it is cut."""

import json
import os
from pathlib import Path
from typing import Any, Self

from edge.errors import UsageError
from edge.messages import Control, Frame, ImuSample
from edge.recording import topics
from edge.recording.container import Container
from edge.recording.header import METADATA_NAME, Header

# A cut loses the chunk that it falls in, so no chunk spans more than this.
_CHUNK_NANOSECONDS = 500_000_000
_CHUNK_BYTES = 2**22
_JPEG_QUALITY = 95
_to_json = json.JSONEncoder(separators=(",", ":"), default=str).encode


class RecordingWriter:
    """Takes messages in any order. The file is its owner's alone, and never replaces another.

    A full disk raises OSError, from `close` too, and what was synced before stays readable.
    """

    def __init__(self, path: str | Path, header: Header) -> None:
        self.path = Path(path)
        metadata = header.to_metadata()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        except FileExistsError:
            raise UsageError(f"{path} exists, and a recording is never overwritten.") from None
        self._epoch = round(header.origin.unix * 1e9)
        self._channels: dict[str, int] = {}
        self._container = Container(self._file, METADATA_NAME, metadata)

    def write(self, message: Frame | ImuSample | Control) -> None:
        """A frame's JPEG is stored as it is. Raw pixels are encoded first."""
        if not isinstance(message, Frame):
            topic = topics.IMU if isinstance(message, ImuSample) else topics.CONTROL
            self.write_json(topic, message.time, {name: getattr(message, name) for name in message.__slots__})
            return
        stamp, time = message.stamp, self._nanoseconds(message.stamp.time)
        if (topic := topics.CAMERA + stamp.camera) not in self._channels:
            self._declare(topic, "protobuf", topics.IMAGE_SCHEMA_NAME, "protobuf", topics.IMAGE_SCHEMA)
        self._add(topic, time, stamp.frame, topics.encode_image(stamp, jpeg_of(message), time))

    def write_json(self, topic: str, time: float, body: dict[str, Any]) -> None:
        """Store `body`, with `time` as one of its keys."""
        body = {**body, "time": time}
        if topic not in self._channels:
            name = f"edge.{topic.replace('/', '.')}"
            self._declare(topic, "json", name, "jsonschema", topics.json_schema(topic, body))
        self._add(topic, self._nanoseconds(time), 0, (_to_json(body).encode(),))

    def sync(self) -> None:
        """Put everything written so far on the disk."""
        self._container.end_chunk()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                self._container.finish()
                self.sync()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _nanoseconds(self, time: float) -> int:
        return max(0, self._epoch + round(time * 1e9))

    def _add(self, topic: str, time: int, sequence: int, pieces: tuple[bytes, ...]) -> None:
        chunk = self._container.chunk
        if chunk.size > _CHUNK_BYTES or max(chunk.end, time) - min(chunk.start, time) > _CHUNK_NANOSECONDS:
            self._container.end_chunk()
        self._container.chunk.add_message(self._channels[topic], time, sequence, pieces)

    def _declare(self, topic: str, encoding: str, name: str, schema_encoding: str, schema: bytes) -> None:
        self._channels[topic] = self._container.add_channel(topic, encoding, name, schema_encoding, schema)


def jpeg_of(frame: Frame) -> bytes:
    if frame.pixels is None:
        return bytes(frame.jpeg or b"")
    import cv2

    return cv2.imencode(".jpg", frame.pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
