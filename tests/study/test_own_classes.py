"""A lab's own three labels, from training to a live run, and enrolment from a video."""

import csv
import json

import cv2
import pytest

import edge
from edge.errors import EdgeError, UsageError
from edge.rows.columns import classes_in
from tests.support.in_process import edge_here
from tests.support.live import ANY_PORTS
from tests.support.media import write_video
from tests.support.study_takes import RATE, picture

CLASSES = ("pain", "bored", "Confused")


def showing(portrait, label, person, seed=0):
    pixels = picture(portrait, person, gape=label == "pain", seed=seed)
    if label == "Confused":
        for x in range(120, 138, 4):
            cv2.line(pixels, (x, 56), (x, 70), (60, 60, 80), 2)
    return pixels


@pytest.fixture(scope="module")
def lab(tmp_path_factory, portrait):
    folder, rows = tmp_path_factory.mktemp("lab"), ["path,subject,expression"]
    for person in range(3):
        for seed, label in enumerate((*CLASSES, "bored")):
            cv2.imwrite(folder / f"{person}-{seed}.png", showing(portrait, label, person, seed))
            rows.append(f"{person}-{seed}.png,p{person},{label.upper()}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def run(lab, *arguments, code=0):
    return edge_here(*arguments, "--cache", "cache", "--jobs", 1, cwd=lab, code=code)


@pytest.fixture(scope="module")
def printed(lab):
    return run(lab, "train", "labels.csv", "--out", "mine.onnx", "--classes", ",".join(CLASSES)).stdout


def test_without_the_flag_one_message_points_to_it(lab):
    assert "--classes PAIN,BORED,CONFUSED" in run(lab, "train", ".", "--out", "no.onnx", code=1).stderr


def test_train_prints_chance_recall_and_confusions(printed):
    assert "Chance is 33.3%, and always naming the commonest class gives 50.0%" in printed
    assert [line.split() for line in printed.splitlines()[-4:]] == [
        ["True", "class", "Recall", *CLASSES],
        ["pain", "100.0%", "3", "0", "0"],
        ["bored", "100.0%", "0", "6", "0"],
        ["Confused", "100.0%", "0", "0", "3"],
    ]


def test_from_python_a_wrong_label_shows_in_the_confusions(lab, tmp_path):
    (lab / "wrong.csv").write_text((lab / "labels.csv").read_text().replace("p0,PAIN", "p0,bored"))
    options = {"cache": lab / "cache", "features": "lbp"}
    score = edge.train(lab / "wrong.csv", tmp_path / "a.onnx", classes=CLASSES, **options).scores["plain"]
    assert score.confusions["bored"] == {"pain": 1, "bored": 6, "Confused": 0}
    assert score.recall["bored"].value == pytest.approx(6 / 7)
    with pytest.raises(UsageError, match="No take is labelled tired"):
        edge.train(lab, tmp_path / "b.onnx", classes=(*CLASSES, "tired"), **options)
    with pytest.raises(EdgeError, match="Unknown expression 'CONFUSED'"):
        edge.train(lab, tmp_path / "b.onnx", classes=CLASSES[:2], **options)
    assert [path.name for path in tmp_path.iterdir()] == ["a.onnx"]


@pytest.mark.parametrize(
    "flags",
    [
        ("--model", "mine.onnx"),
        ("--classes", ",".join(CLASSES), "--registration", "none", "--features", "hog"),
    ],
)
def test_evaluate_reports_under_their_names(lab, printed, tmp_path, flags):
    run(lab, "evaluate", "labels.csv", "--out", tmp_path, *flags)
    (confusions,) = json.loads((tmp_path / "results.json").read_text())["confusions"].values()
    assert confusions["rows"] == list(CLASSES)
    assert confusions["counts"] == [[3, 0, 0, 0], [0, 6, 0, 0], [0, 0, 3, 0]]
    assert "happiness" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def video(lab, portrait):
    write_video(
        lab / "new.mp4", [showing(portrait, label, 1, at) for label in CLASSES for at in range(6)], RATE
    )
    return lab / "new.mp4"


def test_the_model_runs_live_and_in_analyze(lab, printed, video, edge_command):
    edge_command("run", video, "--fast", "--model", "mine.onnx", "--out", "live.csv", *ANY_PORTS, cwd=lab)
    with (lab / "live.csv").open(newline="") as file:
        live = list(csv.DictReader(file))
    for rows in (live, list(edge.analyze(video, model=lab / "mine.onnx"))):
        assert classes_in(list(rows[0])) == CLASSES
        assert tuple(row["expression"] for row in rows[5::6]) == CLASSES
        assert float(rows[5]["pain"]) > 0.5


def test_a_person_is_enrolled_from_a_video(lab, video, tmp_path):
    for more in ((), ("--add",)):
        edge_here("identity", "enroll", "P01", video, "--gallery", tmp_path, *more)
    (row,) = edge.analyze(lab / "1-1.png", gallery=tmp_path)
    assert row["identity"] == "P01"
