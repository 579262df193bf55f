"""Cameras that are a stream of JPEGs, through real pipes and processes."""

import os
import sys
import threading
import time

import cv2
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.capture.cameras import camera as cameras
from edge.capture.cameras.camera import MAX_JPEG_BYTES, open_camera
from edge.capture.cameras.jpeg_stream import Splitter
from edge.capture.device import DeviceLost
from edge.capture.rig import CameraSettings, camera_source


def noisy_jpeg(seed, *options):
    pixels = np.random.default_rng(seed).integers(0, 256, (32, 48, 3), np.uint8)
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()


def with_thumbnail(jpeg):
    thumbnail = noisy_jpeg(9)
    return jpeg[:2] + b"\xff\xe1" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + jpeg[2:]


FRAMES = [
    noisy_jpeg(0),
    with_thumbnail(noisy_jpeg(1)),
    noisy_jpeg(2, cv2.IMWRITE_JPEG_RST_INTERVAL, 1),
    noisy_jpeg(3, cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
]


def split(stream, step):
    splitter = Splitter()
    return [shot for at in range(0, len(stream), step) for shot in splitter.feed(stream[at : at + step], at)]


@given(st.integers(1, 9000), st.binary(max_size=30).filter(lambda noise: b"\xff\xd8\xff" not in noise))
def test_frames_come_out_whole_however_the_stream_is_chunked(step, noise):
    assert [jpeg for jpeg, _ in split(noise + noise.join(FRAMES), step)] == FRAMES


@pytest.mark.parametrize("step", [61, 9000])
def test_a_frame_that_was_cut_short_at_any_byte_is_passed_over(step):
    for cut in range(len(FRAMES[0]) - 1):
        assert [jpeg for jpeg, _ in split(FRAMES[0][:cut] + FRAMES[2] + FRAMES[3], step)] == FRAMES[2:], cut


def test_a_read_that_begins_and_ends_as_a_frame_does_may_still_hold_more():
    splitter, frame = Splitter(), FRAMES[0]
    reads = [frame, frame, frame[:-50] + frame, frame + frame]
    shots = [shot for at, chunk in enumerate(reads) for shot in splitter.feed(chunk, at)]
    assert shots == [(frame, at) for at in (0, 1, 2, 3, 3)]


def test_a_frame_is_stamped_when_it_begins_to_arrive():
    assert [began for _, began in split(FRAMES[0] + FRAMES[2], 100)] == [0, (len(FRAMES[0]) + 2) // 100 * 100]


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "camera")
    return tmp_path / "camera"


def test_an_unplugged_pipe_is_lost_and_opens_again(pipe):
    settings = camera_source(str(pipe))
    for _ in range(2):
        with open_camera(settings) as camera:
            before = time.monotonic()
            pipe.write_bytes(FRAMES[0][500:] + b"".join(FRAMES))
            jpegs, times = zip(*(camera.read() for _ in FRAMES), strict=True)
            assert list(jpegs) == FRAMES
            assert before <= times[0] < times[1] < times[2] < times[3] < time.monotonic() + 0.001
            pipe.unlink()
            with pytest.raises(DeviceLost, match="stopped sending"):
                camera.read()
        with pytest.raises(DeviceLost, match="is not there"):
            open_camera(settings)
        os.mkfifo(pipe)


def test_a_pipe_that_is_replaced_before_its_first_frame_is_not_waited_on(pipe):
    with open_camera(camera_source(str(pipe))) as camera:
        pipe.unlink()
        os.mkfifo(pipe)
        with pytest.raises(DeviceLost, match="unplugged"):
            camera.read()


@pytest.mark.parametrize(
    ("sent", "given", "reason"),
    [([0, 1], [0, 1], "sends no frames"), ([0, 1, 1, 1], [0, 1], "frozen"), ([1, 1, 1], [], "frozen")],
)
def test_a_silent_or_frozen_camera_is_lost_and_gives_no_stale_frame(pipe, sent, given, reason, monkeypatch):
    monkeypatch.setattr(cameras, "SILENCE", 0.3)
    with open_camera(camera_source(str(pipe))) as camera, pipe.open("wb", buffering=0) as writer:
        writer.write(b"".join(FRAMES[index] for index in sent))
        assert [camera.read()[0] for _ in given] == [FRAMES[index] for index in given]
        with pytest.raises(DeviceLost, match=reason):
            camera.read()


def test_an_endless_frame_is_refused(pipe):
    with open_camera(camera_source(str(pipe))) as camera:
        writer = threading.Thread(target=pipe.write_bytes, args=[FRAMES[0][:-2] + bytes(MAX_JPEG_BYTES)])
        writer.start()
        with pytest.raises(DeviceLost, match="over the limit of 16 MB"):
            camera.read()
        writer.join()


@pytest.fixture
def rpicam(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(body):
        (tmp_path / "rpicam-vid").write_text(f"#!{sys.executable}\nimport sys, time\n{body}")
        (tmp_path / "rpicam-vid").chmod(0o755)

    return install


def test_rpicam_is_asked_for_mjpeg_and_is_ended_with_the_camera(rpicam, tmp_path):
    rpicam(
        f"open({str(tmp_path / 'asked')!r}, 'w').write(' '.join(sys.argv[1:]))\n"
        "sys.stderr.write('a line for every frame\\n' * 9000)\n"
        f"sys.stdout.buffer.write({b''.join(FRAMES)!r}); sys.stdout.flush(); time.sleep(600)"
    )
    others = set(psutil.Process().children())
    with open_camera(CameraSettings(1, "rpicam", fps=25)) as camera:
        assert [camera.read()[0] for _ in FRAMES] == FRAMES
    assert set(psutil.Process().children()) <= others
    asked = (tmp_path / "asked").read_text()
    assert "--camera 1 --codec mjpeg" in asked and "--width 1920 --height 1080 --framerate 25 " in asked


def test_rpicams_failure_and_its_absence_are_explained(rpicam):
    with pytest.raises(DeviceLost, match="apt install rpicam-apps"):
        open_camera(CameraSettings(driver="rpicam"))
    rpicam("sys.exit('ERROR: *** no cameras available ***')")
    with (
        open_camera(CameraSettings(driver="rpicam")) as camera,
        pytest.raises(DeviceLost, match="no cameras"),
    ):
        camera.read()
