"""Unpacks a recording into videos and tables."""

import csv
import json
import re
from contextlib import ExitStack
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

from edge.messages import Frame, Row
from edge.recording import topics
from edge.recording.reader import Entry, Recording, marker_text
from edge.recording.video import JpegVideo
from edge.rows.columns import Layout, column_type
from edge.rows.formats import Writer, is_formula, write_rows
from edge.settings import Settings
from edge.support.files import naming, output_file
from edge.support.jpeg import jpeg_size, with_huffman_tables

_TEXTS = {"raw", "text", "command", "arguments"}


def export(recording: Recording, folder: Path, force: bool, video: bool = True) -> list[Path]:
    """The files written. They appear together at the end, and are their owner's alone.

    Without `video`, none of them shows a face, and the markers are also given as BIDS events.
    """
    with naming(folder), ExitStack() as drafts, ExitStack() as writers:
        unpacker = _Unpacker(recording, folder, force, video, drafts, writers)
        for entry in recording.entries():
            unpacker.add(entry)
        if not video:
            unpacker.write_events()
    return unpacker.paths


class _Unpacker:
    def __init__(
        self,
        recording: Recording,
        folder: Path,
        force: bool,
        video: bool,
        drafts: ExitStack,
        writers: ExitStack,
    ) -> None:
        self._folder, self._force, self._video, self._inputs = folder, force, video, recording.paths
        self._drafts, self._writers = drafts, writers
        self._clocks = Layout(Settings(), recording.header.origin).clocks
        self._tables: dict[str, Writer] = {}
        self._videos: dict[str, JpegVideo] = {}
        self._markers: list[tuple[float, str]] = []
        self._end = 0.0
        self.paths: list[Path] = []
        self._draft("header.json").write_text(json.dumps(asdict(recording.header), indent=2) + "\n")

    def add(self, entry: Entry) -> None:
        message, self._end = entry.message, entry.time
        if isinstance(message, Frame):
            row = {"camera": message.stamp.camera, "frame": message.stamp.frame} | self._times(entry.time)
            self._write("frames.csv", row | self._add_to_video(message) if self._video else row)
        elif entry.topic == topics.IMU:
            self._write("imu.csv", self._times(message.time) | asdict(message))
        elif (text := marker_text(message)) is not None:
            self._write("markers.csv", self._times(message.time) | {"text": text})
            self._markers.append((message.time, text))
        elif entry.topic == topics.CONTROL:
            request = {"command": message.command, "arguments": json.dumps(message.arguments)}
            self._write("control.csv", self._times(message.time) | request)
        elif entry.topic.startswith(topics.PREDICTION):
            self._write("predictions.csv", message)
        elif entry.topic != topics.RESTING_FACE:
            self._write(f"{entry.topic}.jsonl", message)

    def write_events(self) -> None:
        """Each marker is a trial that lasts until the next, as in `edge summarize --by marker`."""
        with self._draft("events.tsv").open("w", encoding="utf-8", errors="replace", newline="") as file:
            table = csv.writer(file, delimiter="\t", lineterminator="\n")
            table.writerow(("onset", "duration", "trial_type"))
            for (onset, text), (end, _) in pairwise([*self._markers, (self._end, "")]):
                cell = f"'{text}" if is_formula(text) else text or "n/a"
                table.writerow((round(onset, 6), round(end - onset, 6), cell))

    def _times(self, time: float) -> Row:
        return {"time": time} | {name: origin + time for name, origin in self._clocks.items()}

    def _add_to_video(self, frame: Frame) -> Row:
        """Add a frame to its camera's video, and say where it went."""
        jpeg, stamp = frame.jpeg or b"", frame.stamp
        size = jpeg_size(jpeg)
        if not size or not all(size):
            return {"video_frame": None, "video_time": None}
        if stamp.camera not in self._videos:
            self._videos[stamp.camera] = JpegVideo(self._draft(f"{stamp.camera}.mov"), size)
            self._writers.callback(self._videos[stamp.camera].close)
        number, time = self._videos[stamp.camera].add(with_huffman_tables(jpeg), stamp.time)
        return {"video_frame": number, "video_time": round(time, 6)}

    def _write(self, name: str, row: Row) -> None:
        if name not in self._tables:
            table = write_rows(self._draft(name), list(row), lambda c: str if c in _TEXTS else column_type(c))
            self._tables[name] = self._writers.enter_context(table)
        self._tables[name].write([row])

    def _draft(self, name: str) -> Path:
        path = self._folder / re.sub(r"^\.|[^\w.-]", "_", name)  # the name comes from the recording
        self.paths.append(path)
        return self._drafts.enter_context(output_file(path, self._force, self._inputs, private=True))
