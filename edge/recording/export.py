"""Unpacks a recording into videos and tables."""

import json
import re
from contextlib import ExitStack
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from edge.messages import Frame, Row
from edge.recording import topics
from edge.recording.reader import Entry, Recording, marker_text
from edge.rows.columns import Layout, column_type
from edge.rows.writers import Writer, open_writer
from edge.settings import Settings
from edge.support.files import refuse_existing, replacing
from edge.support.jpeg import jpeg_size, with_huffman_tables

_TICKS = 90_000
_TEXTS = {"raw", "text", "command", "arguments"}


def export(recording: Recording, folder: Path, force: bool) -> list[Path]:
    """The files written. They appear together at the end, and are their owner's alone."""
    with ExitStack() as stack:
        unpacker = _Unpacker(recording, folder, force, stack)
        for entry in recording.entries():
            unpacker.add(entry)
    return unpacker.paths


class _Unpacker:
    def __init__(self, recording: Recording, folder: Path, force: bool, stack: ExitStack) -> None:
        self._folder, self._force, self._stack = folder, force, stack
        self._clocks = Layout(Settings(), recording.header.origin).clocks
        self._tables: dict[str, Writer] = {}
        self._videos: dict[str, _Video] = {}
        self.paths: list[Path] = []
        self._draft("header.json").write_text(json.dumps(asdict(recording.header), indent=2) + "\n")

    def add(self, entry: Entry) -> None:
        message = entry.message
        times = {"time": entry.time} | {name: origin + entry.time for name, origin in self._clocks.items()}
        if isinstance(message, Frame):
            stamp = message.stamp
            self._write(
                "frames.csv", {"camera": stamp.camera, "frame": stamp.frame} | times | self._film(message)
            )
        elif entry.topic == topics.IMU:
            self._write("imu.csv", times | asdict(message))
        elif (text := marker_text(message)) is not None:
            self._write("markers.csv", times | {"text": text})
        elif entry.topic == topics.CONTROL:
            self._write("control.csv", times | asdict(message) | {"arguments": json.dumps(message.arguments)})
        elif entry.topic.startswith(topics.PREDICTION):
            self._write("predictions.csv", message)
        else:
            self._write(f"{entry.topic}.jsonl", message)

    def _film(self, frame: Frame) -> Row:
        """Add a frame to its camera's video, and say where it went."""
        jpeg, stamp = frame.jpeg or b"", frame.stamp
        size = jpeg_size(jpeg)
        if not size or not all(size):
            return {"video_frame": None, "video_time": None}
        if stamp.camera not in self._videos:
            container = av.open(f"file:{self._draft(f'{stamp.camera}.mov')}", "w")
            self._videos[stamp.camera] = _Video(self._stack.enter_context(container), size, stamp.time)
        return self._videos[stamp.camera].add(with_huffman_tables(jpeg), stamp.time)

    def _write(self, name: str, row: Row) -> None:
        if name not in self._tables:
            table = open_writer(
                self._draft(name), list(row), True, lambda c: str if c in _TEXTS else column_type(c)
            )
            self._tables[name] = self._stack.enter_context(table)
        self._tables[name].write([row])

    def _draft(self, name: str) -> Path:
        path = self._folder / re.sub(r"^\.|[^\w.-]", "_", name)  # the name comes from the recording
        refuse_existing(path, self._force)
        self.paths.append(path)
        return self._stack.enter_context(replacing(path, private=True))


class _Video:
    """The camera's own JPEGs at their own times, never encoded again."""

    def __init__(self, container: Any, size: tuple[int, int], start: float) -> None:
        self._container, self._start = container, start
        self._stream = container.add_stream("mjpeg")
        self._stream.codec_context.width, self._stream.codec_context.height = size
        self._stream.pix_fmt = "yuvj422p"
        self._stream.time_base = Fraction(1, _TICKS)
        self._count, self._tick = 0, -1

    def add(self, jpeg: bytes, time: float) -> Row:
        tick = max(round((time - self._start) * _TICKS), self._tick + 1)
        packet = av.Packet(jpeg)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, Fraction(1, _TICKS), True
        packet.pts = packet.dts = tick
        packet.duration = tick - self._tick if self._count else _TICKS // 30  # counts for the last one alone
        self._container.mux(packet)
        self._count, self._tick = self._count + 1, tick
        return {"video_frame": self._count - 1, "video_time": round(tick / _TICKS, 6)}
