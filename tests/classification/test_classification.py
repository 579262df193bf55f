import itertools
import stat
from pathlib import Path

import cv2
import numpy as np
import pytest

import edge
from edge.classification.imu_join import orientation_at
from edge.classification.smoothing import Smoother
from edge.errors import EdgeError, UsageError
from edge.messages import Control, Frame, ImuSample, Origin, Stamp
from edge.model.calibration import Calibration
from edge.model.classifier import Model
from edge.model.weights import SHIPPED
from edge.resting import resting_features
from edge.rows.columns import Layout
from edge.settings import Settings
from tests.support.resting import resting

FORMATS = Path(__file__).parents[1] / "formats"
RESTING, SMILING = np.array([0.8, 0.1, 0.1]), np.array([0.1, 0.8, 0.1])


def smoothed(sequence, seconds=Settings.smooth, fps=30):
    smoother = Smoother(seconds)
    return np.array([smoother.smooth(each, at / fps) for at, each in enumerate(sequence)])


@pytest.mark.parametrize("fps", [12, 30, 120])
def test_a_real_change_shows_within_200_ms_and_never_fades(fps):
    shown = smoothed([RESTING] * fps + [SMILING] * 60 * fps, fps=fps)
    assert shown[fps + round(0.2 * fps) - 1 :].argmax(1).min() == 1
    assert shown[-1] == pytest.approx(SMILING)


def test_a_real_change_that_ends_in_a_modest_lead_shows_within_200_ms_too():
    shown = smoothed([RESTING] * 30 + [np.array([0.3, 0.45, 0.25])] * 30)
    assert shown[30 + 5 :].argmax(1).min() == 1


def test_a_noisy_tie_does_not_flicker():
    noise = np.random.default_rng(1).normal(0, 0.04, (300, 1)) * (1, -1, 0)
    raw = np.array([0.45, 0.45, 0.1]) + noise
    smoother, shown = Smoother(Settings.smooth), smoothed(raw)
    labels = [(smoother.smooth(each, at / 30), smoother.label)[1] for at, each in enumerate(raw)]
    assert np.count_nonzero(np.diff(labels)) <= 1 < np.count_nonzero(np.diff(shown.argmax(1)))
    assert shown[:, 2] == pytest.approx(0.1)  # steadying the label leaves the probabilities alone
    assert shown.sum(1) == pytest.approx(1)
    assert (smoothed(raw, seconds=0) == raw).all()


def test_the_imu_join_uses_only_fresh_samples_from_the_past():
    samples = [ImuSample(1.0, 179, 0, 0), ImuSample(1.02, -179, 0, 0)]
    joined = [orientation_at(samples, time) for time in (0.9, 1.0, 1.01, 1.02, 2.0)]
    assert joined == [None, (179, 0, 0), (179, 0, 0), (-179, 0, 0), None]


def test_calibration_is_never_guessed_and_applies_from_its_request(portrait):
    pipeline = edge.Pipeline()
    pipeline.reset(Layout(pipeline.settings, Origin(0, 0)))
    pipeline.step(Control(2.0, "calibrate", {"allow_smile": True}))
    rows = [pipeline.step(Frame(Stamp("", "main", n, n / 4), pixels=portrait))[0] for n in range(16)]
    assert [row["calibrated"] for row in rows] == [False] * 12 + [True] * 4
    assert rows[11]["happiness"] == pytest.approx(rows[0]["happiness"], abs=0.02)
    assert rows[-1]["neutral"] > rows[0]["neutral"]


def test_a_saved_calibration_equals_its_picture(portrait, tmp_path, edge_command):
    picture, saved = tmp_path / "rest.png", tmp_path / "rest.npz"
    cv2.imwrite(str(picture), resting(portrait))
    edge_command("calibrate", picture, "--out", saved)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert "--force" in edge_command("calibrate", picture, "--out", saved, code=2).stderr
    direct, loaded = (edge.Pipeline(neutral=path).process(portrait)[0] for path in (picture, saved))
    assert direct == loaded and loaded["calibrated"]


def test_a_resting_picture_needs_a_face(tmp_path):
    cv2.imwrite(str(tmp_path / "wall.png"), np.zeros((200, 200), np.uint8))
    with pytest.raises(EdgeError, match="No clearly visible face"):
        edge.Pipeline(neutral=tmp_path / "wall.png")


def test_format_1_files_open_whole():
    calibration = Calibration.load(FORMATS / "calibration-1.npz")
    assert [crop.pixels.shape for crop in calibration.crops] == [(220, 220)] * 2
    assert calibration.crops[1].points[1] == pytest.approx([123.0, 114.1, 79.6], abs=0.1)
    model = Model(FORMATS / "model-1.onnx")
    assert (model.recipe.registration, model.recipe.features) == ("mesh-1", "geometry")
    assert model.recipe.classes == ("neutral", "surprise")
    rest, agape = np.zeros(116), np.ones(116)
    assert [model.probabilities(*given).argmax() for given in ((rest,), (agape,), (agape, agape))] == [
        0,
        5,
        0,
    ]
    assert model.probabilities(agape)[1] == 0


def test_a_format_1_model_keeps_the_network_that_it_was_trained_on():
    model = Model("default-1")
    features = resting_features(model.recipe, Calibration.load(FORMATS / "calibration-1.npz").crops)
    as_released = [0.7796, 0.1357, 0.0716, 0.004, 0.0014, 0.0021, 0.0056]
    assert model.probabilities(features) == pytest.approx(as_released, abs=0.01)


def test_the_second_default_gives_what_it_gave():
    model = Model("default-2")
    features = resting_features(model.recipe, Calibration.load(FORMATS / "calibration-1.npz").crops)
    assert model.probabilities(features) == pytest.approx(
        [0.9284, 0.0082, 0.0539, 0.0082, 0.0002, 0.0001, 0.0009], abs=0.01
    )


def test_a_format_3_model_opens_whole_and_uses_its_own_network(portrait):
    """Its network gives only the view's mean, and its head tells bright from dark."""
    pipeline = edge.Pipeline(model=FORMATS / "model-3.onnx")
    assert [pipeline.process(portrait // darker)[0]["expression"] for darker in (1, 3)] == ["bright", "dark"]


def test_a_saved_model_holds_the_shipped_network():
    assert Model("default").recipe.networks == {"net": (SHIPPED / "net.onnx").read_bytes()}


def test_a_format_2_model_opens_whole():
    model = Model(FORMATS / "model-2.onnx")
    assert (model.recipe.features, model.recipe.classes) == ("net-2", ("neutral", "surprise"))
    assert [model.probabilities(np.full(128, level)).argmax() for level in (0, 1)] == [0, 5]


@pytest.mark.parametrize(("name", "load"), [("calibration-1.npz", Calibration.load), ("model-1.onnx", Model)])
def test_a_damaged_file_is_named(tmp_path, name, load):
    whole = (FORMATS / name).read_bytes()
    for length in itertools.chain([0, 3], range(50, len(whole) - 200, len(whole) // 7)):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(EdgeError, match="damaged"):
            load(tmp_path / name)


def test_a_misspelt_model_gets_the_nearest_name():
    with pytest.raises(UsageError, match="Did you mean 'default'"):
        edge.Pipeline(model="defualt")
