"""An `ok` row is a clear face, whichever way up it is."""

import cv2
import numpy as np
import pytest
import skimage.data

import edge
from edge.rows.notices import Notices
from edge.settings import Settings
from tests.tracking.test_tracking import play, scene

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@pytest.fixture(scope="module")
def pipeline():
    return edge.Pipeline()


def masked(portrait):
    corners = np.array([(182, 125), (224, 112), (268, 127), (255, 165), (222, 178), (192, 162)])
    return cv2.fillPoly(portrait.copy(), [corners], (230, 205, 160))


def lettering(text):
    page = np.full((360, 640, 3), (40, 140, 230), np.uint8)
    return cv2.putText(page, text, (20, 240), cv2.FONT_HERSHEY_DUPLEX, 6, (250, 250, 250), 22)


@pytest.mark.parametrize("degrees", TURNS)
def test_a_face_is_found_any_way_up_with_its_true_roll(pipeline, portrait, degrees):
    (upright,) = pipeline.process(portrait)
    frame = cv2.rotate(portrait, TURNS[degrees])
    for (row,) in [pipeline.process(frame), play([frame] * 8)[-1]]:
        assert (row["status"], row["expression"]) == ("ok", "happiness")
        assert (row["roll"] - upright["roll"]) % 360 == pytest.approx(degrees, abs=6)


def test_a_mask_is_noticed_in_a_lone_picture_and_when_it_comes_and_goes(pipeline, portrait):
    (row,) = pipeline.process(masked(portrait))
    assert (row["status"], row["reason"], row["expression"], row["smile"]) == (
        "unreliable",
        "covered",
        None,
        None,
    )
    assert row["quality"] < 0.5
    rows = [row for (row,) in play([portrait] * 3 + [masked(portrait)] * 3 + [portrait] * 3)]
    assert [row["reason"] for row in rows] == [None] * 3 + ["covered"] * 3 + [None] * 3
    assert {row["face"] for row in rows} == {0}


@pytest.mark.parametrize("light", [1, 0.15])
def test_a_clear_face_has_high_quality_also_in_the_dark(pipeline, portrait, light):
    (row,) = pipeline.process((portrait * light).astype(np.uint8))
    assert (row["status"], row["reason"]) == ("ok", None)
    assert row["quality"] > 0.8


def test_a_tiny_face_says_so(pipeline, portrait):
    (row,) = pipeline.process(scene(portrait, (20, 20, 20), size=(90, 90)))
    assert (row["reason"], row["quality"] < 0.5) == ("small", True)


def test_things_are_not_faces(pipeline):
    motorcycle = skimage.data.stereo_motorcycle()[1][..., ::-1]
    for picture in (motorcycle, lettering("GOOD"), lettering("@8e6")):
        assert [row["status"] for row in pipeline.process(picture)] == ["no_face"]


def test_every_face_gets_a_row_and_a_limit_is_said_once(portrait):
    places = [(10 + 210 * (n % 6), 20 + 300 * (n // 6), 70 + n) for n in range(12)]
    crowd = scene(portrait, *places, size=(1280, 600))
    assert [row["faces"] for row in edge.Pipeline().process(crowd)] == [12] * 12
    notices = Notices(Settings(faces=2))
    played = play([crowd] * 35, faces=2)
    assert {tuple(row["faces"] for row in rows) for rows in played} == {(12, 12)}
    (said,) = [notice for rows in played for notice in notices.note(rows)]
    assert "12 faces" in said and "--faces" in said


def test_the_failing_cases(data, pipeline):
    def rows(name):
        return list(edge.analyze(data.parent / "cases" / name))

    for name, roll in {"lying-down.jpg": 90, "upside-down.jpg": 180}.items():
        (row,) = rows(name)
        assert (row["expression"], abs(row["roll"])) == ("happiness", pytest.approx(roll, abs=10))
    for name in ("masked.jpg", "hand-from-the-start.mp4"):
        assert {(row["status"], row["reason"]) for row in rows(name)} == {("unreliable", "covered")}
    assert [row["faces"] for row in rows("twelve.jpg")] == [12] * 12
