"""Webcams: OpenCV's real V4L2 code against a stand-in kernel, and a stand-in handle for other systems."""

import json
import os
import shutil
import struct
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge.capture.cameras import webcam
from edge.capture.cameras.camera import open_camera
from edge.capture.device import DeviceLost
from edge.capture.rig import CameraSettings

READER = """
import json, sys
from edge.capture.cameras.camera import open_camera
from edge.capture.cameras.v4l2 import modes
from edge.capture.device import DeviceLost
from edge.capture.rig import CameraSettings
try:
    with open_camera(CameraSettings(*sys.argv[1:])) as camera:
        print(json.dumps(modes(sys.argv[1])), flush=True)
        while True:
            jpeg, captured = camera.read()
            print(json.dumps([jpeg.hex(), captured]), flush=True)
except DeviceLost as error:
    print(json.dumps(str(error)))
"""


def jpeg_of(level):
    return cv2.imencode(".jpg", np.full((48, 64, 3), level, np.uint8))[1].tobytes()


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler")
    library = tmp_path_factory.mktemp("v4l2") / "camera.so"
    source = Path(__file__).with_name("v4l2_camera.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture
def plug_in(kernel, tmp_path):
    """Start the driver on a camera that then sends `frames`, each a buffer and its kernel time."""
    node = tmp_path / "video0"
    os.mkfifo(node)
    with open(os.open(node, os.O_RDWR), "wb") as pipe:

        def plug(frames, driver="auto", delay=0, **environment):
            environment = {**os.environ, **environment, "LD_PRELOAD": str(kernel)}
            command = [sys.executable, "-c", READER, node, driver]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            with subprocess.Popen(command, env=environment, **pipes) as reader:
                opened = json.loads(reader.stdout.readline())
                time.sleep(delay)
                for buffer, stamp in frames:
                    pipe.write(struct.pack("QQ", len(buffer), round(stamp * 1e6)) + buffer)
                pipe.flush()
                output, log = reader.communicate()
            assert reader.returncode == 0, log
            *shots, lost = [json.loads(line) for line in output.splitlines()] or [None]
            shots = [(bytes.fromhex(jpeg), captured) for jpeg, captured in shots]
            return SimpleNamespace(opened=opened, shots=shots, lost=lost, log=log)

        yield plug


def test_a_slow_starting_uvc_camera_gives_its_own_whole_jpegs_with_the_kernels_times(plug_in):
    start = time.monotonic() - 1
    # OpenCV discards the first frame. Then come a padded one, and three that USB damaged.
    buffers = [
        jpeg_of(0),
        jpeg_of(10),
        jpeg_of(20) + bytes(9),
        b"",
        jpeg_of(30)[:-9],
        jpeg_of(40)[9:],
        jpeg_of(50),
    ]
    run = plug_in([(buffer, start + index / 30) for index, buffer in enumerate(buffers)], delay=1.5)
    assert [jpeg for jpeg, _ in run.shots] == [jpeg_of(10), jpeg_of(20), jpeg_of(50)]
    assert [(at - start) * 30 for _, at in run.shots] == pytest.approx([1, 2, 6], abs=1e-3)
    assert "streaming 1920x1080" in run.log and "rate held" in run.log
    assert ["MJPG", 1920, 1080, 30] in run.opened and ["YUYV", 1920, 1080, 5] in run.opened
    assert "sends no frames" in run.lost


def test_a_camera_without_mjpeg_is_compressed_and_a_wall_clock_stamp_is_not_believed(plug_in):
    before = time.monotonic()
    run = plug_in([(bytes([level, 128]) * 640 * 480, time.time()) for level in (16, 16, 235)], RAW_ONLY="1")
    pictures = [cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) for jpeg, _ in run.shots]
    assert [(picture.shape, round(picture.mean())) for picture in pictures] == [
        ((480, 640, 3), 0),
        ((480, 640, 3), 255),
    ]
    assert all(before < captured < time.monotonic() for _, captured in run.shots)


def test_the_uvc_driver_refuses_a_camera_without_mjpeg(plug_in):
    assert "offers no MJPEG" in plug_in([], "uvc", RAW_ONLY="1").opened


def test_an_absent_camera_is_named(tmp_path):
    with pytest.raises(DeviceLost, match="video9 is not there"):
        open_camera(CameraSettings(str(tmp_path / "video9")))


def test_a_webcam_on_macos_gives_jpegs_until_it_is_unplugged(monkeypatch, portrait):
    pictures, asked, failures = [portrait, portrait[::-1].copy()], {}, []

    def read():
        failures.extend([] if pictures else [1])
        return (True, pictures.pop(0)) if pictures else (False, None)

    handle = SimpleNamespace(isOpened=lambda: True, set=asked.__setitem__, read=read, release=asked.clear)
    monkeypatch.setattr(webcam, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(cv2, "VideoCapture", lambda index, _: {1: handle}[index])
    with open_camera(CameraSettings(1, width=1280, height=720)) as camera:
        assert asked[cv2.CAP_PROP_FRAME_WIDTH] == 1280 and cv2.CAP_PROP_CONVERT_RGB not in asked
        (first, earlier), (_, later) = camera.read(), camera.read()
        with pytest.raises(DeviceLost, match="Camera 1 sends no frames"):
            camera.read()
    assert cv2.PSNR(cv2.imdecode(np.frombuffer(first, np.uint8), cv2.IMREAD_COLOR), portrait) > 35
    assert earlier < later and not asked
    assert len(failures) < 100, "a failing handle must not be polled in a tight loop"
