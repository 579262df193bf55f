from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge.errors import EdgeError
from edge.recording.header import TakeLabel
from edge.study.datasets.dataset import Clip, Take, load_dataset
from edge.study.datasets.unseen import training_people
from edge.study.timeline import Timeline, expressive_frames, label_faults, paired_frames
from tests.support.study_takes import write_take

BLANK = [np.zeros((16, 16, 3), np.uint8)]


def labels(folder, text):
    for row in text.splitlines()[1:]:
        path = folder / row.split(",")[0]
        path.parent.mkdir(exist_ok=True)
        if path.suffix != ".mcap":
            path.touch()
    (folder / "labels.csv").write_text(text)
    return folder / "labels.csv"


def test_a_folder_of_recordings_skips_redone_and_unlabelled_takes(tmp_path):
    folder, label = tmp_path / "redone", TakeLabel("Pé 01", "fear", "yaw", 1.0, 2.0)
    for name in ("a/1.mcap", "a/redone/0.mcap", "a/.draft.mcap"):
        write_take(folder / name, {"helmet": BLANK, "fixed": BLANK}, label)
    write_take(folder / "b/2.MCAP", {"helmet": BLANK}, replace(label, subject="pe\u0301\u00a001"))
    write_take(folder / "free.mcap", {"main": BLANK}, None)
    first, second = load_dataset(folder)
    assert (first.name, first.expression, first.motion, first.held) == ("a/1.mcap", "fear", "yaw", (1, 2))
    assert (list(first.clips), first.simulated, second.subject) == (["helmet", "fixed"], True, "Pé 01")


def test_a_bare_video_or_an_empty_folder_is_told_what_a_data_set_is(tmp_path):
    (tmp_path / "a.mp4").touch()
    for path in (tmp_path, tmp_path / "a.mp4"):
        with pytest.raises(EdgeError, match="A data set is"):
            load_dataset(path)


def test_rows_of_one_take_are_paired_and_repeats_count_once(tmp_path):
    rows = "h1.mp4,a,happy,Helmet,1,2,3\nh2.mp4,a,happy,helmet,2,,\n"
    rows += "f2.mp4,a,happy,fixed,2,1,2\nf1.mp4,a,happy,fixed,1,,"
    takes = load_dataset(
        labels(tmp_path, f"path,subject,expression,camera,take,start,end\n{rows}\n{rows}").parent
    )
    assert [[clip.path.name for clip in take.clips.values()] for take in takes] == [
        ["h1.mp4", "f1.mp4"],
        ["h2.mp4", "f2.mp4"],
    ]
    assert [take.held for take in takes] == [(2, 3), (1, 2)]


def test_a_row_takes_what_it_lacks_from_its_recording(tmp_path):
    write_take(
        tmp_path / "a.mcap", {"helmet": BLANK, "fixed": BLANK}, TakeLabel("x", "fear", "yaw", 1.0, 2.0)
    )
    (take,) = load_dataset(labels(tmp_path, "path,subject,expression,camera\na.mcap,ann,sad,fixed"))
    assert (take.subject, take.expression, take.motion, take.held) == ("ann", "sadness", "yaw", (1, 2))
    assert take.clips == {"fixed": Clip(tmp_path / "a.mcap", "fixed")}


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("a.mp4,a,sad,helmet\nb.mp4,a,sad,helmet\nc.mp4,a,sad,fixed", "line 2: The cameras of lines 2, 3, 4"),
        ("a.mp4,a,sad\na.mp4,b,sad", "line 3: Line 2 gives"),
        ("a.mp4,a,sad\nb.mp4,a,hapy", "line 3: Unknown expression"),
        ("a.mp4,a,sad\ngone.mcap,a,sad", "line 3: .*gone.mcap is missing"),
        ("f/1.png,a,sad\nf,b,sad,,0.5,1", "line 3: .*need --fps"),
    ],
)
def test_faults_in_a_list_are_reported_by_line(tmp_path, rows, complaint):
    with pytest.raises(EdgeError, match=complaint):
        load_dataset(labels(tmp_path, f"path,subject,expression,camera,start,end\n{rows}"))


@pytest.mark.parametrize(
    "text", ["S1;1;Happy\nS1;12;sad\n", "\ufeffSNaP\r\n\r\nS1,001,HAPPINESS,\r\nS1,012,sad,\r\n"]
)
def test_snap_layout(tmp_path, text):
    for name in ("SNAPcam1/S1/001", "SNAPcam2/S1/001", "SNAPcam1/S1/012", "SNAPcam2/S1/012", "emotions"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "1.png").touch()
    listed = tmp_path / "emotions/SNAP_emotions.csv"
    listed.write_text(text, encoding="utf-8")
    (tmp_path / "folds.csv").write_text("S1;1;Happy" + ";0" * 10)
    takes = load_dataset(tmp_path)
    assert takes == load_dataset(listed)
    assert [take.expression for take in takes] == ["happiness", "sadness"]
    assert takes[1].clips == {
        "helmet": Clip(tmp_path / "SNAPcam1/S1/012", fps=30),
        "fixed": Clip(tmp_path / "SNAPcam2/S1/012", fps=30),
    }
    listed.write_text("S1;1;3\nS1;7;sad")
    with pytest.raises(EdgeError, match=r"line 1: .*Replace each number.*\n.*line 2: .*missing"):
        load_dataset(tmp_path)


def take_of(subject="a", path="x.mp4", **more):
    return Take("", subject, "fear", dict.fromkeys(("helmet", "fixed"), Clip(Path(path))), **more)


def timeline(change, offset=0.0, lost=()):
    frames = np.arange(len(change))
    return Timeline(frames / 10 + offset, ~np.isin(frames, lost), np.array(change, float), frames * 0.0)


def test_the_held_interval_or_else_the_helmets_apex_chooses_the_frames():
    both = {"helmet": timeline([0, 0, 1, 5, 4, 1]), "fixed": timeline([9, 9, 0, 0, 0], offset=0.09, lost=[3])}

    def chosen(**interval):
        return [frames.tolist() for frames in expressive_frames(take_of(**interval), both).values()]

    assert chosen() == [[3, 4], [2]]
    assert chosen(start=0.1, end=0.2) == [[1, 2], [1]]
    assert chosen(start=0.12, end=0.12) == [[1], [0]]
    assert chosen(start=30.0) == [[], []]
    assert "frames run from 0 to 0.5 s" in label_faults(take_of(start=30.0), both)[0]
    assert paired_frames(take_of(), *both.values()).tolist() == [[1, 0], [2, 1], [3, 2], [5, 4]]


def test_the_shipped_weights_people_are_told_from_their_namesakes():
    seen = [
        take_of("Actor_01"),
        take_of("renamed", "ravdess/x/01-01-03-01-01-01-02"),
        take_of("001", "london/001/smiling_front.jpg"),
        take_of("002", simulated=True),
    ]
    unseen = [
        take_of("actor13"),
        take_of("005", "study/005/happy.mp4"),
        take_of("003", "003/neutral_front.jpg"),
    ]
    assert training_people(seen + unseen) == {take.subject for take in seen}
