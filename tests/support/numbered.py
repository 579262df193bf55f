"""A video and a recording in which each frame's brightness, and its row's yaw, give the frame's number."""

import json

import numpy as np

from edge.messages import Control, Frame, Stamp
from edge.recording.header import Header
from edge.recording.writer import RecordingWriter
from edge.rows.columns import Layout
from edge.settings import Settings
from tests.support.media import ORIGIN, jpeg, write_video

FRAMES, RATE, START = 60, 25, 100 / 3
_LAYOUT = Layout(Settings(), classes=("bored", "<b>keen</b>"))


def number_in(pixels):
    return round(float(np.median(pixels)) / 4)


def _picture(number):
    return np.full((96, 128, 3), 4 * number, np.uint8)


def _rows(stamp):
    """Face 0 is covered in frame 30. Face 1 comes at frame 10, turns the other way, and is often wider."""
    number, box = stamp.frame, {"y": 10, "height": 30}
    clear = _LAYOUT.empty_row(stamp, "ok") | box | {"expression": "bored", "bored": 0.75, "<b>keen</b>": 0.25}
    first = clear | {"face": 0, "yaw": number, "x": 10, "width": 30, "intensity": number / 100}
    first |= {"status": "unreliable", "reason": "covered"} if number == 30 else {}
    second = clear | {"face": 1, "yaw": -number, "x": 80, "width": 29 + 2 * (number % 2)}
    return [first, second] if number >= 10 else [first]


def write_numbered_video(path):
    """Its result file lies beside it."""
    stamps = (Stamp(path.name, "main", number, number / RATE) for number in range(FRAMES))
    write_video(path, [_picture(number) + 2 for number in range(FRAMES)], RATE)  # H.264 darkens them
    path.with_suffix(".jsonl").write_text(
        "\n".join(json.dumps(row) for stamp in stamps for row in _rows(stamp))
    )
    return path


def write_numbered_recording(path):
    """It has a marker between frames 20 and 21, and one between 45 and 46."""
    with RecordingWriter(path, Header(ORIGIN, ("helmet", "fixed"))) as writer:
        for number in range(FRAMES):
            time = START + number / RATE
            for camera in ("helmet", "fixed"):
                stamp = Stamp("", camera, number, time)
                writer.write(Frame(stamp, jpeg=jpeg(_picture(number))))
                for row in _rows(stamp):
                    writer.write_json(f"prediction/{camera}", time, row)
            if number in (20, 45):
                writer.write(Control(time + 0.01, "mark", {"text": f"<i>after {number}</i>"}))
    return path
