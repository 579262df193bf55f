import numpy as np
import pytest

from edge.face.pose import angles
from edge.messages import ImuSample
from edge.settings import MOTIONS
from edge.simulation.motion import Performance
from edge.web.protocol.checks import check_gaps, check_take
from edge.web.protocol.script import Pace

TIMELINE = Pace().timeline(100.0)
TIMES = np.arange(TIMELINE.start - 1, TIMELINE.end + 0.3, 1 / 30)
FACE = np.array([0.0, 0.0, -70.0])


def row(frame, **values):
    resting = {
        "status": "ok",
        "x": 500,
        "y": 200,
        "width": 300,
        "height": 360,
        "yaw": 0,
        "pitch": 0,
        "roll": 0,
    }
    return {"frame": frame, "time": TIMES[frame], **resting, **values}


def nobody(frame):
    return dict.fromkeys(row(frame)) | {"frame": frame, "time": TIMES[frame], "status": "no_face"}


def moving(motion, seed=0, imu=True, distance=1000):
    """A fixed camera's rows for the simulator's movement, by pinhole projection."""
    performance = Performance(motion, TIMELINE.end - TIMELINE.start, np.random.default_rng(seed))
    for frame, time in enumerate(TIMES):
        posture = performance.at(time - TIMELINE.start)
        x, _, z = posture.place(FACE)
        scale = 1400 / (z + distance)
        values = dict(zip(("yaw", "pitch", "roll"), posture.pose_from(distance, FACE), strict=True))
        values["imu"] = ImuSample(time, *angles(posture.turn)) if imu else None
        yield row(frame, x=960 + (x - 75) * scale, width=150 * scale, **values)


def verdict(name, rows, motion="static"):
    rows = {camera: list(given) for camera, given in rows.items()}
    imu = [one["imu"] for one in next(iter(rows.values())) if one.get("imu")]
    return next(check for check in check_take(rows, imu, motion, TIMELINE) if check.name == name)


@pytest.mark.parametrize("imu, distance", [(True, 1000), (False, 1000), (False, 550)])
@pytest.mark.parametrize("done", MOTIONS)
def test_a_movement_passes_only_as_itself(done, imu, distance):
    for seed in range(3):
        rows = {"fixed": list(moving(done, seed, imu, distance))}
        assert [asked for asked in MOTIONS if verdict("Movement", rows, asked).passed] == [done]


def test_a_wrong_or_timid_movement_is_named():
    assert "Asked for nodding, saw turning" in verdict("Movement", {"main": moving("yaw")}, "pitch").detail
    timid = [row(frame, yaw=7 * np.sin(frame / 10)) for frame in range(len(TIMES))]
    assert "too small" in verdict("Movement", {"main": timid}, "yaw").detail
    assert not verdict("Movement", {"main": timid}, "static").passed


def test_the_camera_stands_in_for_an_imu_that_falls_silent():
    rows = list(moving("roll"))
    assert "by the IMU" in verdict("Movement", {"fixed": rows}, "roll").detail
    for late in rows[45:]:
        late["imu"] = None
    check = verdict("Movement", {"fixed": rows}, "roll")
    assert check.passed and "by the camera" in check.detail


def test_what_a_helmet_alone_cannot_see_is_not_passed():
    assert verdict("Movement", {"helmet": moving("yaw")}, "yaw").passed
    assert verdict("Movement", {"helmet": moving("tx")}, "tx").passed is None
    assert verdict("Movement", {"helmet": moving("static", imu=False)}, "static").passed is None


def test_a_bystander_is_not_the_participant():
    behind = [row(frame, width=60, status="unreliable", yaw=frame % 50) for frame in range(len(TIMES))]
    checks = check_take({"main": [*moving("static", imu=False), *behind]}, [], "static", TIMELINE)
    assert [(check.name, check.passed) for check in checks] == [("Face", True), ("Movement", True)]


@pytest.mark.parametrize(
    "lost_from, seconds, passed",
    [
        (TIMELINE.start - 1, 0.9, True),
        (TIMELINE.cue, 0.5, True),
        (TIMELINE.held, 0.5, False),
        (0, 999, False),
    ],
)
def test_the_face_must_be_found_above_all_while_held(lost_from, seconds, passed):
    rows = [nobody(n) if 0 <= time - lost_from < seconds else row(n) for n, time in enumerate(TIMES)]
    assert verdict("Face", {"helmet": moving("static"), "fixed": rows}).passed is passed


def test_a_take_with_no_rows_passes_nothing():
    checks = check_take({"helmet": [], "fixed": []}, [], "static", TIMELINE)
    assert [check.passed for check in checks] == [False, None, None]


@pytest.mark.parametrize(
    "change, firm",
    [
        ({"y": 225}, False),
        ({"x": 475}, False),
        ({"roll": -8}, False),
        ({"x": 505}, True),
        ({"height": 400}, True),
    ],
)
def test_helmet_slip(change, firm):
    rows = [row(n, **change) if time > TIMELINE.held else row(n) for n, time in enumerate(TIMES)]
    assert verdict("Helmet", {"helmet": rows}).passed is firm


@pytest.mark.parametrize("kept", [slice(0), slice(-60), slice(60, None), slice(None, None, 20)])
def test_a_silent_camera_is_reported(kept):
    assert check_gaps({"helmet": TIMES, "fixed": TIMES[::3]}, TIMELINE) == []
    (check,) = check_gaps({"helmet": TIMES, "fixed": TIMES[kept]}, TIMELINE)
    assert check.passed is False and "fixed camera" in check.detail
