"""A resting face applies to its own person, and to nobody else."""

import shutil

import cv2
import numpy as np
import pytest

import edge
from edge.classification.resting import RestingFaces
from edge.errors import EdgeError
from edge.messages import Control, Face, Frame, Origin, Rest, Scene, Stamp
from edge.resting import read_calibration, read_calibrations
from edge.rows.columns import Layout
from edge.rows.notices import Notices
from edge.settings import Settings
from tests.support.resting import resting

ANN, BO, CY = np.eye(3)


def like(person, likeness):
    return likeness * person + np.sqrt(1 - likeness**2) * CY


def owners(resting_faces, signatures, yaw=0):
    """The ids that get a resting face, a higher id being a larger face."""
    faces = tuple(
        Face(n, "ok", (0, 0, 50 + n, 50 + n), (yaw, 0, 0), np.zeros(0), signature=signature)
        for n, signature in signatures.items()
    )
    return set(resting_faces.match(Scene(Stamp("", "main", 0, 0.0), (640, 480), faces, tuple(signatures))))


def test_it_goes_by_the_face_and_not_by_size_or_being_alone():
    anns = RestingFaces([Rest(np.zeros(1), signature=ANN)])
    assert owners(anns, {0: BO}) == set()
    assert owners(anns, {0: BO, 1: ANN, 2: BO}) == {1}
    assert owners(anns, {2: BO}) == set()
    assert owners(anns, {3: ANN}) == {3}


def test_it_is_withheld_in_doubt_only_once_its_person_has_been_seen():
    anns = RestingFaces([Rest(np.zeros(1), signature=ANN)])
    assert owners(anns, {0: like(ANN, 0.1)}, yaw=40) == owners(anns, {0: like(ANN, 0.25)}) == {0}
    assert owners(anns, {1: ANN}) == {1}
    assert owners(anns, {0: like(ANN, 0.25)}) == set()


def calibrated(frame, **arguments):
    pipeline = edge.Pipeline()
    stage = pipeline.stages.classification(Layout(pipeline.settings, Origin(0, 0)))
    features = pipeline.stages.features()
    stage.note(Control(0.0, "calibrate", arguments))
    for number in range(12):
        scene = pipeline.locator.step(Frame(Stamp("", "main", number, number / 2), pixels=frame))
        (row,) = stage.step(features.step(scene))
    (outcome,) = stage.take_calibrations()
    return row, outcome


def test_a_calibrate_request_says_what_came_of_it(portrait):
    row, outcome = calibrated(resting(portrait))
    assert (row["calibrated"], outcome.problem, len(outcome.crops) > 1) == (True, None, True)
    assert row["intensity"] < 0.1
    row, outcome = calibrated(portrait)
    assert (row["calibrated"], outcome.smiling) == (False, True)
    row, outcome = calibrated(portrait, face=7)
    assert not row["calibrated"] and "No face" in outcome.problem


def test_a_smile_is_refused_unless_it_is_allowed(portrait, tmp_path):
    cv2.imwrite(path := tmp_path / "grin.png", portrait)
    with pytest.raises(EdgeError, match=r"grin\.png is smiling.*--allow-smile"):
        edge.Pipeline(neutral=path)
    assert len(read_calibration(path, Settings(), allow_smile=True).crops) == 1


def test_the_region_chooses_the_resting_face(portrait, tmp_path):
    small, large = resting(portrait)[:256, 128:384], cv2.resize(portrait[30:222, 128:320], (256, 256))
    cv2.imwrite(path := tmp_path / "both.png", np.hstack([small, large]))
    (row,) = edge.analyze(path, neutral=path, region=(0, 0, 0.5, 1))
    assert row["calibrated"] and row["x"] < 256


def test_a_folder_gives_each_person_their_own(data, tmp_path):
    people = [folder for folder in sorted((data / "london").glob("???")) if int(folder.name) % 3 == 0][:4]
    for person in people:
        shutil.copy(person / "neutral_front.jpg", tmp_path / f"{person.name}.jpg")
    together = edge.Pipeline(neutral=tmp_path)
    for person in people:
        smile = cv2.imread(person / "smiling_front.jpg")
        (row,) = together.process(smile)
        assert (
            row["calibrated"]
            and row["happiness"]
            == edge.Pipeline(neutral=person / "neutral_front.jpg").process(smile)[0]["happiness"]
        )
    with pytest.raises(EdgeError, match="4 people"):
        read_calibration(tmp_path, Settings())


def test_a_folder_may_mix_saved_calibrations_with_other_peoples_pictures(data, tmp_path):
    saved, pictured = (data / "london" / person for person in ("003", "006"))
    edge.calibrate(saved / "neutral_front.jpg", tmp_path / "003.npz")
    assert len(read_calibrations(tmp_path, Settings())) == 1
    shutil.copy(saved / "neutral_front.jpg", tmp_path / "003.jpg")
    shutil.copy(pictured / "neutral_front.jpg", tmp_path / "006.jpg")
    assert len(read_calibrations(tmp_path, Settings())) == 2
    rows = edge.analyze([saved / "smiling_front.jpg", pictured / "smiling_front.jpg"], neutral=tmp_path)
    assert [row["calibrated"] for row in rows] == [True, True]


def test_one_persons_turned_views_make_one_calibration(data, tmp_path):
    for view in (data / "london/003").glob("neutral_*"):
        shutil.copy(view, tmp_path)
    assert len(read_calibration(tmp_path, Settings()).crops) >= 3


def test_a_strangers_resting_face_is_not_applied_and_is_reported(data, portrait):
    pipeline = edge.Pipeline(neutral=data / "london/003/neutral_front.jpg")
    notices = Notices(pipeline.settings)
    notices.note(rows := pipeline.process(portrait))
    assert not rows[0]["calibrated"]
    assert "matched nobody" in notices.finish()[0]


def test_a_cut_to_another_speaker_takes_neither_the_id_nor_the_resting_face(data):
    cases = data.parent / "cases"
    rows = list(edge.analyze(cases / "speaker-cuts.mp4", neutral=cases / "speaker-rest.jpg"))
    assert {(row["face"], row["calibrated"]) for row in rows[:45] + rows[180:]} == {(0, True)}
    assert {(row["face"], row["calibrated"]) for row in rows[45:90]} == {(1, False)}
