import cv2
import numpy as np
import pytest

from edge.face.points import OUTER_LIPS
from edge.features import FEATURES
from edge.features.hoof import DenseFlow
from edge.features.residual_flow import residual_flow
from edge.messages import Crop, Frame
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
    steps = [residual_flow(track[at][1], track[at + 1][1], DenseFlow()) for at in range(first, last)]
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
    assert np.abs(residual_flow(crop, moved, DenseFlow()).flow).mean() < 0.02
    assert np.abs(helmet_flow(crop, moved, DenseFlow())).mean() < 0.02


def test_the_feature_puts_the_movement_in_the_lower_cells(tracks):
    feature = FEATURES["residual-flow"]()
    first, *steps = [feature.describe(None, crop, time) for time, crop in tracks["fixed"][6:14]]
    by_row = np.square(feature.finish(np.mean(steps, axis=0))).reshape(5, -1).sum(1)
    assert first is None and by_row[3:].sum() > 2 * by_row[:2].sum()


def test_a_face_outside_its_crop_gives_no_flow(tracks):
    crop = tracks["fixed"][0][1]
    outside = Crop(crop.pixels[:4, :4].copy(), crop.points)
    assert not residual_flow(outside, outside, DenseFlow()).flow.any()


def test_cameras_with_no_moment_in_common_are_not_scored(tracks):
    assert score_flow(tracks["helmet"][:10], tracks["fixed"][20:]) == {}
    assert score_flow(tracks["helmet"], []) == {}
