"""Identity as users meet it: the commands, on pictures that go through the tracker."""

import csv
import json
import signal

import cv2
import numpy as np
import pytest

import edge
from edge.errors import EdgeError
from edge.identity.gallery import Gallery
from edge.settings import EXPRESSIONS
from edge.study.datasets.dataset import load_dataset
from edge.study.identity.enrolment import enroll
from edge.study.identity.experiments import evaluate_identity
from edge.study.work import plan_work
from tests.support.in_process import edge_here
from tests.support.live import ANY_PORTS, running
from tests.support.manual import documented
from tests.support.media import write_video
from tests.support.resting import resting


def saved(path, pixels):
    cv2.imwrite(str(path), pixels)
    return path


def retaken(pixels, angle=8):
    """Tilted, smaller and darker."""
    turn = cv2.getRotationMatrix2D((225, 125), angle, 0.9)
    return cv2.convertScaleAbs(cv2.warpAffine(pixels, turn, pixels.shape[1::-1]), alpha=0.7)


@pytest.fixture
def gallery(tmp_path, portrait):
    enroll("P01", [saved(tmp_path / "resting.png", resting(portrait))], tmp_path / "people")
    return tmp_path / "people"


@pytest.fixture
def video(tmp_path, portrait):
    (folder := tmp_path / "frames").mkdir()
    for frame in range(12):
        saved(folder / f"{frame:02}.jpg", retaken(portrait, frame)[:288, 64:384])
    return folder


def test_enroll_list_analyze_remove(tmp_path, portrait):
    at, name = ("--gallery", tmp_path / "gallery"), "../Zoë, P01"
    edge_here("identity", "enroll", name, saved(tmp_path / "a.png", resting(portrait)), *at)
    assert edge_here("identity", "list", *at).stdout == f"{name}\n"
    row = json.loads(edge_here("analyze", saved(tmp_path / "b.jpg", retaken(portrait)), *at).stdout)
    assert (row["identity"], row["calibrated"]) == (name, True)
    edge_here("identity", "remove", name, *at)
    (row,) = edge.analyze(tmp_path / "b.jpg", gallery=at[1])
    assert (row["identity"], row["calibrated"]) == ("unknown", False)


def test_a_smiling_picture_names_its_person_but_is_no_resting_face(tmp_path, portrait):
    enroll("P01", [path := saved(tmp_path / "grin.png", portrait)], tmp_path / "people")
    (row,) = edge.analyze(path, gallery=tmp_path / "people")
    assert (row["identity"], row["calibrated"], row["expression"]) == ("P01", False, "happiness")


def test_a_match_applies_the_same_calibration_as_neutral(gallery, tmp_path, portrait):
    def probabilities(**flags):
        (row,) = edge.Pipeline(**flags).process(retaken(portrait))
        return [row[name] for name in EXPRESSIONS]

    edge.calibrate(tmp_path / "resting.png", out=tmp_path / "rest.npz", allow_smile=True)
    assert probabilities(gallery=gallery) == probabilities(neutral=tmp_path / "rest.npz") != probabilities()


def test_enrolment_says_which_pictures_it_refuses_and_stores_none(tmp_path, portrait):
    pictures = {"good": portrait, "wall": np.full_like(portrait, 90), "pair": np.hstack([portrait, portrait])}
    paths = [saved(tmp_path / f"{name}.png", pixels) for name, pixels in pictures.items()]
    with pytest.raises(EdgeError, match=r"wall.png shows no face.\n.*pair.png shows several.*\n.*gone.png"):
        enroll("P01", [*paths, tmp_path / "gone.png"], tmp_path / "gallery")
    assert not (tmp_path / "gallery").exists()


def test_enrolment_notices_a_face_that_is_there_already(gallery, tmp_path, portrait):
    assert enroll("P02", [saved(tmp_path / "again.png", retaken(portrait))], gallery) == ["P01"]


def test_a_fast_run_gives_the_rows_of_analyze(gallery, video, tmp_path, edge_command):
    edge_command(
        "run", video, "--fps", 10, "--fast", "--gallery", gallery, "--out", tmp_path / "a.csv", *ANY_PORTS
    )
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        live = [(row["identity"], float(row["neutral"])) for row in csv.DictReader(file)]
    offline = edge.analyze(video, fps=10, gallery=gallery)
    assert live == [("P01", pytest.approx(row["neutral"])) for row in offline]


def test_a_live_run_names_a_person_and_forgets_them_when_removed(gallery, tmp_path, portrait):
    write_video(tmp_path / "session.mp4", [portrait[24:216, 96:352]] * 240, rate=4)
    _, *arguments = documented("docs/identity.md", "edge run session.mp4 --gallery people")
    with running(*arguments, cwd=tmp_path) as run:
        assert run.next("prediction", lambda row: row["identity"] == "P01")["calibrated"]
        Gallery(gallery).remove("P01")
        assert not run.next("prediction", lambda row: row["identity"] == "unknown")["calibrated"]
        run.end(signal.SIGINT)


@pytest.fixture
def labels(tmp_path, portrait):
    """Four people, told apart by blotches on one portrait. The one fearful take is labelled as another's."""
    lines = ["path,subject,expression,intensity"]
    for person in range(4):
        blotches = cv2.GaussianBlur(np.random.default_rng(person).normal(0, 1, (512, 512)), (0, 0), 3)
        face = (portrait * (1 + blotches[..., None])).clip(0, 255).astype(np.uint8)
        shots = {"neutral,": face, "happiness,low": retaken(face), "anger,high": retaken(face, -6)}
        for label, pixels in shots.items():
            path = saved(tmp_path / f"{len(lines)}.png", pixels[:288, 64:384])
            lines.append(f"{path.name},p{person},{label}")
    (tmp_path / "copy.png").write_bytes((tmp_path / "6.png").read_bytes())
    (tmp_path / "labels.csv").write_text("\n".join([*lines, "copy.png,p2,fear,high"]))
    return tmp_path / "labels.csv"


def test_evaluate_gives_the_papers_tables_on_other_people_than_it_learns_from(labels, tmp_path):
    command, _, *flags = documented(
        "docs/identity.md", "edge evaluate ../shared/data/ravdess --task identity"
    )
    edge_here(command, labels.parent, *flags, "--cache", "cache", "--jobs", 1, cwd=tmp_path)
    assert "Figure 9" in next((tmp_path / "report").glob("*.html")).read_text()
    report = evaluate_identity(load_dataset(labels), plan_work(tmp_path / "cache", jobs=1))
    assert (report.facts["training people"], report.facts["enrolled people"]) == (["p0", "p3"], ["p1", "p2"])
    for name in ("table1-image", "table2-flow", "table3-integrated", "default", "baseline"):
        cells = report.table(name).cells
        rates = cells["happiness"]["low"].value, cells["anger"]["high"].value, cells["fear"]["high"].value
        assert rates == (1, 1, 0), name
    assert {row["all"].value for row in report.table("methods").cells.values()} == {4 / 5}


def test_evaluate_says_what_a_small_data_set_lacks(labels, tmp_path):
    with pytest.raises(EdgeError, match="three or more people"):
        evaluate_identity(load_dataset(labels)[:6], plan_work(tmp_path / "cache", jobs=1))


def test_real_people_are_named_smiling_and_strangers_are_not(data, tmp_path):
    people = sorted(folder for folder in (data / "london").glob("[0-9]*") if int(folder.name) % 3 == 0)
    for folder in people[:12:2]:
        enroll(folder.name, [folder / "neutral_front.jpg"], tmp_path)
    pipeline = edge.Pipeline(gallery=tmp_path)
    for index, folder in enumerate(people[:12]):
        (row,) = pipeline.process(cv2.imread(str(folder / "smiling_front.jpg")))
        assert row["identity"] == ("unknown" if index % 2 else folder.name)
