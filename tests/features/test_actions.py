"""Facial actions and intensity, on the astronaut's portrait with its mouth and eyes painted."""

from itertools import pairwise

import cv2
import numpy as np
import pytest

import edge
from edge.model.actions import load_action_head
from edge.settings import ACTIONS
from tests.support.media import gliding
from tests.support.resting import resting
from tests.tracking.test_tracking import play

EYES = {"right": (203, 101), "left": (247, 103)}  # her own


def closed(portrait, *sides):
    pixels = portrait
    for side in sides:
        eye = cv2.ellipse(np.zeros(portrait.shape[:2], np.uint8), EYES[side], (12, 7), 0, 0, 360, 255, -1)
        pixels = cv2.inpaint(pixels, eye, 3, cv2.INPAINT_TELEA)
        cv2.ellipse(pixels, EYES[side], (10, 4), 0, 10, 170, (40, 40, 60), 1, cv2.LINE_AA)
    return pixels


def test_a_smile_shows_in_its_actions_and_in_intensity(portrait):
    smiling, at_rest = (edge.Pipeline().process(picture)[0] for picture in (portrait, resting(portrait)))
    assert all(0 <= row[name] <= 1 for row in (smiling, at_rest) for name in (*ACTIONS, "intensity"))
    assert smiling["smile"] > 0.6 > 0.25 > at_rest["smile"]
    for name in ("lips_part", "cheek_raise", "intensity"):
        assert smiling[name] > at_rest[name] + 0.15, name


@pytest.mark.parametrize("model", ["default-1", "default-2", "eyes-lbp"])
def test_they_are_the_same_under_every_model(portrait, model):
    frames = [*gliding(portrait, 6), *[portrait, cv2.add(portrait, 1)], closed(portrait, "left")]
    usual, other = (
        [[row[action] for action in (*ACTIONS, "intensity")] for (row,) in play(frames, model=name)]
        for name in ("default", model)
    )
    assert other == usual


def test_they_are_measured_from_a_resting_face(portrait, tmp_path):
    cv2.imwrite(rest := tmp_path / "rest.png", resting(portrait))
    pipeline = edge.Pipeline(neutral=rest)
    (row,) = pipeline.process(resting(portrait))
    assert [row[name] for name in (*ACTIONS, "intensity")] == pytest.approx(
        [0] * (len(ACTIONS) + 1), abs=1e-3
    )
    assert pipeline.process(portrait)[0]["smile"] > 0.5


def test_a_blink_of_100_ms_shows_in_its_own_frames(portrait):
    awake, blink = resting(portrait), closed(resting(portrait), "left", "right")
    rows = [row for (row,) in play([awake] * 6 + [blink] * 3 + [awake] * 3)]
    for side in EYES:
        assert [row[f"eye_closure_{side}"] > 0.35 for row in rows] == [False] * 6 + [True] * 3 + [False] * 3


def test_a_still_face_is_spared_but_not_a_wink_in_deep_shadow(portrait):
    shade = np.interp(np.arange(portrait.shape[1]), (215, 235), (1, 0.2))[:, None]
    awake, wink = ((each * shade).astype(np.uint8) for each in (portrait, closed(portrait, "left")))
    pipeline, views = edge.Pipeline(), []
    for number, frame in enumerate([awake] * 3 + [wink] * 2):
        pipeline.process(frame, number / 30)
        views.append(pipeline.scene.faces[0].view)
    assert [after is before for before, after in pairwise(views)] == [True, True, False, True]


@pytest.mark.parametrize(("shut", "opened"), [("left", "right"), ("right", "left")])
def test_a_wink_stays_on_its_own_side(portrait, shut, opened):
    (row,) = edge.Pipeline().process(closed(resting(portrait), shut))
    assert row[f"eye_closure_{shut}"] > row[f"eye_closure_{opened}"] + 0.2


def test_intensity_goes_on_rising_and_stays_under_1():
    head = load_action_head()
    levels = [head.measure(np.full(len(head.emphasis), level), None)[0] for level in np.linspace(0, 2, 20)]
    assert levels[0] == 0 and min(np.diff(levels)) > 0 and levels[-1] < 1
