import runpy
from pathlib import Path

import numpy as np
import pytest

from edge.face.flow import constrained_flow, invert, synthesise
from edge.face.flow_model import SIZE, Sketch, load_flow_model
from edge.face.flow_solver import solve
from edge.face.points import INNER_LIPS
from edge.features import FEATURES
from edge.identity import hsieh
from edge.messages import Frame, Stamp
from edge.registration.mesh import Mesh
from edge.settings import Settings
from edge.study.identity.flows import fit_flow_model
from edge.tracking.stage import TrackingStage
from tests.support.invented_faces import invented

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/identity_flow.py"))
NO_POINTS = np.empty((0, 2))


def test_a_known_warp_is_found_under_other_light_and_the_constraints_hold_exactly():
    errors = []
    for seed in range(20, 25):
        source, target, truth, points = BENCHMARK["known_warp"](seed)
        at = points[:, 1], points[:, 0]
        flow = constrained_flow(source, target, points, points + truth[at])
        assert np.array_equal(flow[at], truth[at])
        errors.append(np.linalg.norm(flow - truth, axis=2).mean())
    assert np.mean(errors) < 0.3


def test_the_solver_agrees_with_a_direct_solve():
    system, start = BENCHMARK["first_system"](1, size=40)
    assert (
        np.abs(solve(system, start, 1e-5) - BENCHMARK["direct_solution"](system, start))[..., :2].max() < 0.01
    )


def test_a_shift_is_found_without_points_in_a_picture_that_is_not_square():
    skin = invented(1).pixels
    flow = constrained_flow(skin[5:56, 5:72], skin[6:57, 3:70], NO_POINTS, NO_POINTS)
    assert np.abs(flow[4:-4, 4:-4] - [2, -1]).mean() < 0.1


@pytest.mark.parametrize("grey", [0, 255])
def test_blank_pictures_follow_the_points_and_points_may_collide_or_lie_outside(grey):
    blank, points = np.full((30, 30), grey, np.uint8), np.array([[9, 9], [9.2, 9.1], [-5, 70]])
    flow = constrained_flow(blank, blank, points, points + np.array([[1, 0], [3, 0], [2, 0]]))
    assert np.allclose(flow, [2, 0], atol=0.05)


def test_a_flow_and_its_inverse_cancel():
    _, _, flow, _ = BENCHMARK["known_warp"](0)
    back = invert(flow)
    assert np.abs(back + synthesise(flow, back))[8:-8, 8:-8].mean() < 0.02


def test_coefficients_recover_a_mix_of_bases_and_are_never_negative():
    model = load_flow_model()
    mix = np.arange(len(model.bases)) % 3
    found, left = model.coefficients(mix @ model.bases)
    assert np.allclose(found, mix, atol=1e-6) and left < 1e-6
    found, left = model.coefficients(-model.bases[0])
    assert found.min() >= 0 and left > 1


def test_the_prior_is_the_mixture_of_equation_13():
    random = np.random.default_rng(0)
    flows, tried = random.normal(size=(50, 40)), random.normal(size=(4, 40))
    model = fit_flow_model(load_flow_model().neutral, flows)
    along, rest = model.spreads[:-1] ** 2, model.spreads[-1] ** 2
    covariance = model.axes.T * (along - rest) @ model.axes + rest * np.eye(40)
    gaps = tried[:, None] - flows
    expected = np.log(np.exp(-0.5 * (gaps @ np.linalg.inv(covariance) * gaps).sum(2)).sum(1))
    assert np.allclose(model.log_prior(tried), expected)


def test_fusion_gives_ten_to_one_points_and_weighs_the_flow():
    evidence = hsieh.Evidence(image=-np.arange(12.0), flow=np.arange(12.0))
    assert np.allclose(evidence.integrated(0.5)[[0, 2, 9, 11]], [10, 8.5, 5, 5], atol=1e-4)
    assert (evidence.integrated(0.7).argmax(), evidence.integrated(2).argmax()) == (0, 11)


@pytest.fixture(scope="module")
def smiling(portrait):
    return (
        TrackingStage(Settings()).step(Frame(Stamp("", "main", 0, 0.0, True), pixels=portrait)).faces[0].crop
    )


def test_the_mask_leaves_out_the_mouths_inside(smiling):
    view = Mesh().register(smiling, 0)
    x, y = (view.points[list(INNER_LIPS)].mean(0) * SIZE / len(view.image)).astype(int)
    mask = Sketch.of(view).mask
    assert not mask[y, x] and mask[y - 10, x] and not mask[-1, 0]


def test_flow_bases_explain_much_of_a_smile(smiling):
    view, model = Mesh().register(smiling, 0), load_flow_model()
    weights = FEATURES["flow-bases"]().describe(view, smiling, 0)
    flow = model.neutral.masked(model.neutral.flow_to(Sketch.of(view)))
    assert weights.min() >= 0
    assert np.linalg.norm(flow - weights @ model.bases) < 0.85 * np.linalg.norm(flow)
