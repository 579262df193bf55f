import cv2
import numpy as np
import pytest

import edge
from edge.face.pose import fit_rigid
from edge.face.shape import load_shape
from edge.messages import Frame, ImuSample
from edge.recording.reader import Recording
from edge.settings import EXPRESSIONS, MOTIONS
from edge.simulation.head import build_head
from edge.simulation.motion import Performance, Posture
from edge.simulation.pictures import choose_portraits, find_portrait
from edge.simulation.rig import simulated_bench
from edge.simulation.sittings import TRUTH, plan_sittings
from edge.simulation.take import SimulatedTake, Staging
from edge.study.datasets.labels import Label
from tests.support.in_process import edge_here

POSE = ("yaw", "pitch", "roll")
QUICK = ("--size", "400x300", "--seconds", 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, portrait):
    folder = tmp_path_factory.mktemp("simulate")
    cv2.imwrite(str(folder / "a.png"), portrait[:256, 96:352])
    cv2.imwrite(str(folder / "wall.png"), np.full((200, 200, 3), 128, np.uint8))
    rows = "a.png,../Eileen,neutral\na.png,../Eileen,happy\nwall.png,nobody,neutral\n"
    (folder / "labels.csv").write_text("path,subject,expression\n" + rows)
    return folder


@pytest.fixture(scope="module")
def takes(folder):
    chosen = ("--subjects", "../eileen", "--expressions", "Happy")
    done = edge_here("simulate", folder / "labels.csv", "--out", folder / "takes", *chosen, *QUICK)
    recordings = [Recording(path) for path in done.stdout.splitlines()]
    return {recording.header.take.motion: recording for recording in recordings}


def test_takes_are_labelled_recordings_inside_the_folder(takes, folder):
    assert tuple(takes) == MOTIONS
    for recording in takes.values():
        header = recording.header
        assert recording.path.parent == folder / "takes" and not recording.path.name.startswith(".")
        assert header.simulated and header.imu and header.cameras == ("helmet", "fixed")
        assert (header.take.subject, header.take.expression) == ("../Eileen", "happiness")
        truth = list(recording.json(TRUTH))
        held = {row["intensity"] for row in truth if header.take.start <= row["exposed"] <= header.take.end}
        assert len(truth) == recording.frames == 60 and held == {1}
        assert truth[0]["intensity"] == truth[-1]["intensity"] == 0


@pytest.mark.parametrize("motion", MOTIONS)
def test_tracked_pose_follows_the_truth_and_the_imu(takes, motion):
    rows = list(edge.analyze(takes[motion].path, faces=1))
    truth = {(row["camera"], row["frame"]): row for row in takes[motion].json(TRUTH)}
    for camera in ("helmet", "fixed"):
        own = [row for row in rows if row["camera"] == camera]
        tracked = np.array([[row[name] for name in POSE] for row in own])
        true = np.array([[truth[camera, row["frame"]][name] for name in POSE] for row in own])
        assert np.abs(tracked - tracked[0] - true + true[0]).mean() < 4
    imu = np.array([[row[f"imu_{name}"] for name in POSE] for row in own])
    turned = np.abs(imu) > 15
    assert turned.any() == (motion not in ("static", "tx"))
    assert (np.sign(tracked - tracked[0]) == np.sign(imu))[turned].all()


def test_the_seed_alone_decides_a_take_and_a_failed_person_spoils_no_other(takes, folder):
    chosen = ("--expressions", "happy", "--motions", "yaw", *QUICK)
    done = edge_here("simulate", folder / "labels.csv", "--out", folder / "two", *chosen, "--jobs", 2, code=1)
    assert "nobody: No neutral picture" in done.stderr
    (again,) = (folder / "two").iterdir()
    assert again.read_bytes() == takes["yaw"].path.read_bytes()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((), "never overwritten"),
        (("--motions", "yow"), "Did you mean 'yaw'"),
        (("--subjects", "nobdy"), "Did you mean 'nobody'"),
        (("--size", "big"), "1280x720"),
        (("--size", "99999x480"), "4096"),
        (("--seconds", "nan"), "--seconds"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(takes, folder, flags, words):
    done = edge_here("simulate", folder / "labels.csv", "--out", folder / "takes", *flags, code=2)
    assert words in done.stderr and len(list((folder / "takes").iterdir())) == len(MOTIONS)


def test_the_live_rig_can_loop_recordings(takes):
    messages = list(takes["roll"].messages())
    with simulated_bench([takes["roll"].path, takes["tx"].path]) as bench:
        loop = bench.devices["fixed"].loop
        stored = [m.jpeg for m in messages if isinstance(m, Frame) and m.stamp.camera == "fixed"]
        assert [jpeg for _, jpeg in loop.items[:30]] == stored
        assert np.diff([time for time, _ in loop.items]) == pytest.approx(1 / 30, abs=0.02)
        lines = [m.raw for m in messages if isinstance(m, ImuSample)]
        assert [line.decode().strip() for _, line in bench.devices["imu"].loop.items[:50]] == lines


@pytest.mark.parametrize("motion", MOTIONS[1:])
def test_the_head_is_far_out_whenever_the_expression_is_held(motion):
    for seed in range(20):
        act = Performance(motion, 1.5, np.random.default_rng(seed))
        for posture in map(act.at, np.linspace(*act.held, 7)):
            turn = np.degrees(np.linalg.norm(cv2.Rodrigues(posture.turn)[0]))
            reach = np.linalg.norm(posture.shift) / 150 if motion == "tx" else turn / 40
            assert 0.45 < reach < 1.05


def test_true_pose_is_relative_to_the_line_of_sight():
    """A head that moves right and down, still facing ahead, is seen with its nose right and down."""
    yaw, pitch, _ = Posture(np.eye(3), np.array([150, 100, 0]), 0).pose_from(1000, np.zeros(3))
    assert (yaw, pitch) == pytest.approx((8.53, -5.65), abs=0.1)


def test_frames_are_hard_in_the_ways_of_real_video(portrait):
    face = find_portrait(portrait)
    head = build_head(face, face, np.random.default_rng(1))
    take = SimulatedTake(head, "a", "neutral", "tx", Staging(seconds=1))
    random = np.random.default_rng(0)

    def grey(time):
        jpeg = np.frombuffer(take.cameras["fixed"].capture(time, random), np.uint8)
        return cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE).astype(np.float32)

    def sharpness(time):
        left, top, width, height = cv2.boundingRect(
            np.float32(take.cameras["fixed"].true_landmarks(time)[:, :2])
        )
        return np.square(cv2.Sobel(grey(time), -1, 1, 0)[top : top + height, left : left + width]).mean()

    assert 1.5 < (grey(0) - grey(0)).std() / np.sqrt(2) < 4
    assert sharpness(0.25) < 0.8 * sharpness(0)
    assert 0 < np.abs(take.exposures["helmet"] - take.exposures["fixed"]).max() < 0.02
    points, mean = head.shapes[0, :468], load_shape().mean
    assert (fit_rigid(points, mean).undo(points) - mean)[:, 2].std() > 1.5


def test_pictures_are_chosen_by_their_landmarks(data):
    """London has each person from the front and from the sides: only the front will do."""
    person = data / "london" / "001"
    labels = [
        Label(path, "001", "neutral" if "neutral" in path.name else "happiness", 0)
        for path in person.iterdir()
    ]
    rest, apexes = choose_portraits(labels, ["happiness", "fear"])
    assert list(apexes) == ["happiness"]
    (apex,) = apexes["happiness"]
    for chosen, name in ((rest, "neutral_front.jpg"), (apex, "smiling_front.jpg")):
        assert np.array_equal(chosen.pixels, find_portrait(cv2.imread(str(person / name))).pixels)


def test_a_video_gives_a_picture_from_inside_its_interval(tmp_path, portrait):
    video = cv2.VideoWriter(str(tmp_path / "v.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (256, 256))
    for frame in range(10):
        video.write(portrait[:256, 96:352] // (1 if frame < 5 else 2))
    video.release()
    labels = [
        Label(tmp_path / "v.avi", "a", "neutral", 1, end=0.4),
        Label(tmp_path / "v.avi", "a", "fear", 2, start=0.5, neutral=tmp_path / "saved.npz"),
    ]
    rest, apexes = choose_portraits(labels, ["fear"])
    (apex,) = apexes["fear"]
    assert apex.pixels.mean() / rest.pixels.mean() == pytest.approx(0.5, abs=0.05)


def test_each_motion_shows_another_clip_and_none_always_has_the_best(tmp_path, portrait):
    labels = []
    for clip in range(8):
        cv2.imwrite(str(path := tmp_path / f"{clip}.png"), portrait[:256, 96:352] // 2 + 10 * clip)
        labels.append(Label(path, "a", "fear" if clip else "neutral", clip))
    apexes = choose_portraits(labels, ["fear"])[1]["fear"]
    assert len(apexes) == len({round(apex.pixels.mean()) for apex in apexes}) == len(MOTIONS)
    (sitting,) = plan_sittings(labels, tmp_path, Staging(), [], [], MOTIONS)
    shown = [name for name in EXPRESSIONS if name != "neutral"]
    ranks = np.array([[sitting.apex_rank(name, motion) for motion in MOTIONS] for name in shown])
    assert all(sorted(line) == list(range(len(MOTIONS))) for line in (*ranks, *ranks.T))
