"""Faults in one running rig, one after the other."""

import os
import signal
import time
from pathlib import Path

import psutil
import pytest

from edge.client.control import request
from edge.errors import EdgeError
from edge.live.discovery import running_rigs
from edge.live.workers.devices import FrameCounter
from edge.messages import Frame
from edge.recording.reader import Recording
from edge.simulation.rig import simulated_bench
from tests.support.live import is_gone, running, until


@pytest.fixture(scope="module")
def bench():
    with simulated_bench(size=(320, 240), motions=("yaw",)) as bench:
        yield bench


@pytest.fixture(scope="module")
def run(bench):
    with running("--config", bench.config) as run:
        yield run


def _frames(path, camera):
    return [m.stamp for m in Recording(path).messages() if isinstance(m, Frame) and m.stamp.camera == camera]


def _strike(run, name, number):
    before = run.health_of(name)
    os.kill(before["pid"], number)
    return before


def _await_restart(run, name, before):
    run.health_of(name, lambda now: now["state"] == "running" and now["restarts"] > before["restarts"])
    assert is_gone(before["pid"])


@pytest.mark.parametrize(
    ("times", "numbers"),
    [
        ([0, 0.1, 0.2, 0.3, 1.3, 1.4], [0, 1, 2, 3, 13, 14]),
        ([0, 0.03, 0.06, 0.09, 0.2, 0.201], [0, 1, 2, 3, 4, 5]),
        ([0, 0.001, 0.5, 1, 1.5, 2], [0, 1, 2, 3, 4, 5]),
    ],
    ids=["a pause is a gap", "a hiccup is none", "nor is a slow camera"],
)
def test_frame_numbers_show_what_a_camera_missed(times, numbers):
    counter = FrameCounter({}, fps=30)
    assert [counter.count(at, reopened=False)[0] for at in times] == numbers


@pytest.mark.parametrize("reopened", [False, True])
def test_a_gap_soon_after_another_shows_too(reopened):
    counter = FrameCounter({}, fps=30)
    for frame in range(30):
        counter.count(frame / 30, reopened=False)
    counter.count(8.0, reopened)
    assert counter.count(8.6, reopened=False)[1] == 17


def test_killed_and_stuck_processes_are_replaced_with_the_calibration_and_no_id_or_number_repeats(run):
    request(run.info.control, "calibrate")
    before = run.fresh_row("fixed", lambda row: row["calibrated"])
    run.fresh_row("helmet", lambda row: row["calibrated"] and row["time"] > before["time"] + 0.5)
    since = len(run.heard)
    faults = {"tracking/fixed": signal.SIGKILL, "features": signal.SIGSTOP, "camera/fixed": signal.SIGKILL}
    faults |= {"classification": signal.SIGKILL, "imu": signal.SIGSTOP}
    processes = run.next("health", lambda h: {p["state"] for p in h["processes"].values()} == {"running"})
    for name, number in faults.items():
        os.kill(processes["processes"][name]["pid"], number)
    for name in faults:
        _await_restart(run, name, processes["processes"][name])
    after = run.fresh_row("fixed", lambda row: row["status"] == "ok" and row["imu_yaw"] is not None)
    assert after["face"] > before["face"]
    assert run.fresh_row("helmet")["calibrated"]
    numbers = [row["frame"] for row in run.bodies("prediction/fixed", since)]
    assert numbers == sorted(set(numbers))
    assert numbers[-1] - numbers[0] > len(numbers)
    assert "The features process stopped making progress" in run.stderr


def test_lost_devices_are_reported_and_picked_up_again_while_the_other_camera_goes_on(run, bench, tmp_path):
    request(run.info.control, "record", path=tmp_path / "gap.mcap")
    run.fresh_row("fixed")
    bench.devices["fixed"].freeze()
    bench.devices["imu"].unplug()
    run.next("health", lambda health: any("fixed camera is lost" in text for text in health["problems"]))
    assert run.health_of("imu", lambda imu: imu["state"] == "lost")["problem"]
    run.fresh_row("helmet", lambda row: row["imu_yaw"] is None)
    for device in bench.devices.values():
        device.replug()
    run.fresh_row("fixed", lambda row: row["imu_yaw"] is not None)
    (path,) = request(run.info.control, "stop_recording")["paths"]
    numbers = [stamp.frame for stamp in _frames(path, "fixed")]
    assert numbers[-1] - numbers[0] > len(numbers) + 15
    assert any(health["problems"] for health in Recording(path).json("health"))


def test_a_killed_recorder_loses_at_most_a_second_and_goes_on_in_a_new_file(run, tmp_path):
    path = tmp_path / "take.mcap"
    take = {"subject": "../x", "expression": "fear", "motion": "yaw"}
    began = request(run.info.control, "record", path=path, take=take)["time"]
    run.fresh_row("fixed", lambda row: row["time"] > began + 1.2)
    before = _strike(run, "recorder", signal.SIGKILL)
    killed = time.monotonic() - run.info.origin.monotonic
    _await_restart(run, "recorder", before)
    run.fresh_row("fixed")
    paths = request(run.info.control, "stop_recording")["paths"]
    assert paths == [str(path), str(tmp_path / "take.2.mcap")]
    assert _frames(path, "fixed")[-1].time > killed - 1 - (before["latency"] or 0)
    assert _frames(paths[1], "fixed")
    assert Recording(paths[1]).header.take.subject == "../x"
    with pytest.raises(EdgeError, match="never overwritten"):
        request(run.info.control, "record", path=path)


def test_a_recording_with_a_deadline_ends_by_itself(run, tmp_path):
    request(run.info.control, "record", path=tmp_path / "brief.mcap", until=run.fresh_row("fixed")["time"])
    run.next(
        "health",
        lambda health: not health["recording"] and Recording(tmp_path / "brief.mcap").frames is not None,
    )
    assert request(run.info.control, "stop_recording")["paths"] == [str(tmp_path / "brief.mcap")]
    with pytest.raises(EdgeError, match="Nothing is being recorded"):
        request(run.info.control, "stop_recording")


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs prlimit")
def test_a_full_disk_ends_the_recording_and_says_so_while_predictions_go_on(run, tmp_path):
    psutil.Process(run.health_of("recorder")["pid"]).rlimit(psutil.RLIMIT_FSIZE, (900_000, 900_000))
    request(run.info.control, "record", path=tmp_path / "full.mcap")
    health = run.next("health", lambda health: any("ended early" in text for text in health["problems"]))
    assert health["recording"] is None
    run.fresh_row("fixed")
    assert _frames(tmp_path / "full.mcap", "fixed")
    with pytest.raises(EdgeError, match="ended early"):
        request(run.info.control, "stop_recording")


def test_a_second_run_cannot_take_the_address_of_the_first(run, bench, edge_command):
    done = edge_command("run", "--config", bench.config, "--publish", run.info.publish, code=1)
    assert "--publish" in done.stderr


def test_no_child_outlives_a_killed_supervisor(run):
    children = psutil.Process(run.process.pid).children(recursive=True)
    assert len(children) == 8
    children[0].suspend()
    until(lambda: all(psutil.Process(t.id).status() == psutil.STATUS_STOPPED for t in children[0].threads()))
    run.end(signal.SIGKILL, -signal.SIGKILL)
    until(lambda: all(is_gone(child.pid) for child in children))
    assert not Path(run.info.control.removeprefix("ipc://")).parent.exists()
    assert run.info not in running_rigs()
