"""Small videos and recordings of the astronaut's portrait, for the tests of files."""

import csv
import json
import shutil
import subprocess

import av
import cv2
import numpy as np
import pytest

from edge.messages import Control, Frame, ImuSample, Origin, Stamp
from edge.recording.header import Header
from edge.recording.writer import RecordingWriter

ORIGIN = Origin(monotonic=5000.125, unix=1_700_000_000.25, lsl=77.5)

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg and ffprobe")


def ffmpeg(source, options, path, before=""):
    subprocess.run(
        ["ffmpeg", "-v", "error", *before.split(), "-i", source, *options.split(), path], check=True
    )
    return path


def gliding(portrait, count=12):
    """256×192 frames in which the face moves 2 px to the left each time."""
    return [portrait[24:216, 80 + 2 * (n % 20) : 336 + 2 * (n % 20)].copy() for n in range(count)]


def write_video(path, frames, rate=25):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", rate, {"preset": "ultrafast", "crf": "15"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode(None))
    return path


def jpeg(pixels):
    return cv2.imencode(".jpg", pixels)[1].tobytes()


def without_huffman_tables(data):
    while (start := data.find(b"\xff\xc4", 0, data.index(b"\xff\xda"))) > 0:
        data = data[:start] + data[start + 2 + int.from_bytes(data[start + 2 : start + 4]) :]
    return data


def session(jpegs, source="", start=100 / 3, first=1000, marks=()):
    """Two cameras at 10 a second and an IMU at 25, from the middle of a run, in time order."""
    messages = [Control(start + after, "mark", {"text": text}) for after, text in marks]
    for n in range(round(len(jpegs) * 2.5)):
        messages.append(ImuSample(start + n / 25, n / 7, -n / 3, 0.5, f"#YPR={n},0,0"))
    for n, data in enumerate(jpegs):
        messages.append(Frame(Stamp(source, "helmet", first + n, start + n / 10), jpeg=data))
        messages.append(Frame(Stamp(source, "fixed", first + n, start + n / 10 + 1 / 300), jpeg=data))
    return sorted(messages, key=lambda message: (time_of(message), isinstance(message, Frame)))


def time_of(message):
    return message.stamp.time if isinstance(message, Frame) else message.time


def write_recording(path, messages, **header):
    with RecordingWriter(path, Header(ORIGIN, ("helmet", "fixed"), imu=True, **header)) as writer:
        for message in messages:
            writer.write(message)
    return path


def read_csv(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def difference(pixels, expected):
    assert pixels.shape == expected.shape
    return np.abs(pixels.astype(int) - expected).mean()
