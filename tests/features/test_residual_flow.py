from itertools import pairwise

import cv2
import numpy as np
import pytest

from edge.face.alignment import FittedHead
from edge.face.points import OUTER_LIPS
from edge.features import FEATURES
from edge.features.expression_flow import expression_flow
from edge.features.hoof import DenseFlow
from edge.features.recent import face_mask
from edge.features.residual_flow import CELLS, FlowReference, flow_at
from edge.features.stepwise_flow import stepwise_flow
from edge.messages import Crop, Frame
from edge.registration import REGISTRATIONS
from edge.settings import Settings
from edge.simulation.head import build_head
from edge.simulation.pictures import find_portrait
from edge.simulation.skin import Portrait
from edge.simulation.take import SimulatedTake, Staging
from edge.study.allaert.flow_score import helmet_flow, score_flow
from edge.tracking.stage import TrackingStage


@pytest.fixture(scope="module")
def tracks(portrait):
    """The astronaut's lower face sinks by about 5 mm and returns, while her head turns."""
    rest = find_portrait(portrait)
    rows, columns = np.mgrid[: rest.pixels.shape[0], : rest.pixels.shape[1]].astype(np.float32)
    nose, lip = rest.points[[2, 0], 1]

    def sink(y):
        return np.interp(y, (nose, lip), (0, 3)).astype(np.float32)

    points = rest.points.copy()
    points[:, 1] += sink(points[:, 1])
    source = np.interp(rows, rows[:, 0] + sink(rows[:, 0]), rows[:, 0]).astype(np.float32)
    apex = Portrait(cv2.remap(rest.pixels, columns, source, cv2.INTER_CUBIC), points)
    take = SimulatedTake(build_head(rest, apex, np.random.default_rng(0)), "a", "fear", "yaw", Staging())
    stages = {camera: TrackingStage(Settings(faces=1)) for camera in take.cameras}
    found = {camera: [] for camera in take.cameras}
    for frame in take.messages():
        if isinstance(frame, Frame):
            (face,) = stages[frame.stamp.camera].step(frame).faces
            found[frame.stamp.camera].append((frame.stamp.time, face.crop))
    return found


def lips_travel(track, first, last):
    steps = [stepwise_flow(track[at][1], track[at + 1][1], DenseFlow()) for at in range(first, last)]
    lips = [step.points[list(OUTER_LIPS)].round().astype(int).T for step in steps]
    return sum(step.flow[y, x].mean(0) for step, (x, y) in zip(steps, lips, strict=True))


def test_the_expression_stays_and_the_turn_goes(tracks):
    across, down = lips_travel(tracks["fixed"], 5, 15)
    assert 1.5 < down < 3.5 and abs(across) < 1
    assert np.abs(lips_travel(tracks["fixed"], 15, 22)).max() < 0.5


def test_it_has_under_half_the_error_of_eyes(tracks):
    errors = score_flow(tracks["helmet"], tracks["fixed"])
    assert errors["residual-flow"] < errors["eyes"] / 2


def test_wrong_landmarks_and_another_cut_cause_no_flow(tracks):
    crop = tracks["helmet"][0][1]
    moved = Crop(crop.pixels[3:, 2:].copy(), crop.points - np.float32([1.2, 3.6, 0]))
    assert np.abs(stepwise_flow(crop, moved, DenseFlow()).flow).mean() < 0.02
    assert np.abs(helmet_flow(crop, moved, DenseFlow())).mean() < 0.02
    assert np.abs(FlowReference(crop).displacement(moved)).mean() < 0.05


def test_the_feature_puts_the_movement_in_the_lower_cells(tracks):
    feature = FEATURES["residual-flow-1"]()
    first, *steps = [feature.describe(None, crop, time) for time, crop in tracks["fixed"][6:14]]
    by_row = np.square(feature.finish(np.mean(steps, axis=0))).reshape(5, -1).sum(1)
    assert first is None and by_row[3:].sum() > 2 * by_row[:2].sum()


def test_a_face_outside_its_crop_gives_no_flow(tracks):
    crop = tracks["fixed"][0][1]
    outside = Crop(crop.pixels[:4, :4].copy(), crop.points)
    assert not stepwise_flow(outside, outside, DenseFlow()).flow.any()
    assert not FlowReference(outside).displacement(outside).any()
    assert not FlowReference(crop).displacement(outside).any()


def test_cameras_with_no_moment_in_common_are_not_scored(tracks):
    assert score_flow(tracks["helmet"][:10], tracks["fixed"][20:]) == {}
    assert score_flow(tracks["helmet"], []) == {}


def test_displacement_is_measured_from_the_first_frame_however_the_head_has_turned(tracks):
    feature = FEATURES["residual-flow"]()
    first, held, back = (feature.describe(None, tracks["fixed"][at][1], at / 30) for at in (0, 22, 44))
    down = held.reshape(CELLS, CELLS, 2)[:, 3:5, 1].mean(1)
    assert first is None and down[5:7].min() > 1.2 and np.abs(down[:4]).max() < 0.6
    assert np.abs(back).max() < 0.3
    resting = FlowReference(tracks["fixed"][0][1])
    lips = flow_at(resting.displacement(tracks["fixed"][22][1]), resting.places[list(OUTER_LIPS)]).mean(0)
    assert 1.5 < lips[1] < 3.5 and abs(lips[0]) < 0.5


def test_a_wrong_pose_is_taken_out_and_a_one_sided_smile_is_kept(tracks):
    crop = tracks["helmet"][0][1]
    head = FittedHead.of(crop.pixels, crop.points)
    surface, on_face = head.surface(96)
    corners = head.places[[61, 291]]

    def kept(flow):
        return expression_flow(flow.astype(np.float32), on_face.astype(np.float32), surface, np.zeros(2))

    x, y, z = cv2.split(surface)
    roll_and_yaw = np.dstack([z - y, x]) / 40
    assert np.abs(kept(roll_and_yaw)[face_mask()]).mean() < np.abs(roll_and_yaw[face_mask()]).mean() / 5
    apart = np.linalg.norm(np.dstack(np.meshgrid(range(96), range(96))) - corners[0], axis=2)
    smiling, other = flow_at(kept(np.exp(-np.square(apart / 14))[..., None] * [0, -3]), corners)[:, 1]
    assert smiling < -2 and abs(other) < 0.5


def views_of(name, track):
    registration = REGISTRATIONS[name]()
    return [registration.register(crop, time) for time, crop in track]


@pytest.mark.parametrize("name", ["mesh", "3dmm"])
def test_a_registered_video_holds_still_while_the_head_turns(tracks, name):
    def upper_face_moves(views):
        flows = (DenseFlow()(a.image, b.image)[:48][face_mask()[:48]] for a, b in pairwise(views))
        return np.mean([np.hypot(*flow.T).mean() for flow in flows])

    steady, unsteady = (views_of(each, tracks["fixed"]) for each in (name, f"{name}-1"))
    assert upper_face_moves(steady) < min(0.12, upper_face_moves(unsteady) * 2 / 3)
    lips = list(OUTER_LIPS)
    assert 1 < (steady[16].points - steady[0].points)[lips, 1].mean() < 4
    assert flow_at(DenseFlow()(steady[0].image, steady[16].image), steady[0].points[lips])[:, 1].mean() > 1


@pytest.mark.parametrize("name", ["mesh", "3dmm"])
@pytest.mark.parametrize("time", [-1, 0, 10])
def test_a_first_frame_and_one_after_a_gap_are_drawn_as_single_pictures(tracks, name, time):
    crops = [(0, tracks["helmet"][0][1]), (time, tracks["helmet"][22][1])]
    for steady, alone in zip(views_of(name, crops), views_of(f"{name}-1", crops), strict=True):
        assert np.array_equal(steady.image, alone.image) and np.array_equal(steady.points, alone.points)


def test_the_steady_head_returns_to_the_landmarks_after_a_hand_or_a_cut(tracks):
    front, turned = (tracks["fixed"][at][1] for at in (0, 22))
    covered = Crop(np.random.default_rng(0).integers(0, 255, front.pixels.shape, np.uint8), front.points)
    halved = Crop(cv2.pyrDown(front.pixels), front.points / 2)
    crops = [
        front,
        halved,
        turned,
        covered,
        covered,
        Crop(front.pixels[:4, :4].copy(), front.points),
        *[front] * 60,
    ]
    views = views_of("mesh", [(at / 30, crop) for at, crop in enumerate(crops)])
    apart = [np.abs(view.points - views[0].points).mean() for view in views]
    assert apart[1] < 0.5 and max(apart) < 8 and apart[-1] < 0.3
