"""Faults in one running rig, one after the other."""

import os
import re
import signal
import threading
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

from edge.client.control import request
from edge.errors import EdgeError
from edge.live.discovery import running_rigs
from edge.live.spool import Spool
from edge.live.workers.camera import FrameCounter
from edge.messages import Frame
from edge.recording.reader import Recording
from edge.simulation.rig import simulated_bench
from edge.transport.states import CameraState
from tests.support.live import is_gone, running, until
from tests.support.media import read_csv

# The disk stands still while the file `stalled` exists, and memory has run out while `full` does too.
# benchmarks/faults.py freezes a real file system, which takes root.
STALLING_DISK = """
import os, time
from edge.live.spool import Spool
from edge.rows.formats import _Csv
here = os.path.dirname(__file__)
def stalling(write):
    def stalled(*arguments):
        while os.path.exists(f"{here}/stalled"):
            time.sleep(0.02)
        write(*arguments)
    return stalled
os.fsync, _Csv.flush = stalling(os.fsync), stalling(_Csv.flush)
Spool.is_full = property(lambda spool: not spool.is_idle and os.path.exists(f"{here}/full"))
"""
# What the real one does when it is imported, on a machine that then turns out to have no GPIO.
LGPIO = """
import os
os.chdir(os.environ["LG_WD"])
open("imported", "w").close()
raise ImportError("no GPIO here")
"""


@pytest.fixture(scope="module")
def bench():
    with simulated_bench(size=(320, 240), motions=("yaw",)) as bench:
        for camera in ("helmet", "fixed"):  # Ten frames a second leave a busy machine time for the restarts.
            bench.devices[camera].loop.items = bench.devices[camera].loop.items[::3]
        yield bench


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The run's working folder, which also holds what its processes import first."""
    folder = tmp_path_factory.mktemp("run")
    (folder / "sitecustomize.py").write_text(STALLING_DISK)
    (folder / "lgpio.py").write_text(LGPIO)
    (folder / "elsewhere").mkdir()
    return folder


@pytest.fixture(scope="module")
def run(bench, folder):
    (folder / "rig.toml").write_text(f"{bench.config.read_text()}\n[leds]\n")
    env = os.environ | {"PYTHONPATH": str(folder), "LG_WD": str(folder / "elsewhere")}
    with running("--config", "rig.toml", "--out", "rows.parquet", cwd=folder, env=env) as run:
        yield run


@contextmanager
def _flag(path):
    path.touch()
    try:
        yield
    finally:
        path.unlink()


def _mark(run, text):
    reply = request(run.info.marks, "mark", text=text)
    assert reply["kept"]
    return reply["time"], text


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
        ([0, 0.2, 0.4, 0.6, 1.19, 1.39], [0, 1, 2, 3, 6, 7]),
    ],
    ids=["a pause is a gap", "a hiccup is none", "nor is a slow camera", "which can miss two frames too"],
)
def test_frame_numbers_show_what_a_camera_missed(times, numbers):
    counter = FrameCounter(CameraState(), fps=30)
    assert [counter.count(at, reopened=False)[0] for at in times] == numbers


@pytest.mark.parametrize("reopened", [False, True])
def test_a_gap_soon_after_another_shows_too(reopened):
    counter = FrameCounter(CameraState(), fps=30)
    for frame in range(30):
        counter.count(frame / 30, reopened=False)
    counter.count(8.0, reopened)
    assert counter.count(8.6, reopened=False)[1] == 17


def test_killed_and_stuck_processes_are_replaced_with_the_calibration_and_no_id_or_number_repeats(run):
    assert request(run.info.control, "calibrate", allow_smile=True)["cameras"] == ["helmet", "fixed"]
    before = run.fresh_row("fixed", lambda row: row["calibrated"])
    run.fresh_row("helmet", lambda row: row["calibrated"] and row["time"] > before["time"] + 0.5)
    run.next("health", lambda health: health["calibrated"] == ["fixed", "helmet"])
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
    assert run.fresh_row("helmet", lambda row: row["status"] == "ok" and row["calibrated"])
    numbers = [row["frame"] for row in run.bodies("prediction/fixed", since)]
    assert numbers == sorted(set(numbers))
    assert numbers[-1] - numbers[0] > len(numbers)
    assert "The features process stopped making progress" in run.stderr


def test_a_recording_holds_the_resting_faces_in_force_and_they_can_be_cleared(run, tmp_path):
    if not run.next("health")["calibrated"]:  # The test before leaves it so.
        request(run.info.control, "calibrate", allow_smile=True)
        run.next("health", lambda health: health["calibrated"] == ["fixed", "helmet"])
    request(run.info.control, "record", path=tmp_path / "a.mcap")
    cleared = request(run.info.control, "clear_calibration")["time"]
    assert not run.fresh_row("fixed")["calibrated"]
    assert run.bodies("health")[-1]["calibrated"] == []
    request(run.info.control, "stop_recording")
    recording = Recording(tmp_path / "a.mcap")
    faces = list(recording.replay())[:2]
    assert sorted(face.camera for face in faces) == ["fixed", "helmet"]
    assert faces[0].crops[0].points.shape == (468, 3)
    assert not recording.resting_faces(cleared + 0.001)


def test_a_calibration_that_a_restart_cuts_off_is_reported(run):
    before = run.health_of("classification")
    request(run.info.control, "calibrate", camera="fixed", face=-1)  # It waits 5 s for such a face.
    os.kill(before["pid"], signal.SIGKILL)
    run.until(lambda: "fixed camera was not calibrated. The classification process failed" in run.stderr)
    _await_restart(run, "classification", before)


def test_a_frozen_imu_is_not_shown_as_running_and_cannot_be_zeroed(run, bench):
    bench.devices["imu"].freeze()
    assert run.health_of("imu", lambda imu: imu["state"] == "lost")["problem"].startswith("The IMU")
    with pytest.raises(EdgeError, match="cannot be zeroed"):
        request(run.info.control, "zero_imu")
    bench.devices["imu"].replug()
    run.health_of("imu")


def test_lost_devices_are_reported_and_picked_up_again_while_the_other_camera_goes_on(run, bench, tmp_path):
    request(run.info.control, "record", path=tmp_path / "gap.mcap")
    run.fresh_row("fixed")
    bench.devices["fixed"].freeze()
    bench.devices["imu"].unplug()
    run.next("health", lambda health: any("fixed camera is lost" in text for text in health["problems"]))
    assert run.health_of("imu", lambda imu: imu["state"] == "lost")["problem"]
    assert any(text.startswith("The IMU") for text in run.bodies("health")[-1]["problems"])
    assert request(run.info.control, "calibrate")["cameras"] == ["helmet"]
    with pytest.raises(EdgeError, match="no picture from the fixed camera"):
        request(run.info.control, "calibrate", camera="fixed")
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
    markers = [_mark(run, "just after the kill")]
    _await_restart(run, "recorder", before)
    markers.append(_mark(run, "after the restart"))
    run.fresh_row("fixed")
    paths = request(run.info.control, "stop_recording")["paths"]
    assert paths == [str(path), str(tmp_path / "take.2.mcap")]
    times = [stamp.time for stamp in _frames(path, "fixed")]
    assert max(at for at in times if at < killed) > killed - 1 - (before["latency"] or 0)
    assert times[-1] > markers[-1][0]
    assert Recording(path).markers() == markers
    assert Recording(paths[1]).header.take.subject == "../x"
    with pytest.raises(EdgeError, match="never overwritten"):
        request(run.info.control, "record", path=path)


def test_a_hung_recorder_loses_no_marker_and_a_stop_waits_for_its_successor(run, tmp_path):
    request(run.info.control, "record", path=tmp_path / "a.mcap")
    markers = [_mark(run, "before")]
    _strike(run, "recorder", signal.SIGSTOP)
    markers.append(_mark(run, "just after"))
    assert len(request(run.info.control, "stop_recording", timeout=120)["paths"]) == 2
    assert Recording(tmp_path / "a.mcap").markers() == markers
    assert not request(run.info.marks, "mark", text="too late")["kept"]
    health = run.next("health")
    assert (health["recording"], health["recording_since"]) == (None, None)
    assert "recorder was restarted" in health["last_recording"]["error"]


def test_a_stalled_disk_holds_up_nothing_and_what_is_lost_beyond_memory_is_counted(run, folder, tmp_path):
    began = request(run.info.control, "record", path=tmp_path / "a.mcap")["time"]
    with _flag(folder / "stalled"):
        run.next("health", lambda health: any("waits in memory" in text for text in health["problems"]))
        first = run.fresh_row("fixed")
        markers = [_mark(run, "stalled")]
        ridden_out = run.fresh_row("fixed")
        assert began < first["time"] < markers[0][0] < ridden_out["time"]
        run.fresh_row("fixed", lambda row: row["time"] > ridden_out["time"] + 0.3)
        with _flag(folder / "full"):
            run.next("health", lambda health: sum("are missing" in text for text in health["problems"]) == 2)
            markers.append(_mark(run, "full"))
    run.fresh_row("fixed")
    request(run.info.control, "stop_recording")
    assert Recording(tmp_path / "a.mcap").markers() == markers
    stored = {stamp.frame for stamp in _frames(tmp_path / "a.mcap", "fixed")}
    rows = [row for row in run.bodies("prediction/fixed") if began + 1 < row["time"] <= ridden_out["time"]]
    assert stored >= {row["frame"] for row in rows}
    error = run.next("health")["last_recording"]["error"]
    assert re.search(r"[1-9]\d* frames and \d+ other messages were lost while the disk stalled", error)


def test_a_spool_is_full_only_past_both_its_size_and_its_time(monkeypatch):
    spool, stalled = Spool("test"), threading.Event()
    spool.submit(stalled.wait, 2**28)
    monkeypatch.setattr("edge.live.spool.MAX_SECONDS", 0)
    assert not spool.is_full
    spool.submit(lambda: "second", 1)
    assert spool.is_full
    monkeypatch.setattr("edge.live.spool.MAX_SECONDS", 3600)
    assert not spool.is_full
    stalled.set()
    spool.close()
    assert (spool.collect(), spool.size, spool.is_idle) == ([True, "second"], 0, True)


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
def test_at_a_size_limit_it_goes_on_in_parts_and_with_no_room_at_all_it_ends_and_says_so(
    run, folder, tmp_path
):
    recorder = psutil.Process(run.health_of("recorder")["pid"])
    recorder.rlimit(psutil.RLIMIT_FSIZE, (120_000, psutil.RLIM_INFINITY))
    request(run.info.control, "record", path=tmp_path / "full.mcap")
    run.until((tmp_path / "full.4.mcap").exists)
    with _flag(folder / "stalled"):  # so that the marker is accepted, and then finds no room
        run.next("health", lambda health: any("waits in memory" in text for text in health["problems"]))
        recorder.rlimit(psutil.RLIMIT_FSIZE, (100, psutil.RLIM_INFINITY))
        markers = [_mark(run, "no room")]
    health = run.next("health", lambda health: any("ended early" in text for text in health["problems"]))
    run.until(lambda: Recording(tmp_path / "full.mcap").markers() == markers)
    assert health["recording"] is None
    run.fresh_row("fixed")
    recorder.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    assert not any("Errno" in text for text in health["problems"])
    frames = _frames(tmp_path / "full.mcap", "fixed")
    seen = {row["frame"] for row in run.bodies("prediction/fixed")}
    assert len(frames) > 5
    assert not any(seen.intersection(range(one.frame + 1, other.frame)) for one, other in pairwise(frames))
    with pytest.raises(EdgeError, match="ended early"):
        request(run.info.control, "stop_recording")


def test_a_second_run_cannot_take_the_address_of_the_first(run, bench, edge_command):
    done = edge_command("run", "--config", bench.config, "--publish", run.info.publish, code=1)
    assert "--publish" in done.stderr


def test_the_run_outlives_its_fork_server_and_can_still_replace_a_process(run):
    (server,) = psutil.Process(run.process.pid).children()
    server.suspend()
    _await_restart(run, "imu", _strike(run, "imu", signal.SIGKILL))
    assert is_gone(server.pid)
    assert run.fresh_row("fixed", lambda row: row["imu_yaw"] is not None)


def test_a_killed_supervisor_leaves_its_rows_and_a_finished_recording_and_no_child(run, folder):
    request(run.info.control, "record", path="last.mcap")
    markers = [_mark(run, "last")]
    children = [psutil.Process(process["pid"]) for process in run.next("health")["processes"].values()]
    children += psutil.Process(run.process.pid).children()
    assert len(children) == 9
    (imu := psutil.Process(run.health_of("imu")["pid"])).suspend()
    until(lambda: all(psutil.Process(t.id).status() == psutil.STATUS_STOPPED for t in imu.threads()))
    run.end(signal.SIGKILL, -signal.SIGKILL)
    until(lambda: all(is_gone(child.pid) for child in children))
    assert not Path(run.info.control.removeprefix("ipc://")).parent.exists()
    assert run.info not in running_rigs()
    assert Recording(folder / "last.mcap").markers() == markers
    assert len(read_csv(folder / "rows.partial.csv")) > 100
    assert not (folder / "rows.parquet").exists()
    assert [path.name for path in (folder / "elsewhere").iterdir()] == ["imported"]
