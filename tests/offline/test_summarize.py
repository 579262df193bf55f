import re

import pytest

import edge
from edge.errors import EdgeError
from edge.offline.summaries.summarize import summarize
from edge.recording.header import TakeLabel
from edge.rows.writers import open_writer
from edge.settings import EXPRESSIONS, Settings
from tests.support.in_process import edge_here
from tests.support.media import (
    ORIGIN,
    gliding,
    jpeg,
    json_lines,
    read_csv,
    session,
    write_recording,
    write_video,
)


def row(frame, face, status, happiness=None, yaw=None):
    probabilities = dict.fromkeys(EXPRESSIONS)
    if status == "ok":
        probabilities = dict.fromkeys(EXPRESSIONS, 0.0) | {"happiness": happiness, "neutral": 1 - happiness}
    place = {"source": "=clip.mp4", "camera": "main", "frame": frame, "time": 2 + frame / 2, "face": face}
    pose = {"yaw": yaw, "pitch": yaw and 0.5, "roll": yaw and 1.5}
    return place | {"status": status} | probabilities | pose | {"unix_time": 1002 + frame / 2}


ROWS = [
    row(0, 0, "ok", 0.25, -10.5),
    row(1, 0, "ok", 1.0, 5.0),
    row(1, 1, "unreliable", yaw=70.0),
    row(2, 0, "ok", 1.0, 20.0),
    row(3, None, "no_face"),
]


def write(path, rows):
    with open_writer(path, list(rows[0])) as writer:
        writer.write(rows)
    return path


@pytest.fixture
def summary(tmp_path):
    def run(*paths, by="source"):
        summarize(list(map(str, paths)), by, Settings(), None, tmp_path / "summary.jsonl", True, 1, None)
        return json_lines((tmp_path / "summary.jsonl").read_text())

    return run


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_figures_of_a_result_file(suffix, tmp_path, summary):
    first, second = summary(write(tmp_path / f"rows.{suffix}", ROWS))
    expected = {
        "source": "=clip.mp4",
        "camera": "main",
        "face": 0,
        "time": 2,
        "unix_time": 1002,
        "lsl_time": None,
        "duration": 1.5,
        "frames": 4,
        "ok_share": 0.75,
        "expression": "happiness",
        "happiness_mean": 0.75,
        "happiness_peak": 1,
        "happiness_peak_time": 2.5,
        "neutral_mean": 0.25,
        "neutral_peak": 0.75,
        "neutral_peak_time": 2,
        "yaw_min": -10.5,
        "yaw_max": 20,
    }
    assert {name: first[name] for name in expected} == expected
    assert (second["face"], second["ok_share"], second["happiness_mean"], second["yaw_max"]) == (
        1,
        0,
        None,
        70,
    )


SAVED_AGAIN = {
    "german spreadsheet": lambda text: "\ufeff" + re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";")),
    "tabs and capitals": lambda text: text.replace(",", "\t").replace("status", "Status").replace("ok", "OK"),
    "title and blank rows": lambda text: "Study 1,,\n\n" + text.replace("\n", "\n,,,\n"),
    "sorted otherwise": lambda text: "\n".join(text.splitlines()[:1] + text.splitlines()[:0:-1]),
    "through pandas or R": lambda text: text.replace(",0,ok", ",0.0,ok").replace(",,no_face", ",NA,no_face"),
}


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_a_csv_saved_again_gives_the_same_summary(way, tmp_path, summary):
    clean = write(tmp_path / "rows.csv", ROWS)
    (tmp_path / "again.csv").write_text(SAVED_AGAIN[way](clean.read_text()), encoding="utf-8")
    assert summary(tmp_path / "again.csv") == summary(clean)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-25], "line 6: no .*cut short"),
        (lambda text: text.replace("0.25", "25%"), "line 2: happiness is '25%'"),
        (lambda text: "path,subject\na,b\n", "no rows under a header"),
    ],
)
def test_a_spoilt_result_file_is_refused_with_its_line(spoil, cause, tmp_path, summary):
    path = write(tmp_path / "rows.csv", ROWS)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(EdgeError, match=cause):
        summary(path)


@pytest.fixture(scope="module")
def take(tmp_path_factory, portrait):
    """A second of two cameras from 10 s. The face is gone from 10.7 s."""
    frames = [jpeg(pixels * (number < 7)) for number, pixels in enumerate(gliding(portrait, 10))]
    messages = session(frames, start=10, marks=[(0.2, "smile"), (0.7, "leave"), (5, "too late")])
    path = tmp_path_factory.mktemp("takes") / "happiness-tx-1.mcap"
    return write_recording(path, messages, take=TakeLabel("ann", "happiness", "tx", 10.25, 10.55))


def test_by_marker_every_trial_has_a_row_for_each_camera(take, summary):
    rows = summary(take, by="marker")
    assert [row["camera"] for row in rows] == ["fixed", "helmet"] * 3
    assert [
        (r["trial"], r["marker"], r["time"], r["frames"], r["face"], r["ok_share"]) for r in rows[::2]
    ] == [
        (1, "smile", 10.2, 5, 0, 1),
        (2, "leave", 10.7, 3, None, 0),
        (3, "too late", 15, 0, None, None),
    ]
    onsets = [rows[0][clock] - 10.2 for clock in ("captured", "unix_time", "lsl_time")]
    assert onsets == pytest.approx([ORIGIN.monotonic, ORIGIN.unix, ORIGIN.lsl], abs=1e-6, rel=0)


def test_by_take_is_the_held_interval_from_a_recording_or_its_results(take, tmp_path, summary):
    edge_here("summarize", take.parent, "--by", "take", "--out", tmp_path / "takes.csv")
    fixed, _ = read_csv(tmp_path / "takes.csv")
    rows = list(edge.analyze(take))
    held = [row["happiness"] for row in rows if row["camera"] == "fixed" and 10.25 <= row["time"] <= 10.55]
    names = [fixed[name] for name in ("take", "subject", "label", "motion", "simulated", "frames")]
    assert names == ["happiness-tx-1", "ann", "happiness", "tx", "False", "3"]
    assert float(fixed["happiness_mean"]) == pytest.approx(sum(held) / 3, abs=1e-6)
    write(tmp_path / "results" / "rows.csv", rows)
    assert summary(tmp_path / "results", by="take") == summary(take, by="take")


def test_a_video_has_one_row_and_no_markers(tmp_path, portrait, summary, take, capsys):
    video = write_video(tmp_path / "clip.mp4", gliding(portrait))
    (only,) = summary(video)
    assert (only["frames"], only["ok_share"], only["time"], only["unix_time"]) == (12, 1, 0, None)
    with pytest.raises(EdgeError, match="1 of 2 inputs failed"):
        summary(video, take, by="marker")
    assert "clip.mp4 has no markers" in capsys.readouterr().err
    assert len(json_lines((tmp_path / "summary.jsonl").read_text())) == 6
