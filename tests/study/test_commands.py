"""`edge evaluate` and `edge train` on a tiny study, which all the tests share along with its cache."""

import csv
import errno
import json
import os
import re
import shutil
import stat
import sys
import time
import tomllib
from dataclasses import asdict, replace
from unittest.mock import ANY

import cv2
import numpy as np
import pytest

import edge
from edge.errors import EdgeError, UsageError
from edge.model.classifier import Model
from edge.recording.header import TakeLabel
from edge.resting import read_calibration
from edge.settings import Settings
from edge.study import cache, tracked
from edge.study.allaert import measures
from edge.study.allaert.experiments import run_study
from edge.study.allaert.report import study_report
from edge.study.cache import KEPT_DAYS
from edge.study.datasets.dataset import load_dataset
from edge.study.scoring import score_model
from edge.study.training.fitting import fit_model
from edge.study.work import plan_work
from edge.web.protocol.checks import Check
from edge.web.protocol.folder import TakeFolder
from tests.support.in_process import edge_here
from tests.support.manual import blocks, documented
from tests.support.media import write_video
from tests.support.study_takes import HELD, PEOPLE, RATE, film, picture, tables, write_study, write_take


@pytest.fixture(scope="module")
def folder(tmp_path_factory, portrait):
    return write_study(tmp_path_factory.mktemp("study") / "takes", portrait)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return plan_work(tmp_path_factory.mktemp("work") / "cache", jobs=1)


@pytest.fixture(scope="module")
def out(folder, work):
    command = documented("docs/study.md", "edge evaluate takes --out report")
    done = edge_here(*command, "--cache", work.cache.folder, "--jobs", 1, cwd=folder.parent)
    assert "| lbp | 100.0" in done.stdout
    return folder.parent / "report"


def test_the_report_has_the_papers_experiments(out):
    results = json.loads((out / "results.json").read_text())
    cells = {name: table["cells"] for name, table in results["tables"].items()}
    assert (results["takes"], results["people"], results["simulated"]) == (12, 3, True)
    assert list(cells["table2"]) == ["lbp", "lbp-top", "hoof"]
    assert cells["table1"]["eyes"]["roll"]["value"] > cells["table1"]["none"]["roll"]["value"] + 10
    assert cells["table1"]["none"]["static"] == {
        "value": 100,
        "low": None,
        "high": None,
        "right": ANY,
        "flagged": 0,
        "count": 6,
        "paper": 53.3,
    }
    assert cells["table2-same"]["lbp, retention"]["eyes"]["value"] == 100
    assert cells["table3-lbp"]["3dmm"]["all"]["value"] > 80
    assert cells["faces"]["helmet"]["all"]["value"] == 100
    assert cells["stability"]["helmet"]["all"]["count"] == 6
    assert cells["stability"]["helmet"]["all"]["value"] < 1
    assert np.trace(results["confusions"]["lbp, helmet"]["counts"]) == 12
    with (out / "predictions.csv").open(newline="") as file:
        assert {row["subject"] for row in csv.DictReader(file)} == {"ann", "<b>bo</b>", "'=cy"}


def test_the_page_stands_alone_and_faces_are_private(out, work):
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.index("Simulated data") < page.index("<h1>")
    assert {"figure10", "figure11"} <= set(re.findall(r'<section id="([^"]+)"', page))
    assert not re.search(r'<script|(src|href)="(?!data:|#)', page)
    for path in (out / "report.html", work.cache.folder, *work.cache.folder.iterdir()):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_a_second_run_tracks_and_describes_nothing(out, folder, work, tmp_path, monkeypatch):
    before = tables(load_dataset(folder), work)
    monkeypatch.setattr(tracked, "_write_crops", None)
    monkeypatch.setattr(measures, "_describe", None)
    assert tables(load_dataset(shutil.copytree(folder, tmp_path / "moved")), work) == before


def test_a_damaged_cache_is_made_again(folder, tmp_path):
    takes, work = load_dataset(folder)[:8:2], plan_work(tmp_path, jobs=1)
    before = tables(takes, work, "lbp", "none")
    for suffix in ("crops", "npz"):
        for path in tmp_path.glob(f"*.{suffix}"):
            path.write_bytes(path.read_bytes()[:-40])
        assert tables(takes, work, "lbp", "none") == before


def test_a_key_follows_the_code_the_weights_and_the_installed_packages(tmp_path, monkeypatch):
    for folder in ("edge/deep", "weights", "some-1.dist-info"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setattr(cache, "_SOURCE", tmp_path / "edge")
    monkeypatch.setattr(cache, "SHIPPED", tmp_path / "weights")
    monkeypatch.setattr(cache, "_software", cache._software.__wrapped__)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])

    def after(name, text):
        (tmp_path / name).write_text(text)
        return cache.key_of("the same input")

    changes = [("some-1.dist-info/METADATA", f"Name: some\nVersion: {version}") for version in (1, 2)]
    changes += [("edge/deep/helper.py", "N = 1"), ("edge/deep/helper.py", "N = 22")]
    changes += [("weights/a.bin", "1"), ("weights/a.bin", "22")]
    keys = [after(*change) for change in changes]
    assert len(set(keys)) == len(changes)
    assert after("edge/deep/helper.pyc", "1") == after("weights/a.bin", "22") == keys[-1]


@pytest.mark.parametrize("command", ["evaluate", "train"])
def test_a_finished_command_prunes_what_the_cache_has_not_needed_for_long(stills, tmp_path, command):
    cache = tmp_path / "cache"

    def run():
        methods = ("--registration", "none", "--features", "lbp")
        flags = ("--model", "eyes-lbp") if command == "evaluate" else methods
        edge_here(
            command, stills, "--out", tmp_path / "out", "--force", *flags, "--cache", cache, "--jobs", 1
        )
        return {path.name: path.stat().st_ino for path in cache.iterdir() if path.suffix != ".lock"}

    def age(days, paths):
        for path in paths:
            path.touch()
            os.utime(path, (time.time() - days * 86400,) * 2)

    needed = run()
    unused = [f"{'a' * 64}.crops", f"{'a' * 64}.npz", f".draft-{'b' * 32}.crops"]
    recent, mine = f"{'c' * 64}.crops", "rest.npz"
    age(KEPT_DAYS + 1, (cache / name for name in (*needed, *unused, mine)))
    age(KEPT_DAYS - 1, [cache / recent])
    left = run()
    assert left.keys() == {*needed, recent, mine}
    assert needed.items() <= left.items()


def test_a_take_with_no_face_is_wrong_and_an_unreadable_one_is_named(out, folder, work, tmp_path, portrait):
    blank = [np.full_like(picture(portrait), 128)] * 7
    films = {"helmet": film(portrait, 0, "surprise"), "fixed": blank}
    write_take(tmp_path / "blank.mcap", films, TakeLabel("ann", "surprise", "yaw", *HELD))
    (tmp_path / "broken.mp4").write_bytes(b"not a video")
    (tmp_path / "list.csv").write_text("path,subject,expression,camera\nbroken.mp4,ann,neutral,fixed")
    takes = load_dataset(folder) + load_dataset(tmp_path) + load_dataset(tmp_path / "list.csv")
    report = study_report(run_study(takes, "eyes", "lbp,residual-flow", "paper", work))
    fixed = report.table("table2-same").cells["lbp, fixed"]["eyes"]
    assert (fixed.value, fixed.count) == (12 / 14, 14)
    assert report.table("faces").cells["fixed"]["yaw"].value == 0
    assert report.table("flow").cells["residual-flow"]["all"].count == 6  # the neutral takes have no rise
    assert [fault.split(":")[0] for fault in report.faults] == ["broken.mp4"]
    assert "leak" in report.notes[0]


@pytest.fixture(scope="module")
def stills(tmp_path_factory, portrait):
    folder, rows = tmp_path_factory.mktemp("stills"), ["path;subject;expression"]
    for person, name in enumerate(("actor01", "p1", "p2")):
        for number, expression in enumerate(("neutral", "surprised") * 2):
            cv2.imwrite(folder / f"{name}-{number}.png", picture(portrait, person, number % 2, seed=number))
            rows.append(f"{name}-{number}.png;{name};{expression}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def test_one_camera_gives_table_3_and_net_skips_its_training_people(stills, work):
    takes = load_dataset(stills)
    assert set(tables(takes, work, None)) == {"table3-lbp", "figure11-areas", "faces"}
    found = tables(takes, work, "lbp,net+lbp")
    assert (found["table3-lbp"]["eyes"]["all"].count, found["table3-net+lbp"]["eyes"]["all"].count) == (12, 8)
    assert list(score_model(takes, "eyes-lbp", work).table("by-person").cells) == ["p1", "p2"]
    with pytest.raises(EdgeError, match="Nobody is left"):
        score_model(takes[:4], "default", work)
    assert tables(takes[:8], work, "lbp,net")["table3-net"]["eyes"]["all"] is None
    with pytest.raises(EdgeError, match="Too few people"):
        tables(takes[:8], work, "net")
    with pytest.raises(UsageError, match="single picture"):
        tables(takes, work, "hoof")


def test_takes_in_one_long_video_are_kept_apart(tmp_path, portrait, work):
    rows = ["path,subject,expression,start,end"]
    for person in range(2):
        frames = film(portrait, person, "neutral") + film(portrait, person, "surprise")
        write_video(tmp_path / f"{person}.mp4", frames, RATE)
        rows += [f"{person}.mp4,p{person},neutral,0,0.6", f"{person}.mp4,p{person},surprise,0.8,1.2"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    study = run_study(load_dataset(tmp_path), "none", "hoof-1", "person", work)
    assert [len(found.timelines["main"].times) for found in study.measures] == [7, 5, 7, 5]
    assert study.own("hoof-1", "main", "none").right.all()


def test_frame_folders_find_their_apex_and_a_named_resting_face_calibrates(tmp_path, portrait, work):
    listed, rows = [], ["path,subject,expression,neutral"]
    for person in range(2):
        for number, expression in enumerate(("neutral", "surprise")):
            (frames := tmp_path / f"SNAPcam2/s{person}/00{number}").mkdir(parents=True)
            for at, pixels in enumerate(film(portrait, person, expression)[:5]):
                cv2.imwrite(frames / f"{at}.png", pixels)
            listed.append(f"s{person};{number};{expression}")
            rows.append(f"{frames},s{person},{expression},{frames / '0.png'}")
    (tmp_path / "list.csv").write_text("\n".join(listed))
    smiling = load_dataset(tmp_path)[1]
    assert (
        {3, 4} <= set(tracked.held_frames(smiling, tracked.track_take(smiling, work))["fixed"]) <= {2, 3, 4}
    )

    (tmp_path / "labels.csv").write_text("\n".join(rows))
    takes = load_dataset(tmp_path)
    with pytest.raises(UsageError, match="--fps"):
        fit_model(takes, tmp_path / "m.onnx", "eyes", "hoof", None, work)
    assert (
        fit_model(takes, tmp_path / "m.onnx", "eyes", "lbp", None, work).scores["calibrated"].accuracy.count
        == 4
    )
    report = score_model(takes, str(tmp_path / "m.onnx"), work)
    assert report.table("by-motion").cells["all"]["main"].value == 1
    assert "calibrated" in report.notes[-1]
    gaping = [replace(take, neutral=takes[1].clips["main"].path / "4.png") for take in takes[1:2]]
    assert score_model(gaping, str(tmp_path / "m.onnx"), work).predictions[0]["answer"] == "neutral"


def test_a_trained_model_runs_calibrates_and_is_scored(out, folder, work, tmp_path, portrait):
    model, shared = tmp_path / "mine.onnx", ("--cache", work.cache.folder, "--jobs", 1)
    done = edge_here("train", folder, "--out", model, "--registration", "eyes", "--features", "lbp", *shared)
    assert re.findall(r"people(, calibrated)?: 100.0% .*n = 24", done.stdout) == ["", ", calibrated"]
    cv2.imwrite(tmp_path / "rest.png", picture(portrait, 3))
    read_calibration(tmp_path / "rest.png", Settings(), allow_smile=True).save(tmp_path / "rest.npz")
    for neutral in (None, tmp_path / "rest.npz"):
        pipeline = edge.Pipeline(model=model, neutral=neutral)
        answers = [pipeline.process(picture(portrait, 3, gape, seed=5))[0]["expression"] for gape in (0, 1)]
        assert answers == ["neutral", "surprise"]

    edge_here("evaluate", folder, "--model", model, "--out", tmp_path, *shared)
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["tables"]["by-motion"]["cells"]["roll"]["retention"]["value"] == 100
    assert set(results["tables"]["by-person"]["cells"]) == set(PEOPLE)
    assert "was trained on" in results["notes"][0]
    assert PEOPLE[1] not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("registration", "features"), [("shape", "lbp-top"), ("3dmm", "hoof+lbp")])
def test_a_dynamic_model_is_unreliable_until_its_window_fills(
    folder, work, tmp_path, portrait, registration, features
):
    takes = [replace(take, clips={"helmet": take.clips["helmet"]}) for take in load_dataset(folder)[:8:2]]
    fit_model(takes, tmp_path / "m.onnx", registration, features, 0.2, work)
    assert Model(tmp_path / "m.onnx").recipe.window == 0.2
    pipeline = edge.Pipeline(model=tmp_path / "m.onnx", smooth=0)
    rows = [pipeline.process(frame, at / RATE)[0] for at, frame in enumerate(film(portrait, 0, "surprise"))]
    assert [row["status"] for row in rows[:3]] == ["unreliable"] * 3
    assert rows[4]["expression"] == "surprise"
    with pytest.raises(EdgeError, match="shorter --window"):
        fit_model(takes, tmp_path / "m.onnx", registration, features, 5, work)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("evaluate", "--out", "report", "--features", "lpb"), "Did you mean 'lbp'"),
        (("evaluate", "--out", "report", "--model", "default", "--features", "lbp"), "names its own"),
        (("evaluate", "--out", "."), "--force"),
        (("train", "--out", "report.html"), "--force"),
        (("train", "--out", "take.mcap", "--force"), "a recording's name"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(folder, tmp_path, arguments, complaint):
    (tmp_path / "report.html").write_text("mine")
    assert complaint in edge_here(*arguments, folder, "--cache", "cache", code=2, cwd=tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "arguments",
    [
        ("train", "tables.csv", "--out", "tables.csv"),
        ("train", "tables.csv", "--out", "rest.png"),
        ("train", "tables.csv", "--out", "frames/0.png"),
        ("evaluate", "tables.csv", "--out", "."),
    ],
)
def test_not_even_force_replaces_an_input(tmp_path, arguments):
    (tmp_path / "frames").mkdir()
    files = dict.fromkeys(("rest.png", "frames/0.png"), "a picture")
    files["tables.csv"] = "path,subject,expression,neutral\nframes,a,sad,rest.png"
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert "one of the inputs" in edge_here(*arguments, "--force", code=2, cwd=tmp_path).stderr
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_a_failed_command_leaves_the_earlier_result(out, folder, work, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "")

    shutil.copytree(out, tmp_path, dirs_exist_ok=True)
    (tmp_path / "m.onnx").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    flags = ("--registration", "eyes", "--force", "--cache", work.cache.folder, "--jobs", 1)
    edge_here("train", folder, "--out", tmp_path / "m.onnx", "--features", "lpb", *flags, code=2)
    monkeypatch.setattr("edge.study.report.files._write_csv", full)
    done = edge_here("evaluate", folder, "--out", tmp_path, "--features", "lbp", *flags, code=1)
    assert "Free some space" in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_takes_that_failed_a_check_are_marked_counted_and_can_be_left_out(out, folder, work, tmp_path):
    takes = shutil.copytree(folder, tmp_path / "takes")
    log = TakeFolder("ann", takes)
    for name, passed in (("0-surprise-roll", False), ("1-surprise-roll", True), ("2-surprise-roll", None)):
        log.log("recorded", takes / f"{name}.mcap", checks=[asdict(Check("Movement", passed, ""))])
        log.log("accept", takes / f"{name}.mcap")

    def results(*more):
        flags = ("--registration", "eyes", "--features", "lbp", "--cache", work.cache.folder, "--jobs", 1)
        said = edge_here("evaluate", takes, "--out", tmp_path, "--force", *flags, *more).stderr
        found = json.loads((tmp_path / "results.json").read_text())
        cell = found["tables"]["expression-by-motion"]["cells"]["surprise"]["roll"]
        return "1 take was accepted" in said, found["failed_checks"], cell["count"], cell["flagged"]

    assert results("--passed-only") == (False, {}, 2, 0)
    assert results() == (True, {"0-surprise-roll.mcap": ["Movement"]}, 3, 1)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for text in (
        "0-surprise-roll.mcap: Movement",
        '3 of 3 <b class="flagged">†1',
        "roll is Tilt",
        "roll (Tilt)",
    ):
        assert text in page
    assert "100–100" not in page
    assert "Movement" in (tmp_path / "predictions.csv").read_text()


def test_an_unwritable_output_is_refused_before_any_work(folder, tmp_path):
    (tmp_path / "file").touch()
    done = edge_here("train", folder, "--out", "file/m.onnx", "--cache", "cache", code=2, cwd=tmp_path)
    assert "cannot be written" in done.stderr
    assert not (tmp_path / "cache").exists()


def test_the_manuals_plug_in_joins_the_study_and_is_never_served_stale(stills, work, tmp_path, monkeypatch):
    (code,), (project,) = (blocks("docs/methods.md", language) for language in ("python", "toml"))
    (tmp_path / "edge_gradients.py").write_text(code)
    (installed := tmp_path / "edge_gradients-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: edge-gradients\nVersion: 1.0\n")
    groups = tomllib.loads(project)["project"]["entry-points"]
    entries = (
        f"[{group}]\n{name} = {target}\n" for group, names in groups.items() for name, target in names.items()
    )
    (installed / "entry_points.txt").write_text("".join(entries))
    monkeypatch.syspath_prepend(tmp_path)

    shutil.copytree(stills, tmp_path / "takes")
    command = documented("docs/methods.md", "edge evaluate takes --out compared")
    edge_here(*command, "--cache", work.cache.folder, "--jobs", 1, cwd=tmp_path)
    results = json.loads((tmp_path / "compared/results.json").read_text())
    assert results["tables"]["table3-gradients"]["cells"]["equalised"]["all"]["value"] == 100

    monkeypatch.setattr("edge_gradients.Gradients.finish", lambda _, pooled: pooled * 0)
    edited = tables(load_dataset(stills), work, "gradients", "equalised")
    assert edited["table3-gradients"]["equalised"]["all"].value == 0.5
