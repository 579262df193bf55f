import time

import cv2
import numpy as np
import pytest

from edge.capture.cameras.camera import open_camera
from edge.capture.device import DeviceLost
from edge.capture.imu.driver import open_imu
from edge.messages import Frame, ImuSample, Stamp
from edge.pipeline import Pipeline
from edge.simulation.rig import simulated_bench
from tests.support.media import time_of, write_recording


@pytest.fixture(scope="module")
def bench():
    with simulated_bench(size=(320, 240), motions=("yaw",)) as running:
        yield running
    assert not running.config.parent.exists()


def open_device(bench, name):
    return open_imu(bench.rig.imu, 0.0) if name == "imu" else open_camera(bench.rig.cameras[name])


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline


@pytest.mark.parametrize("name", ["helmet", "fixed"])
def test_the_camera_driver_gets_the_rendered_frames(bench, name):
    with open_device(bench, name) as camera:
        jpegs = [camera.read()[0] for _ in range(5)]
    assert len(set(jpegs)) == 5
    assert set(jpegs) <= {jpeg for _, jpeg in bench.devices[name].loop.items}
    assert cv2.imdecode(np.frombuffer(jpegs[0], np.uint8), cv2.IMREAD_COLOR).shape == (240, 320, 3)


def test_the_serial_driver_reads_the_turn_from_rest(bench):
    printed = [-float(line[5:].split(b",")[0]) for _, line in bench.devices["imu"].loop.items]
    furthest, yaws = max(printed, key=abs), []
    with open_device(bench, "imu") as imu:
        until(lambda: yaws.extend(sample.yaw for sample in imu.read()) or len(yaws) > len(printed))
        assert imu.firmware == "razor-ahrs"
    assert abs(furthest) > 29
    assert max(yaws, key=abs) == pytest.approx(furthest, abs=8)


@pytest.mark.parametrize(
    ("name", "fault"), [("fixed", "unplug"), ("fixed", "freeze"), ("imu", "unplug"), ("imu", "silence")]
)
def test_a_fault_reaches_the_driver_and_ends(bench, name, fault):
    with open_device(bench, name) as device:
        until(device.read)
        getattr(bench.devices[name], fault)()
        with pytest.raises(DeviceLost):
            until(lambda: device.read() is None)
    bench.devices[name].replug()
    with open_device(bench, name) as device:
        until(device.read)


@pytest.fixture(scope="module")
def flawed(bench, tmp_path_factory):
    """The same take on Logitech cameras and a factory IMU."""
    loops = {name: device.loop.items for name, device in bench.devices.items()}
    messages = [Frame(Stamp("", "fixed", n, at), jpeg) for n, (at, jpeg) in enumerate(loops["fixed"])]
    messages += [ImuSample(at, -float(line[5:].split(b",")[0]), 0, 0) for at, line in loops["imu"]]
    take = write_recording(tmp_path_factory.mktemp("take") / "take.mcap", sorted(messages, key=time_of))
    with simulated_bench([take], cameras="logitech", imu="factory") as running:
        yield running


def test_a_logitech_cameras_frames_are_read_in_silence_and_one_that_lost_a_packet_is_an_error(flawed, capfd):
    pipeline = Pipeline()
    with open_device(flawed, "fixed") as camera:
        jpegs = [camera.read()[0] for _ in range(5)]
        whole = {jpeg for _, jpeg in flawed.devices["fixed"].loop.items}
        assert set(jpegs) <= whole
        while jpegs[-1] in whole:
            flawed.devices["fixed"].lose_packet()
            jpegs.append(camera.read()[0])
    rows = [pipeline.step(Frame(Stamp("", "fixed", n, n / 30), jpeg))[0] for n, jpeg in enumerate(jpegs)]
    assert [row["faces"] for row in rows[:-1]] == [1] * len(rows[:-1])
    assert rows[-1]["status"] == "error"
    assert capfd.readouterr().err == ""


def test_a_factory_boards_autorun_is_stored_once_however_often_it_is_opened(flawed):
    board = flawed.devices["imu"]
    for _ in range(2):
        with open_device(flawed, "imu") as imu:
            until(imu.read)
            assert (imu.firmware, board.autorun, board.eeprom_writes) == ("factory", True, 1)
        until(lambda: time.sleep(0.01) or board._started is None)
