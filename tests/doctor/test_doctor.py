"""`edge doctor`, on real pipes and terminals."""

import os
import re
import subprocess
import sys
import threading
import tty

import pytest

from edge.capture.rig import CameraSettings, ImuSettings
from edge.doctor import devices, machine
from edge.doctor.report import examine
from edge.settings import Settings
from tests.conftest import EDGE
from tests.support.imu_boards import lines

CAMERA = """
import cv2, itertools, numpy, sys, time
for level in itertools.cycle([0, 255]):
    sys.stdout.buffer.write(cv2.imencode(".jpg", numpy.full((240, 320, 3), level, "uint8"))[1].tobytes())
    sys.stdout.flush()
    time.sleep(0.05)
"""


def camera(**settings):
    return CameraSettings(driver="stream", command=(sys.executable, "-c", CAMERA), **settings)


@pytest.fixture(autouse=True)
def short_trials_and_no_other_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(devices, "TRIAL_SECONDS", 0.6)


def test_cameras_are_judged_by_what_they_deliver():
    cameras = {"helmet": camera(fps=2), "fixed": camera(fps=240)}
    (helmet, fixed, skew), deliveries = devices.try_cameras(cameras)
    assert (helmet.verdict, fixed.verdict, skew.subject) == ("ok", "FAIL", "skew")
    assert "320x240" in helmet.text and "short of 240" in fixed.text
    assert all(2 < delivery.rate < 60 for delivery in deliveries)


def test_an_absent_camera_does_not_hold_up_the_other(tmp_path):
    cameras = {
        "helmet": camera(width=640, height=480),
        "fixed": CameraSettings(str(tmp_path / "no"), "stream"),
    }
    (helmet, fixed), _ = devices.try_cameras(cameras)
    assert "not the size asked for" in helmet.text and "Plug it in" in fixed.text


@pytest.mark.parametrize(
    ("forward", "verdict", "text"), [("x", "ok", "ros firmware"), ("z", "FAIL", "vertical")]
)
def test_the_imus_firmware_and_mounting_are_reported(forward, verdict, text):
    master, slave = os.openpty()
    tty.setraw(slave)
    done = threading.Event()

    def play():
        for _, line in lines("ros", 60):
            os.write(master, f"{line}\r\n".encode())
            if done.wait(0.01):
                return

    player = threading.Thread(target=play)
    player.start()
    finding = devices.try_imu(ImuSettings(os.ttyname(slave), forward=forward))
    done.set()
    player.join()
    os.close(master)
    os.close(slave)
    assert finding.verdict == verdict and text in finding.text


@pytest.mark.parametrize(
    ("said", "verdict", "text"),
    [
        ("throttled=0x0", "ok", "None since"),
        ("throttled=0x50005", "FAIL", "too little voltage now"),
        ("throttled=0x60000", "FAIL", "Heat has slowed the Pi since it booted"),
        ("VCHI initialization failed", "FAIL", "usermod"),
    ],
)
def test_throttling_names_its_cause(tmp_path, monkeypatch, said, verdict, text):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert machine.check_throttling().verdict == "note"
    (tmp_path / "vcgencmd").write_text(f"#!/bin/sh\necho {said}\n")
    (tmp_path / "vcgencmd").chmod(0o755)
    finding = machine.check_throttling()
    assert finding.verdict == verdict and text in finding.text


def test_the_disk_must_hold_a_session(tmp_path):
    assert machine.check_disk(tmp_path / "not" / "yet", 1).verdict == "ok"
    assert "Free some space" in machine.check_disk(tmp_path, 1e15).text
    (tmp_path / "file").touch()
    assert "cannot write" in machine.check_disk(tmp_path / "file", 1).text


@pytest.mark.parametrize(
    ("seconds", "rates", "cores", "verdict"),
    [(0.02, [30, 30], 4, "ok"), (0.02, [30, 30], 1, "FAIL"), (0.04, [30], 8, "FAIL")],
)
def test_speed_is_judged_for_each_camera_and_for_all(seconds, rates, cores, verdict):
    assert machine.check_speed(lambda _: seconds, (1920, 1080), rates, cores).verdict == verdict


@pytest.mark.parametrize(
    ("fixed", "advice"),
    [
        (0.005, "width = 1280, height = 720 and fps = 30"),
        (0.03, "width = 640, height = 480 and fps = 25"),
        (0.5, "at any usual size"),
    ],
)
def test_a_slow_machine_is_told_a_size_and_rate_that_it_can_hold(fixed, advice):
    def cost(size):
        return fixed + size[0] * size[1] * 1.4e-8

    assert advice in machine.check_speed(cost, (1920, 1080), [30, 30], 4).text


def test_the_command_reports_every_check_and_fails_for_a_missing_device(edge_command, tmp_path):
    (tmp_path / "rig.toml").write_text(
        f'[fixed]\ndevice = "{tmp_path}/cam"\n[imu]\nport = "{tmp_path}/tty"\n'
    )
    report = edge_command("doctor", "--config", tmp_path / "rig.toml", code=1).stdout
    verdicts = {line.split()[1]: line.split()[0] for line in report.splitlines() if line[0] != " "}
    assert (verdicts["models"], verdicts["fixed"], verdicts["imu"]) == ("ok", "FAIL", "FAIL")
    assert verdicts.keys() >= {"camera", "serial", "disk", "throttling", "speed"}
    assert "--config" in edge_command("doctor", tmp_path / "rig.toml", code=2).stderr


def test_a_running_rig_is_reported_with_its_dashboard_and_keeps_its_camera(tmp_path, monkeypatch):
    config = tmp_path / "rig.toml"
    config.write_text(f'[helmet]\ndevice = "{tmp_path}/cam"\n')
    anywhere = ["--publish", "tcp://127.0.0.1:*", "--control", "tcp://127.0.0.1:*"]
    command = [
        *EDGE,
        "run",
        "--config",
        config,
        "--dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        *anywhere,
    ]
    monkeypatch.setattr(devices, "try_cameras", lambda _: pytest.fail("It opened a running rig's camera."))
    monkeypatch.setattr(machine, "frame_seconds", lambda *_: 0.001)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert any("is not there" in line for line in run.stderr)
            found = {finding.subject: finding for finding in examine(None, config, tmp_path, Settings())}
        finally:
            run.terminate()
            run.communicate()
    assert re.fullmatch(r"http://127\.0\.0\.1:[1-9]\d*/\?token=\w+", found["dashboard"].text)
    assert found["helmet"].verdict == "FAIL" and "is not there" in found["helmet"].text
