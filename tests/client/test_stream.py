"""The public sockets and their clients, without the stages behind them."""

import json
import math
import queue
import socket
import stat
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, groupby, islice, product
from operator import itemgetter

import msgpack
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

import edge
from edge.capture.rig import Rig
from edge.client import keys
from edge.client import subscription as client
from edge.client.endpoints import require_keys
from edge.errors import EdgeError, UsageError
from edge.live.options import RunOptions
from edge.live.plan import Plan
from edge.live.supervisor.console import Console
from edge.live.supervisor.control import MAX_MARK_LENGTH, parse
from edge.live.supervisor.health import Monitor, Views
from edge.live.supervisor.outputs import Sockets
from edge.live.supervisor.preflight import with_links
from edge.live.supervisor.process_group import ProcessGroup
from edge.live.supervisor.storage.recordings import Recordings
from edge.messages import Origin, Stamp
from edge.settings import Settings
from edge.transport.links import private_folder
from edge.transport.topics import Result
from tests.conftest import EDGE
from tests.support.in_process import edge_here
from tests.support.live import ANY_PORT, started, until


@contextmanager
def public_sockets(publish=ANY_PORT, folder=None):
    options = RunOptions(publish=publish, control=ANY_PORT, keys=folder)
    with ExitStack() as cleanup:
        plan = Plan(Settings(), options, "test", ("main",), imu=False)
        yield Sockets(with_links(plan, cleanup.enter_context(private_folder())), cleanup)


@contextmanager
def streaming(sockets, cameras=("main",), faces=1):
    """Publishes frames at 200 a second, and yields the list of the frame numbers sent."""
    sent, stop = [], threading.Event()

    def publish():
        for frame in count():
            for camera, face in product(cameras, range(faces)):
                sockets.publish(
                    f"prediction/{camera}", {"camera": camera, "frame": frame, "faces": 5, "face": face}
                )
            sent.append(frame)
            if stop.wait(0.005):
                return

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield sent
    finally:
        stop.set()
        thread.join()


def test_only_a_listed_client_receives_anything(tmp_path, edge_command):
    rig = tmp_path / "rig"
    listed = edge_command("keys", rig, "--client", "laptop").stdout.strip()
    struck_off = keys.create(rig, "old")
    (rig / "allowed/old.key").unlink()
    assert all(stat.S_IMODE(path.stat().st_mode) == 0o600 for path in rig.rglob("*.key*"))
    with public_sockets(folder=rig) as sockets, streaming(sockets):
        refused = [edge.subscribe(sockets.publishes_on, keys=key, timeout=0.3) for key in (None, struck_off)]
        for key in (listed, rig):
            assert next(edge.subscribe(sockets.publishes_on, keys=key, timeout=60))["face"] == 0
        for rows, key in zip(refused, (None, struck_off), strict=True):
            with pytest.raises(EdgeError, match="other keys"):
                next(rows)
            with pytest.raises(EdgeError, match="No answer"):
                edge.mark("x", sockets.marks_on, keys=key, timeout=0.2)
        assert not sockets.public_control.poll(0)

        def arrives():
            with suppress(EdgeError):  # Nobody answers here.
                edge.mark("x", sockets.marks_on, keys=listed, timeout=0.5)
            return sockets.public_control.poll(100)

        assert until(arrives)


def test_keys_are_never_overwritten_and_a_name_is_no_path(tmp_path):
    keys.create(tmp_path, "laptop")
    for name in (None, "laptop", "../x"):
        with pytest.raises(UsageError):
            keys.create(tmp_path, name)


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "[::]", "eth0", "192.0.2.1", "127.0.0.1.example"])
def test_an_address_beyond_loopback_needs_keys(host):
    with pytest.raises(UsageError, match="edge keys"):
        require_keys(f"tcp://{host}:5570", "--publish", None)


def test_a_slow_reader_with_latest_gets_the_newest_row_and_a_fast_one_loses_none():
    with public_sockets() as sockets, streaming(sockets) as sent:
        fast, slow = edge.subscribe(sockets.publishes_on), edge.subscribe(sockets.publishes_on, latest=True)
        with started(*EDGE, "subscribe", sockets.publishes_on, "--latest", stdout=subprocess.PIPE) as piped:
            piped.stdout.readline()
            frames = [next(fast)["frame"]]
            for read in (lambda: next(slow), lambda: json.loads(piped.stdout.readline())) * 2:
                stale = sent[-1] + 20
                while frames[-1] < stale + 80:
                    frames.append(next(fast)["frame"])
                assert read()["frame"] > stale
    assert frames == list(range(frames[0], frames[-1] + 1))


@pytest.mark.parametrize("piped", [False, True])
def test_with_latest_a_slow_reader_gets_whole_frames_of_every_camera(piped):
    """Each frame has three of the five faces seen, as when --faces cuts."""
    with public_sockets() as sockets, streaming(sockets, ("helmet", "fixed"), faces=3), ExitStack() as stack:
        rows = edge.subscribe(sockets.publishes_on, latest=True)
        if piped:
            command = (*EDGE, "subscribe", sockets.publishes_on, "--latest")
            rows = map(
                json.loads, stack.enter_context(started(*command, stdout=subprocess.PIPE, bufsize=0)).stdout
            )
        read = [time.sleep(0.02) or row for row in islice(rows, 45)]
    frames = [
        (key, [row["face"] for row in group]) for key, group in groupby(read, itemgetter("camera", "frame"))
    ]
    assert [faces for _, faces in frames[1:-1]] == [[0, 1, 2]] * (
        len(frames) - 2
    )  # The first may have begun.
    for camera in ("helmet", "fixed"):
        numbers = [number for (name, number), _ in frames if name == camera]
        assert len(numbers) >= 5
        assert numbers[-1] - numbers[0] > len(numbers)


@pytest.mark.parametrize("name", ["keep.jsonl", "keep.csv"])
def test_a_subscriber_that_fails_to_start_keeps_the_earlier_file(name, tmp_path):
    (tmp_path / name).write_text("kept")
    edge_here("subscribe", "--keys", tmp_path / "absent", "--out", tmp_path / name, "--force", code=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_a_subscriber_outlasts_a_stop_a_silence_and_an_oversize_message(monkeypatch):
    monkeypatch.setattr(client, "SILENCE", 0.2)
    notices, frames = [], queue.SimpleQueue()
    with private_folder() as folder:
        endpoint = f"ipc://{folder}/stream" if hasattr(socket, "AF_UNIX") else pytest.skip("needs ipc")
        stream = client.messages(endpoint, ["prediction"], notice=notices.append)
        reader = threading.Thread(target=lambda: [frames.put(row["frame"]) for _, row in stream], daemon=True)
        reader.start()

        def repeat(sockets, topic, body, done):
            until(lambda: sockets.publish(topic, body) or done())

        def heard(frame):
            return lambda: not frames.empty() and frames.get() == frame

        with public_sockets(endpoint) as sockets:
            repeat(sockets, "prediction/main", {"frame": 1}, heard(1))
            repeat(sockets, "end", {"reason": "stopped"}, lambda: any("stopped" in text for text in notices))
        until(lambda: "Nothing from" in notices[-1])
        with public_sockets(endpoint) as sockets:
            repeat(sockets, "prediction/main", {"frame": 2}, heard(2))
            sockets.publish("prediction/main", {"frame": "x" * 2**21})
            repeat(sockets, "prediction/main", {"frame": 3}, heard(3))
            repeat(sockets, "end", {"reason": "finished"}, lambda: not reader.is_alive())


def test_imu_samples_are_wanted_only_while_a_subscription_covers_them():
    with public_sockets() as sockets, zmq.Context.instance().socket(zmq.SUB) as subscriber:
        subscriber.connect(sockets.publishes_on)
        for change, topic, wanted in [
            (subscriber.subscribe, "prediction", False),
            (subscriber.subscribe, "imu", True),
            (subscriber.subscribe, "", True),
            (subscriber.unsubscribe, "imu", True),
            (subscriber.unsubscribe, "", False),
        ]:
            change(topic)
            assert sockets.stream.poll(60_000)
            assert sockets.imu_is_wanted() == wanted


def test_a_stream_of_another_kind_is_named_as_such():
    with zmq.Context() as context, context.socket(zmq.XPUB) as other:
        other.bind(ANY_PORT)
        rows = edge.subscribe(other.last_endpoint.decode())
        while other.recv() != b"\x01prediction":
            pass
        other.send(b"prediction: 3")
        with pytest.raises(EdgeError, match="not the stream"):
            next(rows)


def test_a_subscriber_loads_no_heavy_library():
    script = (
        "import sys, edge; edge.subscribe, edge.mark; print({'numpy', 'cv2', 'psutil'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout.strip() == b"set()"


_VALUES = st.none() | st.text() | st.floats() | st.integers(-9, 9) | st.lists(st.binary(), max_size=2)
_REQUESTS = st.fixed_dictionaries(
    {"command": st.sampled_from(["mark", "record", "calibrate"]) | _VALUES},
    optional=dict.fromkeys(["text", "time", "path"], _VALUES),
)


@given(st.binary() | _REQUESTS.map(msgpack.packb))
def test_a_public_request_is_a_plain_mark_or_is_refused(request_bytes):
    with suppress(UsageError):
        command, arguments = parse(request_bytes, public=True)
        assert math.isfinite(arguments.pop("time", 0))
        assert (command, list(arguments), type(arguments["text"])) == ("mark", ["text"], str)


def test_a_marker_past_the_limit_is_refused():
    with pytest.raises(UsageError, match=str(MAX_MARK_LENGTH)):
        parse(msgpack.packb({"command": "mark", "text": "x" * (MAX_MARK_LENGTH + 1)}), public=True)


def test_a_jump_of_the_date_is_said_once_and_shows_in_health(capsys):
    plan = Plan(Settings(), RunOptions(), "rig", (), False, Rig())
    monitor, console = Monitor(plan, ProcessGroup(plan, None, print), Recordings(*[None] * 4)), Console()
    for now in (10, 10.1):
        health = monitor.health("running", now, Origin(0, time.time() - now - 86400))
        console.report(health, monitor)
    console.close()
    assert (health["time"], health["clock_shift"]) == (10.1, pytest.approx(86400, abs=4))
    assert capsys.readouterr().err.count("The date was set") == 1


def test_agreement_and_skew_pair_the_cameras_by_nearest_time():
    views = Views()
    for frame, fixed in enumerate(["fear", "fear", "anger", None, "fear"]):
        for camera, lag, expression in (("helmet", 0, "fear"), ("fixed", 0.004, fixed)):
            rows = ({"width": 20, "expression": "disgust"}, {"width": 90, "expression": expression})
            views.note(Result(Stamp("", camera, frame, frame / 30 + lag), rows))
    assert views.compare(1) == {"skew": pytest.approx(0.004), "agreement": 0.75}
    assert views.compare(60) == {"skew": None, "agreement": None}
