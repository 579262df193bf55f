"""The paper's registrations and features against slow, literal versions of their definitions."""

import itertools
import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage.feature import local_binary_pattern
from skimage.metrics import structural_similarity

from edge.face.lbp import lbp_codes
from edge.face.points import LEFT_EYE, RIGHT_EYE
from edge.face.pose import Rigid, angles, rotation
from edge.face.shape import load_shape
from edge.features import FEATURES, hoof
from edge.features.recent import face_mask
from edge.messages import VIEW_SIZE, Crop, Frame, Stamp, View
from edge.model.classifier import Model
from edge.registration import REGISTRATIONS, morphable
from edge.registration.contour import SIDES, march
from edge.registration.shape import anchors_of
from edge.settings import Settings
from edge.study.allaert.similarity import ssim
from edge.tracking.stage import TrackingStage
from tests.support.study_takes import picture


@pytest.fixture(scope="module")
def crops(portrait):
    """Upright, and rolled by 25°."""
    tracking = TrackingStage(Settings(faces=1))
    frames = (Frame(Stamp("", "", 0, 0, still=True), pixels=picture(portrait, roll=roll)) for roll in (0, 25))
    return [tracking.step(frame).faces[0].crop for frame in frames]


@pytest.fixture(scope="module")
def grey(portrait):
    return cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY)


def describe(name, images):
    feature = FEATURES[name]()
    return [feature.describe(View(image, None, None), None, at / 30) for at, image in enumerate(images)]


def cells_of(array):
    rows, columns = ([at * side // 5 for at in range(6)] for side in array.shape[:2])
    return [array[t:b, l:r] for t, b in itertools.pairwise(rows) for l, r in itertools.pairwise(columns)]  # noqa: E741


def uniform_histogram(codes):
    bits = [f"{code:08b}" for code in range(256)]
    uniform = [code for code, b in enumerate(bits) if sum(b[at] != b[at - 1] for at in range(8)) <= 2]
    shares = [[np.mean(cell == code) for code in uniform] for cell in cells_of(codes)]
    return np.concatenate([[*cell, 1 - sum(cell)] for cell in shares])


def test_lbp_codes_are_scikit_images(grey):
    flat = np.random.default_rng(0).integers(100, 103, (40, 57), np.uint8)
    for image in (grey, flat, grey[::2, ::3]):
        assert np.array_equal(lbp_codes(image), local_binary_pattern(image, 8, 1)[1:-1, 1:-1])


def test_lbp_counts_uniform_patterns_in_each_cell(grey):
    face = grey[70:166, 175:271]
    expected = uniform_histogram(local_binary_pattern(face, 8, 1)[1:-1, 1:-1])
    assert describe("lbp", [face])[0] == pytest.approx(expected, abs=1e-5)


def test_lbp_top_is_lbp_on_three_planes(grey):
    volume = np.array([grey[70 + t : 110 + t, 175 + 2 * t : 220 + 2 * t] for t in range(4)])
    steps = describe("lbp-top-1", volume)
    assert steps[:2] == [None, None]
    for t in (1, 2):
        around = volume[t - 1 : t + 2]
        xy = local_binary_pattern(volume[t], 8, 1)
        xt = np.array([local_binary_pattern(around[:, y], 8, 1)[1] for y in range(40)])
        yt = np.array([local_binary_pattern(around[:, :, x], 8, 1)[1] for x in range(45)]).T
        expected = np.concatenate([uniform_histogram(plane[1:-1, 1:-1]) for plane in (xy, xt, yt)])
        assert steps[t + 1] == pytest.approx(expected, abs=1e-5)


def test_hoof_bins_flow_by_its_angle_to_the_horizontal():
    flow = np.random.default_rng(0).normal(size=(33, 41, 2)).astype(np.float32)
    flow[0, :4] = (0, 1), (0, -1), (0, 0), (-1, 0)
    expected = np.zeros((25, hoof.BINS))
    for histogram, cell in zip(expected, cells_of(flow), strict=True):
        for x, y in cell.reshape(-1, 2):
            share = (math.atan2(y, abs(x)) + math.pi / 2) / math.pi
            histogram[min(int(share * hoof.BINS), hoof.BINS - 1)] += math.hypot(x, y) / cell[..., 0].size
    assert hoof.flow_histogram(flow) == pytest.approx(expected.ravel(), abs=1e-5)


def test_hoof_measures_a_known_shift_and_no_shift(grey):
    face, lower = grey[70:166, 175:271], grey[68:164, 175:271]
    first, down, still = describe("hoof-1", [face, lower, lower])
    assert first is None
    assert down.reshape(25, -1).mean(0) == pytest.approx([0] * 7 + [2], abs=0.1)
    assert np.square(hoof.Hoof().finish(down)).sum() == pytest.approx(1)
    assert not hoof.Hoof().finish(still).any()


MIDDLE = slice(28, 68)


def sinking(grey, rate, pixels_a_second=20, light=False, moving=MIDDLE):
    """A third of a second in which some columns slide down, with noise. The light may fade from one side."""
    random, views = np.random.default_rng(0), []
    for at in range(rate // 3 + 1):
        shift = np.float32([[1, 0, -175], [0, 1, -70 + pixels_a_second * at / rate]])
        face = grey[70:166, 175:271].astype(float)
        face[:, moving] = cv2.warpAffine(grey, shift, (96, 96))[:, moving]
        face *= np.linspace(1 - light * 0.6 * at / rate, 1, 96)
        views.append(
            (View(cv2.convertScaleAbs(face + random.normal(0, 1, face.shape)), None, None), None, at / rate)
        )
    return views


@pytest.mark.parametrize("name", ["hoof", "lbp-top"])
def test_movement_reads_the_same_at_any_frame_rate_and_light_is_no_movement(grey, name):
    def last_step(*how, **more):
        feature = FEATURES[name]()
        return [feature.describe(*frame) for frame in sinking(grey, *how, **more)][-1]

    moving, still = last_step(30), last_step(30, 0)
    apart = np.linalg.norm(moving - still)
    assert np.linalg.norm(last_step(60) - moving) < apart / 2
    assert np.linalg.norm(last_step(30, 0, light=True) - still) < apart / 3
    if name == "hoof":
        assert not still.any()
        of_the_head = 2 * face_mask()[:, MIDDLE].sum() / face_mask().sum()
        assert moving.reshape(25, -1)[12] == pytest.approx([0] * 7 + [2 - of_the_head - 0.4], abs=0.15)
        assert last_step(30, moving=slice(None)).sum() < moving.sum() / 20


def test_stored_models_keep_the_methods_that_they_were_trained_with():
    formats = Path(__file__).parents[1] / "formats"
    for name in (formats / "model-1.onnx", formats / "model-2.onnx", "default-1"):
        recipe = Model(name).recipe
        assert not {recipe.registration, *recipe.features.split("+")} & {"mesh", "3dmm", "hoof", "lbp-top"}
    assert Model("default-1").recipe.registration == "mesh-1"


def moving_least_squares(place, anchors, targets):
    """Schaefer et al. 2006, section 2.1."""
    weights = 1 / np.square(anchors - place).sum(1)
    p_star, q_star = weights @ anchors / weights.sum(), weights @ targets / weights.sum()
    pairs = list(zip(weights, anchors - p_star, targets - q_star, strict=True))
    matrix = np.linalg.inv(sum(w * np.outer(p, p) for w, p, _ in pairs)) @ sum(
        w * np.outer(p, q) for w, p, q in pairs
    )
    return (place - p_star) @ matrix + q_star


def test_shape_is_moving_least_squares(crops):
    crop = crops[1]
    anchors, targets = anchors_of(load_shape().template).astype(float), anchors_of(crop.points[:, :2])
    places = np.random.default_rng(0).integers(0, VIEW_SIZE, (150, 2))
    sources = np.float32([[moving_least_squares(place, anchors, targets) for place in places]])
    expected = cv2.remap(crop.pixels, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
    image = REGISTRATIONS["shape"]().register(crop, 0).image
    assert np.abs(image[places[:, 1], places[:, 0]] - expected.astype(int)).max() <= 1


def test_3dmm_recovers_a_known_pose_from_projected_landmarks():
    shape, random = load_shape(), np.random.default_rng(0)
    bases = np.concatenate([shape.identity, shape.expression])
    for pose in random.uniform(-1, 1, (60, 3)) * (45, 35, 40):
        face = shape.mean + np.tensordot(random.normal(size=len(bases)), bases, 1)
        landmarks = Rigid(rotation(*pose), 1.3, np.array([100, 120, 0])).apply(face)[:, :2]
        fitted, fitted_face = morphable.fit(landmarks + random.normal(0, 0.2, landmarks.shape))
        assert angles(fitted.rotation) == pytest.approx(pose, abs=2)
        assert np.abs(fitted.apply(fitted_face)[:, :2] - landmarks).mean() < 1


def test_only_the_far_contour_marches_over_the_cheek():
    mean = load_shape().mean
    at_rest, turned = march(mean[:, 0]), march((mean @ rotation(40, 0, 0).T)[:, 0])
    far = mean[SIDES, 0] > 0
    assert (mean[turned[far], 2] - mean[at_rest[far], 2]).mean() < -10
    assert abs((mean[turned[~far], 2] - mean[at_rest[~far], 2]).mean()) < 10


@pytest.mark.parametrize("name", ["none", "eyes", "shape", "3dmm"])
def test_every_registration_is_framed_like_the_template(crops, name):
    upright, rolled = (REGISTRATIONS[name]().register(crop, 0) for crop in crops)
    assert upright.image.shape == upright.seen.shape == (VIEW_SIZE, VIEW_SIZE)
    assert (upright.image.dtype, upright.seen.dtype) == (np.uint8, bool)
    assert np.abs(upright.points - load_shape().template).mean() < 4
    assert (ssim(upright.image, rolled.image, face_mask()) > 0.6) == (name != "none")


def test_eyes_land_on_the_templates(crops):
    view = REGISTRATIONS["eyes"]().register(crops[1], 0)
    for corners in (list(LEFT_EYE[::8]), list(RIGHT_EYE[::8])):
        assert view.points[corners].mean(0) == pytest.approx(load_shape().template[corners].mean(0), abs=0.01)


@pytest.mark.parametrize("name", ["none", "eyes", "shape", "3dmm"])
def test_what_lies_outside_the_crop_is_not_seen(crops, name):
    middle = round(float(crops[0].points[1, 0]))
    seen = REGISTRATIONS[name]().register(Crop(crops[0].pixels[:, :middle].copy(), crops[0].points), 0).seen
    assert seen[30:60, 20:35].all()
    assert not seen[30:60, 65:].any()


def test_ssim_is_scikit_images_and_ignores_the_background(grey):
    first, second = grey[70:166, 175:271], grey[72:168, 174:270]
    everything = np.pad(np.ones((90, 90), bool), 3)
    assert ssim(first, second, everything) == pytest.approx(structural_similarity(first, second))
    other_background = first.copy()
    other_background[-8:, :8] = 0
    assert ssim(first, other_background, face_mask()) == pytest.approx(1)
