"""From the firmwares' lines to the wearer's angles."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.capture.imu.lines import MAX_LINE_BYTES, LineSplitter, Parser
from edge.capture.imu.orientation import Orientation
from edge.simulation.devices.boards import BOARDS
from tests.support.imu_boards import EXAMPLES, FINE_SENSORS, follow, head, lines


def worst_error(poses, motion=head):
    return max(np.abs(pose - motion(at)).max() for at, pose in poses)


@pytest.mark.parametrize(
    ("firmware", "values"),
    [
        ("factory", {"accel": (0.0117, -0.0313, 0.9805), "gyro": (-1.3913, 0.9739, 0.1391)}),
        ("razor-ahrs", {"angles": (-103.4, 2.7, 4.75)}),
        ("ros", {"angles": (12.5, -3.1, 0.8)}),
        ("m0", {"accel": (0.01, -0.02, 1), "gyro": (0.12, -0.3, 0.06), "clock": 51.23}),
        ("artemis", {"accel": (-0.0041, 0.0125, 0.998), "gyro": (0.5, -1.2, 0.3), "clock": 190.2}),
    ],
)
def test_each_example_line_gives_its_values(firmware, values):
    reading = Parser().parse(EXAMPLES[firmware])
    assert reading.firmware == firmware
    for name, value in values.items():
        assert getattr(reading, name) == pytest.approx(value, abs=1e-4)


def test_the_artemis_header_names_the_columns():
    parser = Parser()
    assert parser.parse("micros,gX,gY,gZ,aX,aY,aZ,") is None
    reading = parser.parse("81,1.00,2.00,3.00,0.00,0.00,1000.00,")
    assert (reading.accel, reading.gyro, reading.clock) == ((0, 0, 1), (1, 2, 3), None)


@pytest.mark.parametrize(
    ("line", "pose"),
    [
        ("#YPR=-170.00,0.00,0.00", (-20, 0, 0)),  # The wearer turns to their right, through 180°.
        ("#YPR=170.00,15.00,0.00", (0, 15, 0)),
        ("#YPR=170.00,0.00,10.00", (0, 0, -10)),  # Their right ear drops: anticlockwise in the image.
    ],
)
def test_signs_are_those_that_the_fixed_camera_sees(line, pose):
    assert follow("razor-ahrs", enumerate(["#YPR=170.00,0.00,0.00", line]))[1][1] == pytest.approx(pose)


@pytest.mark.parametrize("firmware", BOARDS)
@pytest.mark.parametrize(("mount", "forward"), [((0, 0, 0), "x"), ((0, 0, 180), "x"), ((0, 70, 0), "z")])
def test_a_stream_gives_the_true_angles_within_three_degrees(firmware, mount, forward):
    flipped = firmware in ("razor-ahrs", "ros") and forward == "z"
    poses = follow(firmware, lines(firmware, 9, mount, **FINE_SENSORS), "-z" if flipped else forward)
    assert poses[0][0] < 1 and worst_error(poses) < 3


@pytest.mark.parametrize("flat", [185, 200, 210, 319])
def test_a_factory_board_whose_accelerometer_is_far_off_starts_and_reads_true(flat):
    def nod(seconds):
        return np.array([0, 12.5 * (1 - np.cos(np.pi * np.clip(seconds - 2, 0, 1))), 0])

    poses = follow("factory", lines("factory", 10, motion=nod, offset=(0, 0, flat / 256 - 1)))
    assert poses[0][0] < 1 and worst_error(poses, nod) < 2


def test_a_stock_artemis_learns_its_bias_through_its_noise():
    runs = [follow("artemis", lines("artemis", 60, seed=seed, bias=(1, -1, 2))) for seed in range(5)]
    assert np.median([worst_error(poses) for poses in runs]) < 8  # the bias alone would add up to 120


@pytest.mark.parametrize("bias", [(0, 0, 9), (25, -30, 38)])
def test_a_large_bias_is_learnt(bias):
    assert worst_error(follow("factory", lines("factory", 16, bias=bias))) < 3


def test_the_drift_before_the_first_still_moment_is_taken_back():
    def late_rest(seconds):
        return head(seconds + 3)

    poses = follow("factory", lines("factory", 8, motion=late_rest, bias=(0, 0, 9)))
    assert poses[-1][1][0] - poses[0][1][0] == pytest.approx(
        late_rest(poses[-1][0])[0] - late_rest(poses[0][0])[0], abs=6
    )


def test_a_sideways_board_needs_its_forward_axis():
    assert worst_error(follow("m0", lines("m0", 8, (90, 0, 0)), "-y")) < 3
    assert worst_error(follow("m0", lines("m0", 8, (90, 0, 0)), "x")) > 20


def test_a_slow_even_turn_is_not_taken_for_the_gyroscopes_bias():
    def turn(seconds):
        return np.array([5 * np.clip(seconds - 4, 0, 3), 0, 0])

    assert worst_error(follow("factory", lines("factory", 9, motion=turn)), turn) < 1


@pytest.mark.parametrize("firmware", ["razor-ahrs", "m0", "m0-quaternion"])
def test_the_resting_pose_outlives_a_reconnection(firmware):
    def nodding(_):
        return np.array([0, -20, 0])

    before = Orientation("x")
    for _, line in itertools.islice(lines(firmware, 8), 370):
        before.step(Parser().parse(line), 0.01)
    heading = 170 if firmware == "razor-ahrs" else 0
    poses = follow(firmware, lines(firmware, 2, heading=heading, motion=nodding), rest=before.rest)
    assert worst_error(poses, nodding) < 2


@pytest.mark.parametrize(
    "columns",
    [
        "0.01, -0.02, 1.00, 21.50, -8.10, 40.20, 1.20, 359.10, 12.00",  # Gyroscope off, Euler angles on.
        "0.12, -0.30, 0.06, 21.50, -8.10, 40.20",  # Accelerometer off.
    ],
)
def test_an_m0_with_other_columns_gives_no_angles(columns):
    assert not follow("m0", ((step / 100, f"{step * 10}, {columns}") for step in range(200)))


@given(st.lists(st.binary(max_size=40) | st.just(b"7" * 900), max_size=12))
def test_lines_do_not_depend_on_how_the_bytes_were_chunked(chunks):
    splitter = LineSplitter()
    found = [line for chunk in chunks for line in splitter.feed(chunk)]
    assert found == LineSplitter().feed(b"".join(chunks))
    assert all(len(line) <= MAX_LINE_BYTES for line in found)


@st.composite
def damaged_lines(draw):
    line = draw(st.sampled_from([*EXAMPLES.values(), "0.7071, 0.0000, 0.7071, 0.0000", "aX,aY,aZ,gX,gY,gZ,"]))
    start = draw(st.integers(0, len(line)))
    patch = draw(st.text("0123456789-.,#$ e", max_size=9) | st.sampled_from(["nan", "inf", "²", "9" * 400]))
    return line[:start] + patch + line[start + draw(st.integers(0, 5)) :]


@given(st.lists(damaged_lines() | st.text(), min_size=8, max_size=20))
def test_damaged_lines_give_finite_angles_or_nothing(damaged):
    parser, orientation = Parser(), Orientation("x")
    for line in [EXAMPLES["factory"]] * 6 + damaged:
        if (reading := parser.parse(line)) and (pose := orientation.step(reading, 0.1)):
            assert all(math.isfinite(angle) and abs(angle) <= 180 for angle in pose)
    assert orientation.rest


@pytest.mark.parametrize("firmware", ["factory", "artemis"])
def test_no_part_of_a_framed_line_is_read(firmware):
    line = EXAMPLES[firmware]
    assert not any(
        Parser().parse(line[:cut]) or Parser().parse(line[cut + 10 :]) for cut in range(1, len(line))
    )
