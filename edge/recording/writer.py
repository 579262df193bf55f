"""Writes a recording that stays readable wherever it is cut."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from mcap.data_stream import RecordBuilder
from mcap.records import Channel, ChunkIndex, Schema
from mcap.writer import CompressionType, Writer

from edge.errors import UsageError
from edge.messages import Control, Frame, ImuSample
from edge.recording import topics
from edge.recording.header import METADATA_NAME, Header

# A cut loses the chunk that it falls in, so no chunk spans more than this.
CHUNK_SECONDS = 0.5
_CHUNK_BYTES = 2**22
_JPEG_QUALITY = 95


class _PackedIndexes:
    """Takes the place of mcap's list of chunk indexes, whose objects would add megabytes in every hour."""

    def __init__(self) -> None:
        self._records = RecordBuilder()

    def append(self, index: ChunkIndex) -> None:
        index.write(self._records)

    def __iter__(self) -> Iterator[Self]:
        yield self

    def write(self, summary: RecordBuilder) -> None:
        summary.write(self._records.end())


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
        # Once glibc has freed a block this large, it reuses the chunks' buffers, which halves the cost.
        bytes(4 * _CHUNK_BYTES)
        self._epoch = round(header.origin.unix * 1e9)
        self._channels: dict[str, int] = {}
        self._earliest, self._latest = math.inf, -math.inf
        self._mcap = Writer(self._file, _CHUNK_BYTES, CompressionType.NONE)
        vars(self._mcap)["_Writer__chunk_indices"] = _PackedIndexes()
        self._mcap.start()
        self._mcap.add_metadata(METADATA_NAME, metadata)
        self._mcap.flush()

    def write(self, message: Frame | ImuSample | Control) -> None:
        """A frame's JPEG is stored as it is. Raw pixels are encoded first."""
        if not isinstance(message, Frame):
            topic = topics.IMU if isinstance(message, ImuSample) else topics.CONTROL
            self.write_json(topic, message.time, asdict(message))
            return
        stamp = message.stamp
        if (topic := topics.CAMERA + stamp.camera) not in self._channels:
            self._declare(topic, "protobuf", topics.IMAGE_SCHEMA_NAME, "protobuf", topics.IMAGE_SCHEMA)
        image = topics.encode_image(stamp, jpeg_of(message), self._nanoseconds(stamp.time))
        self._add(topic, stamp.time, image, stamp.frame)

    def write_json(self, topic: str, time: float, body: dict[str, Any]) -> None:
        """Store `body`, with `time` as one of its keys."""
        body = {**body, "time": time}
        if topic not in self._channels:
            name = f"edge.{topic.replace('/', '.')}"
            self._declare(topic, "json", name, "jsonschema", topics.json_schema(topic, body))
        self._add(topic, time, json.dumps(body, separators=(",", ":"), default=str).encode())

    def sync(self) -> None:
        """Put everything written so far on the disk."""
        self._end_chunk()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                self._mcap.finish()
                self.sync()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _nanoseconds(self, time: float) -> int:
        return max(0, self._epoch + round(time * 1e9))

    def _add(self, topic: str, time: float, data: bytes, sequence: int = 0) -> None:
        if max(self._latest, time) - min(self._earliest, time) > CHUNK_SECONDS:
            self._end_chunk()
        self._earliest, self._latest = min(self._earliest, time), max(self._latest, time)
        stamped = self._nanoseconds(time)
        self._mcap.add_message(self._channels[topic], stamped, data, stamped, sequence)

    def _end_chunk(self) -> None:
        self._mcap.flush()
        self._earliest, self._latest = math.inf, -math.inf

    def _declare(self, topic: str, encoding: str, name: str, schema_encoding: str, schema: bytes) -> None:
        """Declared outside the chunks as well, so that one damaged chunk cannot take a topic with it."""
        schema_id = self._mcap.register_schema(name, schema_encoding, schema)
        self._channels[topic] = self._mcap.register_channel(topic, encoding, schema_id)
        records = RecordBuilder()
        Schema(schema_id, schema, schema_encoding, name).write(records)
        Channel(self._channels[topic], topic, encoding, {}, schema_id).write(records)
        self._file.write(records.end())


def jpeg_of(frame: Frame) -> bytes:
    if frame.pixels is None:
        return bytes(frame.jpeg or b"")
    import cv2

    return cv2.imencode(".jpg", frame.pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
