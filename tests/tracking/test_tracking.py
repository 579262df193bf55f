import cv2
import numpy as np
import pytest

import edge
from edge.errors import UsageError
from edge.face.pose import angles, fit_rigid, rotation
from edge.face.shape import load_shape
from edge.messages import Frame, Stamp
from edge.settings import Settings
from edge.simulation.head import build_head
from edge.simulation.pictures import find_portrait
from edge.simulation.take import SimulatedTake, Staging
from edge.tracking.networks import Landmarker
from edge.tracking.stage import TrackingStage

FACE_WIDTH, HEAD = 96, np.s_[20:220, 125:325]


def scene(portrait, *faces, size=(640, 360)):
    """A grey frame with the astronaut's head at each (x, y, face width)."""
    frame = np.full((size[1], size[0], 3), 110, np.uint8)
    for x, y, width in faces:
        head = cv2.resize(portrait[HEAD], None, fx=width / FACE_WIDTH, fy=width / FACE_WIDTH)
        frame[y : y + len(head), x : x + len(head)] = head
    return frame


def play(frames, **flags):
    pipeline = edge.Pipeline(**flags)
    return [pipeline.process(frame, at / 30) for at, frame in enumerate(frames)]


def ids(rows):
    return [row["face"] for row in rows]


def test_a_portrait_gives_one_whole_row(portrait):
    (row,) = edge.Pipeline().process(portrait)
    assert (row["status"], row["expression"], row["faces"], row["face"]) == ("ok", "happiness", 1, 0)
    assert sum(row[name] for name in edge.settings.EXPRESSIONS) == pytest.approx(1, abs=1e-6)
    assert [row[key] for key in ("x", "y", "width", "height")] == pytest.approx([177, 68, 96, 108], abs=4)


def test_a_frame_with_no_face_still_has_a_row(portrait):
    (row,) = edge.Pipeline().process(scene(portrait))
    assert (row["status"], row["faces"], row["face"], row["neutral"]) == ("no_face", 0, None, None)


@pytest.mark.parametrize("side", [48, 224, 900])
def test_a_tight_crop_is_found(portrait, side):
    (row,) = edge.Pipeline().process(
        cv2.resize(portrait[70:178, 172:280], (side, side), interpolation=cv2.INTER_AREA)
    )
    assert row["status"] == "ok"
    assert row["width"] == pytest.approx(side * FACE_WIDTH / 108, rel=0.1)


def test_a_close_up_is_not_mistaken_for_a_tight_crop(portrait):
    (row,) = edge.Pipeline().process(portrait[24:216, 80:336])
    assert [row[key] for key in ("x", "y", "width")] == pytest.approx([97, 44, 96], abs=4)


@pytest.mark.parametrize("place", [(0, 0), (900, 480), (1790, 950), (740, 200)])
def test_a_60_px_face_is_found_anywhere_in_1080p(portrait, place):
    (row,) = edge.Pipeline().process(scene(portrait, (*place, 60), size=(1920, 1080)))
    assert (row["status"], row["width"]) == ("ok", pytest.approx(60, abs=5))


def test_a_small_face_that_joins_a_tracked_one_is_found(portrait):
    alone = scene(portrait, (50, 300, 250), size=(1920, 1080))
    both = scene(portrait, (50, 300, 250), (1700, 900, 60), size=(1920, 1080))
    assert ids(play([alone] * 2 + [both] * 95)[-1]) == [0, 1]


def test_a_tiny_face_is_unreliable(portrait):
    (row,) = edge.Pipeline().process(scene(portrait, (20, 20, 20), size=(90, 90)))
    assert (row["status"], row["expression"], row["happiness"]) == ("unreliable", None, None)


def test_eight_moving_faces_keep_their_ids(portrait):
    def crowd(shift):
        places = [(20 + 300 * (n % 4) + shift, 40 + 330 * (n // 4), 80 + 4 * n) for n in range(8)]
        return scene(portrait, *places, size=(1280, 720))

    played = play([crowd(3 * step) for step in range(12)])
    assert {tuple(ids(rows)) for rows in played} == {tuple(range(8))}
    assert [b["x"] - a["x"] for a, b in zip(played[0], played[-1], strict=True)] == pytest.approx(
        [33] * 8, abs=3
    )


def test_faces_keeps_the_largest_and_region_narrows_the_search(portrait):
    frame = scene(portrait, (10, 60, 70), (330, 40, 120))
    (largest,) = edge.Pipeline(faces=1).process(frame)
    (left,) = edge.Pipeline(region=(0, 0, 0.45, 1)).process(frame)
    assert (largest["width"], left["width"]) == pytest.approx((120, 70), abs=6)


@pytest.mark.parametrize("away", [20, 100])
def test_a_face_that_returns_gets_its_id_back(portrait, away):
    played = play(
        [scene(portrait, (200, 60, 90))] * 3 + [scene(portrait)] * away + [scene(portrait, (260, 80, 90))] * 3
    )
    assert ids(played[3]) == [None]
    assert ids(played[-1]) == [0]


def test_following_stays_with_the_network(portrait):
    frames = [scene(portrait, (200 + 2 * step, 60 + step, 100)) for step in range(15)]
    alone = edge.Pipeline()
    for frame, (followed,) in zip(frames, play(frames), strict=True):
        (fresh,) = alone.process(frame)
        assert [followed[key] for key in ("x", "y", "yaw")] == pytest.approx(
            [fresh[key] for key in ("x", "y", "yaw")], abs=3
        )


def test_a_head_that_swings_and_turns_is_followed_with_its_turn(portrait, monkeypatch):
    staging, face = Staging((480, 360)), find_portrait(portrait)
    take = SimulatedTake(build_head(face, face, staging.random()), "", "", "diagonal", staging)
    frames = [each for each in take.messages() if isinstance(each, Frame) and each.stamp.camera == "fixed"]
    runs, locate = [], Landmarker.locate
    monkeypatch.setattr(Landmarker, "locate", lambda *given: runs.append(1) or locate(*given))
    tracking = TrackingStage(Settings(faces=1))
    yaws = [tracking.step(frame).faces[0].pose[0] for frame in frames]
    true_steps = np.diff([take.truth(frame.stamp)["yaw"] for frame in frames])
    assert len(runs) < len(frames) / 3
    assert np.corrcoef(np.diff(yaws), true_steps)[0, 1] > 0.7


def test_roll_is_clockwise_in_the_image(portrait):
    clockwise = cv2.warpAffine(portrait, cv2.getRotationMatrix2D((225, 120), -25, 1), (512, 512))
    before, after = (edge.Pipeline().process(image)[0]["roll"] for image in (portrait, clockwise))
    assert after - before == pytest.approx(25, abs=3)


def test_angles_follow_the_nose_and_survive_a_fit():
    nose = np.array([0, 0, -1])
    assert (rotation(20, 0, 0) @ nose)[0] > 0.3  # toward the image's right
    assert (rotation(0, 20, 0) @ nose)[1] < -0.3  # up
    mean = load_shape().mean
    rigid = fit_rigid(mean @ rotation(35, -20, 170).T * 1.7 + 40, mean)
    assert (*angles(rigid.rotation), rigid.scale) == pytest.approx((35, -20, 170, 1.7), abs=1e-3)


def test_a_large_jpeg_decoded_small_gives_the_same_box(portrait):
    large = cv2.resize(portrait, None, fx=5, fy=5)
    jpeg, tracking = cv2.imencode(".jpg", large)[1].tobytes(), TrackingStage(Settings(faces=1))
    boxes = [tracking.step(Frame(Stamp("", "main", n, n / 5), jpeg=jpeg)).faces[0].box for n in range(3)]
    (whole,) = TrackingStage(Settings(faces=1)).step(Frame(Stamp("", "main", 0, 0), pixels=large)).faces
    assert boxes[-1] == pytest.approx(whole.box, rel=0.025)


@pytest.mark.parametrize(
    "jpeg", [b"", b"\xff\xd8", b"\xff\xd8\xff\xc0\x00\x11\x08\xff\xff\xff\xff" + bytes(20)]
)
def test_an_unreadable_or_huge_jpeg_is_an_error_row(jpeg):
    (row,) = edge.Pipeline().step(Frame(Stamp("", "main", 0, 0.0), jpeg=jpeg))
    assert (row["status"], row["faces"]) == ("error", None)


@pytest.mark.parametrize("frame", [None, np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3), np.float32)])
def test_a_wrong_array_is_named(frame):
    with pytest.raises(UsageError, match="BGR uint8"):
        edge.Pipeline().process(frame, 0.0)


def test_two_real_faces_keep_two_ids(data):
    rows = list(edge.analyze(data / "video/two-faces.mp4"))
    assert ids(rows) == [0, 1] * 56


def test_a_mirrored_head_turn_flips_the_pose_but_not_the_expression(data):
    video, frames = cv2.VideoCapture(str(data / "video/head-turn.mp4")), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame)
    plain, mirrored = edge.Pipeline(), edge.Pipeline()
    pairs = [
        (plain.process(f, n / 12)[0], mirrored.process(f[:, ::-1], n / 12)[0]) for n, f in enumerate(frames)
    ]
    pairs = [(a, b) for a, b in pairs if a["status"] == b["status"] == "ok"]
    assert min(a["yaw"] for a, _ in pairs) < -20 < 20 < max(a["yaw"] for a, _ in pairs)
    for a, b in pairs:
        assert (a["yaw"], a["roll"]) == pytest.approx((-b["yaw"], -b["roll"]), abs=10)
        assert a["expression"] == b["expression"]


def test_a_hand_over_the_face_is_unreliable(data):
    statuses = [row["status"] for row in edge.analyze(data / "video/sad-then-happy.mp4")]
    assert set(statuses[96:120]) == {"unreliable"}
    assert set(statuses[:56] + statuses[240:]) == {"ok"}


@pytest.mark.parametrize("jump", [40, 50, 60, 70, 90])
def test_a_face_that_jumps_leaves_no_ghost(portrait, jump):
    pipeline = edge.Pipeline()
    for step, x in enumerate([200, 200 + jump, 200, 200 - jump]):
        (row,) = pipeline.process(scene(portrait, (x, 60, FACE_WIDTH)), step / 3)
        assert (row["face"], row["x"]) == (0, pytest.approx(x + 52, abs=4))


def test_the_mesh_covers_the_whole_of_real_tight_crops(data):
    pipeline = edge.Pipeline()
    for path in sorted(data.glob("ravdess/actor0[359]/*/*"))[::12]:
        (row,) = pipeline.process(cv2.imread(str(path)))
        assert row["height"] > 195, path


def test_a_dim_face_that_enters_an_empty_room_is_found(portrait):
    empty, entered = (scene(portrait, *faces) // 5 for faces in ([], [(400, 100, 60)]))
    played = play([empty] * 20 + [entered] * 3)
    assert (ids(played[19]), ids(played[-1])) == ([None], [0])


def test_jpegs_are_tracked_as_their_pixels_are_through_slides_and_turns(portrait):
    as_jpeg, as_pixels = TrackingStage(Settings(faces=1)), TrackingStage(Settings(faces=1))
    for step, roll in enumerate([0, 0, 0, 8, 16, 16, 16, 16, 8, 8]):
        moving = cv2.getRotationMatrix2D((225, 120), roll, 1) + np.array([[0, 0, step], [0, 0, 2 * step]])
        jpeg = cv2.imencode(".jpg", cv2.warpAffine(portrait, moving, (512, 512)))[1]
        stamp = Stamp("", "main", step, step / 30)
        (cheap,) = as_jpeg.step(Frame(stamp, jpeg=jpeg.tobytes())).faces
        (whole,) = as_pixels.step(Frame(stamp, pixels=cv2.imdecode(jpeg, cv2.IMREAD_COLOR))).faces
        assert (cheap.id, cheap.status) == (0, "ok")
        assert np.abs(cheap.landmarks - whole.landmarks)[:, :2].mean() < 1
