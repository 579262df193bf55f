"""One session on the simulated rig, with everything on: what it streams, records and replays."""

import json
import os
import signal
import socket
import stat
import sys
import tempfile
import time
import tracemalloc
import uuid
from itertools import takewhile
from pathlib import Path
from subprocess import PIPE
from types import SimpleNamespace

import pytest
from mcap.reader import make_reader

import edge
from edge.client.control import request
from edge.errors import EdgeError
from edge.live.discovery import running_rigs
from edge.messages import Frame, Origin, Stamp
from edge.recording.header import Header
from edge.recording.reader import Recording
from edge.recording.writer import RecordingWriter
from edge.rows.metadata import read_metadata
from edge.settings import ACTIONS
from edge.simulation.rig import simulated_bench
from tests.support.live import ANY_PORTS, is_gone, json_lines, running, started, until

CAMERAS = ("helmet", "fixed")
LOOPBACK_LSL = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {{127.0.0.1}}
[lab]
KnownPeers = {{127.0.0.1}}
SessionID = {}
"""
# A stimulus program: it sends a marker from two seconds ago until the rig has it, and reads the outlets.
LSL_PEER = """
import json, select, sys, time, pylsl
outlet = pylsl.StreamOutlet(pylsl.StreamInfo("stimuli", "Markers", 1, 0, "string", "test"))
found = (pylsl.resolve_byprop("name", name, 1, 100)[0] for name in ("edge-fixed", "edge-markers"))
faces, markers = map(pylsl.StreamInlet, found)
markers.open_stream(100)
labels = faces.info(100).get_channel_labels()
metadata = json.loads(faces.info(100).desc().child_value("edge"))
samples = [faces.pull_sample(100) for _ in range(5)]
assert outlet.wait_for_consumers(100)
outlet.push_sample(["cue"], cue := pylsl.local_clock() - 2)
print(flush=True)
marker = markers.pull_sample(100)
ahead = max(pylsl.local_clock() - time.monotonic() for _ in range(100))
heard = dict(labels=labels, metadata=metadata, samples=samples, cue=cue, marker=marker, ahead=ahead)
print(json.dumps(heard), flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("session")
    (folder / "lsl.cfg").write_text(LOOPBACK_LSL.format(uuid.uuid4()))
    paths = SimpleNamespace(rows=folder / "live.jsonl", recording=folder / "session.mcap")
    with (
        tempfile.TemporaryDirectory() as short,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        simulated_bench(size=(320, 240), motions=("yaw",)) as bench,
    ):
        for camera in CAMERAS:  # Six frames a second, so that even a busy machine drops none.
            bench.devices[camera].loop.items = bench.devices[camera].loop.items[::5]
        systemd.bind(f"{short}/notify")
        systemd.setblocking(False)
        env = os.environ | {"NOTIFY_SOCKET": f"{short}/notify", "LSLAPICFG": str(folder / "lsl.cfg")}
        arguments = ("--config", bench.config, "--out", paths.rows, "--record", paths.recording)
        with (
            running(*arguments, "--lsl", "--lsl-markers", "stimuli", env=env) as run,
            started(sys.executable, "-c", LSL_PEER, env=env, stdin=PIPE, stdout=PIPE) as peer,
        ):
            notices = _notices(systemd)
            run.fresh_row("fixed", lambda row: row["imu_yaw"] is not None)
            request(run.info.control, "zero_imu")
            calibrated = request(run.info.control, "calibrate", allow_smile=True)["time"]
            peer.stdout.readline()
            run.until(lambda: run.bodies("marker"))
            marked = edge.mark("<script>../é", run.info.marks, time=(seen := run.fresh_row("fixed"))["time"])
            lsl = json.loads(peer.stdout.readline())
            refusals = [
                _refusal(run.info.marks, "calibrate"),
                _refusal(run.info.control, "record", path="x.mcap"),
                _refusal(run.info.marks, "mark", text="by the wrong clock", time=time.time()),
            ]
            run.fresh_row("helmet", lambda row: row["calibrated"])
            health = run.next("health", lambda health: health["agreement"] is not None)
            notices += _notices(systemd)
            run.end(signal.SIGTERM)
            notices += _notices(systemd)
            until(lambda: run.bodies("end"))
    return SimpleNamespace(**locals())


def _notices(systemd):
    lines = []
    while True:
        try:
            lines += systemd.recv(4096).decode().splitlines()
        except BlockingIOError:
            return lines


def _refusal(endpoint, command, **arguments):
    with pytest.raises(EdgeError) as refused:
        request(endpoint, command, **arguments)
    return str(refused.value)


def _before_any_drop(rows, camera):
    own = enumerate(row | {"source": ""} for row in rows if row["camera"] == camera)
    return [row for _, row in takewhile(lambda pair: pair[0] == pair[1]["frame"], own)]


def test_the_live_run_its_fast_replay_and_analyze_give_the_same_rows(session, edge_command, tmp_path):
    edge_command("run", session.paths.recording, "--fast", "--out", tmp_path / "replay.jsonl", *ANY_PORTS)
    replay, live = json_lines(tmp_path / "replay.jsonl"), json_lines(session.paths.rows)
    assert replay == list(edge.analyze(session.paths.recording))
    assert any(row["calibrated"] for row in replay)
    assert any(abs(row["imu_yaw"] or 0) > 5 for row in replay)
    for camera in CAMERAS:
        undropped = _before_any_drop(live, camera)
        assert undropped
        assert undropped == _before_any_drop(replay, camera)[: len(undropped)]


def test_the_recording_holds_everything_and_opens_in_the_stock_reader(session):
    path = session.paths.recording
    with path.open("rb") as file:
        channels = make_reader(file).get_summary().channels.values()
    assert len(channels) == 8
    recording = Recording(path)
    assert [text for _, text in recording.markers()] == ["cue", "<script>../é"]
    live = [row for row in json_lines(session.paths.rows) if row["camera"] == "fixed"]
    assert list(recording.json("prediction/fixed")) == live
    assert len(recording.header.models["default"]) == 64
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_part_of_a_recording_that_began_mid_run_and_jumps_ten_hours_replays_at_once_in_real_time(
    session, edge_command, tmp_path
):
    recording, out = Recording(session.paths.recording), tmp_path / "rows.jsonl"
    frames = [m for m in recording.messages() if isinstance(m, Frame) and m.stamp.camera == "fixed"]
    times = [8000, 9000, 9000.25, 9000.5, 9000.75, 45_000, 46_000]
    with RecordingWriter(tmp_path / "late.mcap", recording.header) as writer:
        for number, (at, frame) in enumerate(zip(times, frames, strict=False)):
            writer.write(Frame(Stamp("", "fixed", number, at), frame.jpeg))
    flags = ("--start", 8500, "--end", 45_001, "--smooth", 0)
    said = edge_command("run", tmp_path / "late.mcap", "--out", out, *flags, *ANY_PORTS).stderr
    rows = json_lines(out)
    assert [(row["frame"], row["time"]) for row in rows] == list(enumerate(times))[1:-1]
    assert rows[0]["unix_time"] == recording.header.origin.unix + 9000
    assert session.run.info.origin.monotonic < rows[-1]["captured"] < time.monotonic()
    assert "pauses for 359" in said
    assert "--smooth was 0.1 and is now 0" in said
    assert read_metadata(out)["settings"].items() >= {("start", 8500), ("smooth", 0)}


def test_the_stream_carries_markers_imu_health_and_the_end(session):
    run = session.run
    assert run.bodies("marker")[-1] == {"time": session.marked, "text": "<script>../é"}
    assert set(run.bodies("imu")[0]) == {"time", "yaw", "pitch", "roll"}
    assert run.heard[-1] == ("end", {"reason": "stopped"})
    assert session.health["version"] == edge.__version__
    assert session.health["recording"] == str(session.paths.recording)
    assert 0 <= session.health["skew"] <= 0.1
    assert 0 < session.health["processes"]["camera/fixed"]["rate"] < 20


def test_the_public_endpoint_takes_only_marks_and_one_recording_runs_at_a_time(session):
    assert "only `mark`" in session.refusals[0]
    assert "still being recorded" in session.refusals[1]


def test_a_marker_may_bring_its_own_time_on_the_rows_clock(session):
    assert session.marked == session.seen["time"]
    assert "in the rows' seconds" in session.refusals[2]


def test_an_lsl_inlet_gets_named_channels_stamped_with_their_capture(session):
    lsl = session.lsl
    live = {row["frame"]: row for row in json_lines(session.paths.rows) if row["camera"] == "fixed"}
    for values, stamp in lsl["samples"]:
        sample = dict(zip(lsl["labels"], values, strict=True))
        row = live[sample["frame"]]
        assert stamp - lsl["ahead"] == pytest.approx(row["captured"], abs=0.005)
        assert (stamp, sample["yaw"]) == (pytest.approx(row["lsl_time"], abs=1e-6), row["yaw"])
        assert sample["quality"] == row["quality"]
    assert lsl["labels"][-len(ACTIONS) - 3 :] == ["quality", "reason", "intensity", *ACTIONS]
    assert {"file": "live.jsonl", **lsl["metadata"]} == read_metadata(session.paths.rows)
    assert lsl["metadata"]["model"]["sha256"] == Recording(session.paths.recording).header.models["default"]
    zero = session.run.info.origin.lsl
    assert lsl["marker"] == [["<script>../é"], pytest.approx(zero + session.marked, abs=1e-6)]
    assert session.run.bodies("marker")[0]["time"] == pytest.approx(lsl["cue"] - zero, abs=0.05)


def test_systemd_hears_ready_then_the_watchdog_then_stopping(session):
    notices = session.notices
    ready = notices.index("READY=1")
    assert notices[0].startswith("EXTEND_TIMEOUT_USEC=")
    assert notices[ready : notices.index("STOPPING=1")].count("WATCHDOG=1") >= 2


def test_a_clean_stop_leaves_nothing_behind(session):
    info = session.run.info
    assert all(is_gone(process["pid"]) for process in session.health["processes"].values())
    assert not Path(info.control.removeprefix("ipc://")).parent.exists()
    assert info not in running_rigs()


def test_the_demo_ends_with_a_summary(edge_command):
    summary = edge_command("demo", "--seconds", 1.5, *ANY_PORTS).stdout.splitlines()
    assert [line.partition(":")[0] for line in summary[:2]] == list(CAMERAS)
    assert "happiness" in summary[0]


def test_a_long_recording_keeps_little_in_memory_and_is_still_indexed(tmp_path):
    with RecordingWriter(tmp_path / "long.mcap", Header(Origin(0, 0), ("main",))) as writer:
        tracemalloc.start()
        for second in range(1000):
            writer.write(Frame(Stamp("", "main", second, second), b"picture"))
        kept = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert kept < 200_000
    with writer.path.open("rb") as file:
        reader = make_reader(file)
        assert len(reader.get_summary().chunk_indexes) == 1000
        assert [message.sequence for *_, message in reader.iter_messages()] == list(range(1000))
