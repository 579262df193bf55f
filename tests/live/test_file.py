"""`edge run` on a video, with subscribers beside it."""

import json
import re
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

import edge
from edge.model.classifier import Recipe, save_model
from edge.recording.reader import Recording
from edge.resting import read_calibration, resting_features
from edge.rows.columns import classes_in
from edge.rows.metadata import read_metadata
from edge.settings import Settings
from tests.conftest import EDGE, ROOT
from tests.support.live import ANY_PORT, ANY_PORTS, json_lines, started
from tests.support.media import write_video

FRAMES = 40


@pytest.fixture(scope="module")
def video(portrait, tmp_path_factory):
    """The portrait drifts, and is away for five frames."""
    path = tmp_path_factory.mktemp("run") / "drift é.avi"
    with av.open(path, "w") as file:
        stream = file.add_stream("mpeg4", 30, width=320, height=256, bit_rate=4_000_000)
        for number in range(FRAMES):
            pixels = portrait[:256, 40 + number : 360 + number] * np.uint8(not 20 <= number < 25)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        file.mux(stream.encode())
    return path


@pytest.fixture
def endpoint():
    with tempfile.TemporaryDirectory() as folder:
        yield f"ipc://{folder}/stream"


def test_fast_gives_the_rows_of_analyze_to_the_file_and_to_every_subscriber(
    video, endpoint, edge_command, tmp_path
):
    snippet = re.search(r"```python\n(.*?)```", (ROOT / "docs/stream.md").read_text(), re.DOTALL)[1]
    snippet = snippet.replace("tcp://127.0.0.1:5570", endpoint)
    with (
        started(sys.executable, "-c", snippet, stdout=subprocess.PIPE, text=True) as documented,
        started(*EDGE, "subscribe", endpoint, stdout=subprocess.PIPE, text=True) as printing,
        started(*EDGE, "subscribe", endpoint, "--count", 3, "--out", tmp_path / "three.csv") as counting,
    ):
        in_python = edge.subscribe(endpoint)
        out = tmp_path / "rows.jsonl"
        done = edge_command(
            "run", video, "--fast", "--out", out, "--publish", endpoint, "--control", ANY_PORT
        )
        printed, told = printing.communicate(timeout=60)[0], documented.communicate(timeout=60)[0]
        assert (printing.returncode, documented.returncode, counting.wait(60)) == (0, 0, 0)
    rows = json_lines(out)
    assert [row["frame"] for row in rows] == list(range(FRAMES))
    assert {row["status"] for row in rows} >= {"ok", "no_face"}
    assert rows == list(edge.analyze(video)) == list(in_python) == list(map(json.loads, printed.splitlines()))
    assert [line.split()[1:] for line in told.splitlines()] == [
        [str(row["frame"]), str(row["expression"])] for row in rows
    ]
    assert len((tmp_path / "three.csv").read_text().splitlines()) == 4
    described = read_metadata(tmp_path / "three.csv")
    assert described["inputs"] == [{"source": endpoint}]
    assert described["columns"] == read_metadata(out)["columns"]
    assert f"{FRAMES} frames, 0 dropped" in done.stderr
    assert not done.stdout


def test_a_cut_video_gives_its_rows_and_fails_and_its_recording_replays_them(video, edge_command, tmp_path):
    cut, out, recording = tmp_path / "cut.avi", tmp_path / "rows.jsonl", tmp_path / "cut.mcap"
    cut.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    done = edge_command("run", cut, "--fast", "--out", out, "--record", recording, *ANY_PORTS, code=1)
    assert "cut.avi" in done.stderr.splitlines()[-1]
    rows, replayed = json_lines(out), list(edge.analyze(recording))
    assert 10 < len(rows) < FRAMES
    for row, twin in zip(rows, replayed, strict=True):
        assert row.items() - twin.items() == {("source", str(cut))}


def test_own_classes_a_resting_face_and_a_limit_on_faces_reach_the_rows_the_console_and_the_recording(
    portrait, edge_command, tmp_path
):
    classes, face = ("bored", "keen", "in pain"), portrait[:256, 100:356]
    pair = np.hstack([face, cv2.resize(portrait[:300, 78:378], (256, 256))])
    video, out, recording = (
        write_video(tmp_path / "pair.mp4", [pair] * 8),
        tmp_path / "a.jsonl",
        tmp_path / "a.mcap",
    )
    cv2.imwrite(tmp_path / "rest.png", face)
    calibration = read_calibration(tmp_path / "rest.png", Settings(), allow_smile=True)
    calibration.save(tmp_path / "rest.npz")
    recipe = Recipe("eyes", "lbp", classes, neutral_weight=1.0, own_classes=True)
    size = len(resting_features(recipe, calibration.crops))
    head = SimpleNamespace(coef_=np.random.default_rng(0).normal(size=(3, size)), intercept_=np.zeros(3))
    save_model(model := tmp_path / "own.onnx", recipe, head, head)
    flags = ("--model", model, "--neutral", tmp_path / "rest.npz", "--faces", 1, "--record", recording)
    said = edge_command("run", video, "--fast", "--out", out, *flags, *ANY_PORTS).stderr
    rows = json_lines(out)
    assert classes_in(list(rows[-1])) == classes
    assert (rows[-1]["calibrated"], rows[-1]["faces"], len(rows)) == (True, 2, 8)
    assert f"{rows[-1]['expression']} " in said.splitlines()[-1]
    assert said.count("Raise --faces") == 1
    assert list(Recording(recording).json("prediction/main")) == rows
    (tmp_path / "rest.npz").unlink()
    for row, replayed in zip(rows, edge.analyze(recording, model=model, faces=1), strict=True):
        assert row.items() - replayed.items() == {("source", str(video))}


def test_a_camera_that_cannot_be_opened_keeps_the_earlier_rows_and_leaves_no_recording(
    edge_command, tmp_path
):
    (tmp_path / "keep.csv").write_text("kept")
    flags = ("--out", "keep.csv", "--force", "--record", "new.mcap")
    assert "/dev/video207" in edge_command("run", 207, *flags, *ANY_PORTS, code=1, cwd=tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_a_stage_that_cannot_be_built_fails_the_run_with_its_own_words(video, edge_command, tmp_path):
    done = edge_command("run", video, "--model", "defualt", "--out", tmp_path / "x.csv", *ANY_PORTS, code=2)
    assert "Did you mean 'default'" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["absent.mp4"], 1, "absent.mp4 does not exist"),
        (["0", "--fast"], 2, "for files"),
        (["0", "--start", "1"], 2, "for files"),
        (["0", "--config", "rig.toml"], 2, "not both"),
        (["0", "--out", "kept.csv"], 2, "--force"),
        (["0", "--record", "kept.mcap", "--force"], 2, "never overwritten"),
        (["0", "--record", "kept.csv/take.mcap"], 2, "cannot be written"),
        (["0", "--publish", "5570"], 2, "An endpoint looks like"),
        (["0", "--publish", "ipc://kept.csv"], 1, "in use"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_starts(arguments, code, words, edge_command, tmp_path):
    for name in ("kept.csv", "kept.mcap"):
        (tmp_path / name).write_text("kept")
    assert words in edge_command("run", *ANY_PORTS, *arguments, code=code, cwd=tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"] * 2


def test_real_video_streams_sadness_then_happiness(data, endpoint, edge_command):
    rows = edge.subscribe(endpoint)
    video = data / "video/sad-then-happy.mp4"
    edge_command("run", video, "--fast", "--publish", endpoint, "--control", ANY_PORT)
    answers = [row["expression"] for row in rows]
    assert len(answers) == 472
    assert answers[15:56].count("sadness") >= 37
    assert answers[240:].count("happiness") >= 220
