import re

import pytest

import edge
from edge.errors import EdgeError
from edge.messages import Frame, Stamp
from edge.offline.batch.progress import TerminalProgress
from edge.offline.batch.steps import Batch
from edge.offline.summaries.job import Job
from edge.offline.summaries.request import Request
from edge.offline.summaries.result_files import read_results
from edge.recording.header import Header, TakeLabel
from edge.recording.writer import RecordingWriter
from edge.rows.columns import Layout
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
        job = Job(paths, Request(by), Batch(Settings()), tmp_path / "summary.jsonl")
        job.run(TerminalProgress(job.found, prints_rows=False), force=True)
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


def stream(frames, camera="main", face=0, happiness=0.75, **more):
    """A rig's rows at 10 a second."""
    place = {"source": "rig.toml", "camera": camera}
    return [
        row(n, face, "ok", happiness, 1.0) | place | {"time": n / 10, "captured": 50 + n / 10} | more
        for n in frames
    ]


def test_frames_without_a_row_count_against_the_share(tmp_path, summary):
    cameras = {
        "skipping": stream(range(0, 100, 3), "skipping"),
        "unplugged": stream(range(20), "unplugged"),
        "paused": [r | {"frame": n} for n, r in enumerate(stream([*range(30), *range(80, 100)], "paused"))],
        "whole": stream(range(100), "whole"),
    }
    path = write(tmp_path / "rows.csv", [row for rows in cameras.values() for row in rows])
    assert {r["camera"]: (r["frames"], r["ok_share"], r["longest_gap"]) for r in summary(path)} == {
        "skipping": (100, 0.34, 0.3),
        "unplugged": (100, 0.2, 8),
        "paused": (100, 0.5, 5.1),
        "whole": (100, 1, 0.1),
    }
    assert {r["frames"] for r in edge.summarize(path, bin=0.5)} == {5}


def test_a_repeated_row_counts_once_and_a_conflicting_one_is_refused(tmp_path, summary, capsys):
    assert summary(write(tmp_path / "twice.csv", ROWS * 2)) == summary(write(tmp_path / "once.csv", ROWS))
    assert "twice.csv repeats 5 rows" in capsys.readouterr().err
    with pytest.raises(EdgeError, match="two different rows for one face in frame 2"):
        summary(write(tmp_path / "mixed.csv", [*ROWS, row(2, 0, "ok", 0.5, 20.0)]))


def test_a_named_person_who_returns_under_a_new_id_has_one_row(tmp_path, summary):
    away = [row(n, None, "no_face") | {"source": "rig.toml", "time": n / 10} for n in range(40, 55)]
    rows = (
        stream(range(40), identity="Ann")
        + away
        + stream(range(55, 100), face=1, happiness=0.25, identity="Ann")
    )
    rows[55]["identity"] = None
    (ann,) = summary(write(tmp_path / "rows.csv", rows))
    assert (ann["identity"], ann["face"], ann["ok_share"], ann["longest_gap"]) == ("Ann", 0, 0.85, 1.6)
    assert ann["happiness_mean"] == pytest.approx((40 * 0.75 + 45 * 0.25) / 85)


def test_a_bystander_is_another_participant_unless_one_person_is_asked_for(tmp_path, caplog):
    rows = (
        stream(range(10), width=90)
        + stream(range(5), face=1, happiness=0, width=40)
        + stream(range(10, 15), face=2, width=90)
    )
    path = write(tmp_path / "P07.csv", rows)
    (log := tmp_path / "log.csv").write_text("onset,duration\n0,1.5")
    assert [(r["participant"], r["face"]) for r in edge.summarize(path, events=log)] == [
        ("P07", 0),
        ("P07 #1", 1),
        ("P07", 2),
    ]
    assert "shows 3 faces without a name" in caplog.text
    (only,) = edge.summarize(path, events=log, one_person=True)
    assert (only["participant"], only["ok_share"], only["happiness_mean"]) == ("P07", 1, 0.75)


def test_an_inverted_face_has_an_inverted_mean_roll(tmp_path, summary):
    rows = stream([0], roll=178.0) + stream([1], roll=-176.0)
    assert summary(write(tmp_path / "rows.csv", rows))[0]["roll_mean"] == -179


def live_rows(camera, frames):
    """What a model with its own classes gave. The frames themselves would read as happiness."""
    layout = Layout(Settings(), ORIGIN, True, ("Bored", "pain"))
    for frame in frames:
        cells = layout.empty_row(Stamp("rig.toml", camera, frame, frame / 10), "ok")
        yield cells | {"face": 0, "expression": "Bored", "Bored": 0.75, "pain": 0.25, "smile": frame / 10}


def test_a_session_and_its_export_are_summarized_as_they_were_seen_live(tmp_path, portrait, summary):
    frames = [jpeg(pixels) for pixels in gliding(portrait, 4)]
    header = Header(
        ORIGIN, ("helmet", "fixed"), True, {"model": "mine.onnx", "smooth": 0.1}, {"mine.onnx": "0" * 64}
    )
    with RecordingWriter(path := tmp_path / "P01.mcap", header) as writer:
        for message in session(frames, start=0, first=0, marks=[(0, "=a"), (0.2, "b")]):
            writer.write(message)
            if isinstance(message, Frame):
                (body,) = live_rows(message.stamp.camera, [message.stamp.frame])
                writer.write_json(f"prediction/{message.stamp.camera}", message.stamp.time, body)
    seen = summary(path, by="marker")
    assert [(r["marker"], r["camera"], r["expression"], r["pain_mean"], r["smile_peak"]) for r in seen] == [
        (marker, camera, "Bored", 0.25, peak)
        for marker, peak in (("=a", 0.1), ("b", 0.3))
        for camera in ("fixed", "helmet")
    ]

    edge_here("recording", "export", path)
    folder = tmp_path / "P01"
    exported = [row | {"source": str(folder)} for row in seen]
    assert summary(folder, by="marker") == summary(folder / "predictions.csv", by="marker") == exported
    trials = edge.summarize(folder, events=folder / "markers.csv")
    assert [(r["participant"], r["text"], r["smile_peak"]) for r in trials] == [
        ("P01", r["marker"], r["smile_peak"]) for r in seen
    ]
    (log := tmp_path / "lsl.tsv").write_text(f"onset\tduration\n{ORIGIN.lsl + 0.2}\t0.1")
    assert edge.summarize(path, events=log, clock="lsl_time")[0]["smile_mean"] == 0.2

    again = edge_here("summarize", path, "--model", "default")
    assert json_lines(again.stdout)[0]["expression"] == "happiness"
    assert "--model was mine.onnx and is now default" in again.stderr


def test_result_files_are_read_back_whole_and_in_part(tmp_path):
    rows = [row | {"calibrated": True} for row in live_rows("main", range(3))]
    for suffix in ("csv", "jsonl", "parquet"):
        path = write(tmp_path / f"rows.{suffix}", rows)
        assert list(read_results(path)) == rows
    (part,) = edge.summarize(path, start=0.1, end=0.2)
    assert (part["frames"], part["smile_mean"]) == (1, 0.1)
