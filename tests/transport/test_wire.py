"""The messages between processes, and the links that carry them."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from edge.capture.rig import CameraSettings, ImuSettings, Rig
from edge.live.node import Node
from edge.live.options import RunOptions
from edge.live.plan import SUPERVISOR, Launch, Plan
from edge.live.supervisor.preflight import with_links
from edge.messages import Control, Crop, Face, Frame, ImuSample, Origin, Scene, Stamp
from edge.settings import Settings
from edge.transport.links import Publisher, Subscriber, private_endpoints, private_folder
from edge.transport.topics import Start
from edge.transport.wire import MAX_BODY_BYTES, BadMessage, Encoder, decode
from tests.support.live import until

encode = Encoder().encode
STAMP = Stamp("a.mp4", "main", 3, 0.1)
STAMPS = st.builds(Stamp, st.text(), st.text(), st.integers(0, 2**40), st.floats(allow_nan=False))
ARRAYS = arrays(st.sampled_from([np.uint8, np.float32, np.float64, np.bool_]), array_shapes(min_side=0))
POINTS = np.ones((4, 3), np.float32)
FACE = Face(1, "ok", (1, 2, 3, 4), (np.float32(0.5), 0, 0), POINTS, Crop(np.ones((2, 2), np.uint8), POINTS))
SCENE = [bytes(part) for part in encode(Scene(STAMP, (64, 48), (FACE,), (1,)))]


def _sent(message):
    return decode([bytes(part) for part in encode(message)])


@given(st.builds(Frame, STAMPS, st.binary()) | st.builds(Control, st.just(1.5), st.text(), st.just({"a": 1})))
def test_a_message_comes_back_equal(message):
    assert _sent(message) == message


@given(ARRAYS)
def test_an_array_comes_back_equal_and_fit_for_compiled_code(array):
    pixels = _sent(Frame(STAMP, pixels=array.T)).pixels
    np.testing.assert_array_equal(pixels, array.T, strict=True)
    assert pixels.flags.carray


def test_arrays_of_odd_sizes_share_one_buffer():
    odd = np.arange(9, dtype=np.uint8).reshape(3, 3)
    parts = encode((Crop(odd, POINTS), Frame(STAMP, b"jpeg"), POINTS[::2]))
    crop, frame, every_other = decode(parts)
    assert (len(parts), frame.jpeg) == (2, b"jpeg")
    for sent, received in ((odd, crop.pixels), (POINTS, crop.points), (POINTS[::2], every_other)):
        np.testing.assert_array_equal(received, sent, strict=True)


def test_a_plan_keeps_its_paths_and_devices():
    rig = Rig({"fixed": CameraSettings(command=("cat", "-"))}, ImuSettings("/dev/x"))
    settings_ = Settings(neutral=Path("caf\udce9.png"), region=(0, 0, 1, 1))
    plan = Plan(settings_, RunOptions(out=Path("a.csv")), "0", ("fixed",), True, rig)
    assert pickle.loads(pickle.dumps(Launch(plan, "features", 0))).plan == plan


@settings(max_examples=400)
@given(st.integers(0, len(SCENE[0])), st.integers(0, 3), st.binary(max_size=3), st.integers(0, len(SCENE)))
def test_a_damaged_message_is_read_or_refused_and_nothing_else(at, removed, inserted, parts):
    with suppress(BadMessage):
        decode([SCENE[0][:at] + inserted + SCENE[0][at + removed :], *SCENE[1:]][:parts])


@given(st.integers(0, len(SCENE) - 1), st.integers(1, 3))
def test_a_cut_message_is_refused(part, missing):
    with pytest.raises(BadMessage):
        decode([whole[:-missing] if index == part else whole for index, whole in enumerate(SCENE)])


def test_an_array_of_objects_and_a_message_past_the_limit_are_refused():
    with pytest.raises(BadMessage, match="numbers"):
        decode([SCENE[0].replace(b"<f4", b"|O8"), *SCENE[1:]])
    with pytest.raises(BadMessage, match="limit"):
        encode(Control(0, "mark", {"text": "x" * MAX_BODY_BYTES}))


def test_a_listener_that_lags_never_holds_up_the_sender_and_counts_its_losses():
    with private_folder() as folder:
        endpoint = private_endpoints(folder, ["imu"])["imu"]
        with closing(Publisher("imu", endpoint, depth=4)) as sender, closing(Subscriber(depth=4)) as listener:
            listener.listen(ImuSample)
            listener.connect([endpoint], "recorder")
            until(lambda: sender.listeners() == ("recorder",))
            times = []

            def caught_up(number):
                times.extend(sample.time for sample in listener.receive(0.01))
                sender.send(ImuSample(next(number), 0, 0, 0))
                return times and times[-1] >= 500

            for number in range(500):
                sender.send(ImuSample(number, 0, 0, 0, "x" * 10_000))
            later = iter(range(500, 10**6))
            until(lambda: caught_up(later))
    assert times[0] == 0
    assert 0 < listener.lost == times[-1] + 1 - len(times)


def test_the_end_reaches_a_follower_whose_queue_was_full():
    with private_folder() as folder:
        rig = Rig({"main": CameraSettings()})
        plan = with_links(Plan(Settings(), RunOptions(), "0", ("main",), False, rig), folder)
        camera, tracking = (Node(Launch(plan, name, 0)) for name in ("camera/main", "tracking/main"))
        tracking.listen(Frame)
        with (
            closing(Publisher(SUPERVISOR, plan.links[SUPERVISOR])) as supervisor,
            ThreadPoolExecutor() as pool,
        ):
            for node in (tracking, camera):
                starting, start = pool.submit(node.start), Start(node.process.name, Origin(0, 0), None)
                until(lambda starting=starting, start=start: supervisor.send(start) or starting.done())
            until(lambda: camera.send(Frame(STAMP, b"")) or tracking.receive(0))
            for _ in range(400):
                camera.send(Frame(STAMP, bytes(100_000)))
            closed, heard = pool.submit(camera.close), []
            until(lambda: heard.extend(tracking.receive()) or tracking.ended, 30)
            tracking.close()
            closed.result()
    assert 0 < len(heard) < 400
