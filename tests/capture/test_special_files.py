"""A named pipe or a device in place of a file is refused. Opening it could wait for ever."""

import os

import cv2
import pytest

from tests.support.in_process import edge_here

COMMANDS = [
    "analyze pipe.mp4",
    "analyze pipe.jpg",
    "analyze pipe.mcap",
    "analyze device.mp4",
    "analyze frames --fps 10",
    "analyze photo.jpg --neutral pipe.npz",
    "analyze photo.jpg --neutral pipe.jpg",
    "calibrate pipe.jpg --out rest.npz",
    "summarize pipe.mcap",
    "summarize pipe.csv",
    "summarize pipe.jsonl",
    "summarize pipe.parquet",
    "summarize photo.jpg --events pipe.csv",
    "recording info pipe.mcap",
    "recording recover pipe.mcap --out mended.mcap",
    "recording export pipe.mcap --out exported",
    "train pipe.csv --out model.onnx",
    "evaluate pipe.csv --out report",
    "simulate pipe.csv --out takes",
    "identity enroll Ada pipe.jpg --gallery people",
    "run --config pipe.toml",
    "doctor --config pipe.toml",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_special_file_is_named_at_once(command, tmp_path, portrait):
    for suffix in ("mp4", "jpg", "mcap", "npz", "csv", "jsonl", "parquet", "toml"):
        os.mkfifo(tmp_path / f"pipe.{suffix}")
    (tmp_path / "device.mp4").symlink_to("/dev/zero")
    (tmp_path / "frames").mkdir()
    os.mkfifo(tmp_path / "frames/1.png")
    cv2.imwrite(str(tmp_path / "photo.jpg"), portrait)
    done = edge_here(*command.split(), code=None, cwd=tmp_path)
    assert done.returncode and "is not a file but a" in done.stderr
