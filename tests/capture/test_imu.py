"""The IMU driver against boards on a real pseudo-terminal."""

import os
import random
import select
import termios
import time
import tty

import numpy as np
import pytest

from edge.capture.device import DeviceLost
from edge.capture.imu import driver
from edge.capture.imu.driver import open_imu
from edge.capture.rig import ImuSettings
from tests.support.imu_boards import EXAMPLES, FINE_SENSORS, head, lines

MENU = b"\n\n\r9DOF IMU Firmware v23 \n\r==========================\n\r[4]Raw Output\n\r[?]Help\n\r"
BANNER = b"Artemis OpenLog v2.5\r\nSD card offline\r\nIMU online\r\n!ERR: reading gyroscope\r\n"
NOISE = random.Random(0).randbytes(300)


class Board:
    def __init__(self, link):
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self.slave))
        self.settings = ImuSettings(str(link))

    def send(self, imu, data):
        """Write `data`, and return the samples that the driver makes of it."""
        samples = []
        for start in range(0, len(data), 1000):
            os.write(self.master, data[start : start + 1000])
            samples += imu.read()
            while select.select([self.slave], [], [], 0)[0]:
                samples += imu.read()
        return samples

    def received(self):
        return os.read(self.master, 999) if select.select([self.master], [], [], 0.05)[0] else b""

    def baud(self):
        return termios.tcgetattr(self.master)[4]

    def unplug(self):
        os.close(self.master)
        os.close(self.slave)


@pytest.fixture
def board(tmp_path):
    plugged = Board(tmp_path / "imu")
    yield plugged
    plugged.unplug()


def text(stream, end="\r\n"):
    return "".join(line + end for _, line in stream).encode()


@pytest.mark.parametrize("firmware", EXAMPLES)
def test_each_firmware_is_recognised_through_banners_and_noise_and_is_sent_nothing(board, firmware):
    example, sent = EXAMPLES[firmware].encode(), list(lines(firmware, 1.5))
    stream = text(sent, "\n\r" if firmware == "factory" else "\r\n")
    with open_imu(board.settings, time.monotonic()) as imu:
        assert board.send(imu, NOISE + example[9:] + b"\r\n" + BANNER + b"7" * 3000 + b"\r\n") == []
        assert imu.firmware is None
        samples = board.send(imu, stream + example[:12] + b"\r\n" + NOISE + b"\r\n" + stream)
        # The factory firmware has no clock, so its fusion needs real time to pass.
        while not samples:
            time.sleep(0.05)
            samples = board.send(imu, stream[: stream.index(b"#") + 3])
        assert imu.firmware == firmware
    assert {sample.raw for sample in samples} <= {line for _, line in sent}
    assert np.all(np.diff([0, *(sample.time for sample in samples)]) > 0)
    assert board.received() == b""


@pytest.mark.parametrize("firmware", ["m0", "artemis"])
def test_a_raw_stream_fuses_to_the_true_angles_and_zero_moves_the_rest(board, firmware):
    sent = list(lines(firmware, 4.5, **FINE_SENSORS))
    truth = {line: head(at) for at, line in sent}
    with open_imu(board.settings, 0) as imu:
        assert imu.zero() is None
        samples = board.send(imu, text(sent))
        assert max(np.abs((s.yaw, s.pitch, s.roll) - truth[s.raw]).max() for s in samples) < 3
        assert samples[-1].yaw > 30 and imu.zero() == imu.rest
        (after,) = board.send(imu, text(sent[-1:]))
    assert (after.yaw, after.pitch, after.roll) == pytest.approx((0, 0, 0), abs=1e-3)


def test_only_a_factory_board_that_waits_at_its_menu_is_answered(board, monkeypatch):
    monkeypatch.setattr(driver, "MENU_WAIT", 0)
    for sent, firmware, answer in [
        (MENU, "factory", b"\x1a"),
        (MENU + text(lines("factory", 0.1)), "factory", b""),
        (text(lines("m0", 0.1)) + MENU, "m0", b""),
    ]:
        with open_imu(board.settings, 0) as imu:
            board.send(imu, sent)
            imu.read()
            imu.read()
            assert (imu.firmware, board.received()) == (firmware, answer)


def test_a_factory_board_is_given_time_to_blink_after_its_self_test(board, monkeypatch):
    with open_imu(board.settings, 0) as imu:
        board.send(imu, b"ITG: GOOD\r\n\rHMC: GOOD\r\n\rADXL: GOOD\r\n\r")
        monkeypatch.setattr(driver, "START_UP", 0)
        assert imu.read() == []
        monkeypatch.setattr(driver, "BLINKING", 0)
        with pytest.raises(DeviceLost):
            imu.read()


@pytest.mark.parametrize(("limit", "clipped"), [(250.13, True), (500.26, False)])
def test_a_clipped_gyroscope_is_reported_until_the_next_zeroing(board, limit, clipped):
    def jerk(seconds):
        return np.array([3 * head(seconds)[0], 0, 0])

    with open_imu(board.settings, 0) as imu:
        board.send(imu, text(lines("artemis", 8, motion=jerk, gyro_limit=limit)))
        assert ("faster than its limit of 250°/s" in imu.warning) if clipped else imu.warning is None
        imu.zero()
        assert imu.warning is None


def test_the_baud_rate_is_found_by_listening(board):
    with open_imu(board.settings, 0) as imu:
        board.send(imu, BANNER)
        assert board.baud() == termios.B57600
        board.send(imu, b"\x80\xf8\x00" * 9)
        assert board.baud() == termios.B115200
        assert board.send(imu, b"\r\n" + text(lines("artemis", 1)) + NOISE)
        assert (board.baud(), board.received()) == (termios.B115200, b"")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (NOISE, "no readable text at 9600 baud"),
        (b"", "sends nothing"),
        (BANNER, "no known firmware"),
        (b"7" * 2000, "over the limit of 1024 bytes"),
        (b"1, 0.12, -0.30, 0.06, 21.50, -8.10, 40.20\r\n" * 9, "accelerometer and gyroscope columns"),
    ],
    ids=["baud", "silent", "unknown", "endless", "columns"],
)
def test_a_board_that_gives_no_angles_is_explained(board, data, reason, monkeypatch):
    with open_imu(ImuSettings(board.settings.port, 9600), 0) as imu:
        assert board.send(imu, data) == []
        monkeypatch.setattr(driver, "START_UP", 0)
        with pytest.raises(DeviceLost, match=reason):
            imu.read()
    assert (board.baud(), board.received()) == (termios.B9600, b"")


def test_a_flood_is_refused(board):
    with open_imu(board.settings, 0) as imu, pytest.raises(DeviceLost, match="2000 lines a second"):
        board.send(imu, b"1\n" * 50_000)


@pytest.mark.parametrize(
    ("line", "reason"), [(b"", "stopped sending"), (b"#YPR=1.00,2.00,3.00\r\n", "frozen")]
)
def test_a_silent_or_frozen_board_is_lost(board, line, reason, monkeypatch):
    monkeypatch.setattr(driver, "FROZEN", 0.3 if line else 9)
    with open_imu(board.settings, 0) as imu:
        assert board.send(imu, text(lines("razor-ahrs", 0.1)))
        with pytest.raises(DeviceLost, match=reason):
            while True:
                board.send(imu, line) if line else imu.read()
                time.sleep(0.02)


def test_a_reading_that_stands_still_gives_no_angles_until_it_moves_again(board, monkeypatch):
    monkeypatch.setattr(driver, "SILENCE", 0.1)
    held = b"#YPR=1.00,2.00,3.00\r\n"
    with open_imu(board.settings, 0) as imu:
        assert board.send(imu, held * 3)
        time.sleep(0.15)
        assert board.send(imu, held) == []
        assert board.send(imu, b"#YPR=1.01,2.00,3.00\r\n")


def test_an_unplugged_board_comes_back_under_another_number_with_its_rest(tmp_path):
    first = Board(tmp_path / "imu")
    with open_imu(first.settings, 0) as imu:
        first.send(imu, b"#YPR=50.00,0.00,0.00\r\n" * 3)
        with pytest.raises(DeviceLost, match="in use by another program"):
            open_imu(first.settings, 0)
        second = Board(tmp_path / "imu")
        first.unplug()
        with pytest.raises(DeviceLost, match="unplugged"):
            imu.read()
    with open_imu(first.settings, 0, imu.rest) as imu:
        assert second.send(imu, b"#YPR=20.00,0.00,0.00\r\n" * 3)[0].yaw == pytest.approx(30)
    second.unplug()
    with pytest.raises(DeviceLost, match="is not there"):
        open_imu(first.settings, 0)
