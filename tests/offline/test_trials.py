"""From videos and a trial log to a table and a figure."""

import json
import xml.etree.ElementTree as ElementTree
from fractions import Fraction

import av
import numpy as np
import pandas
import pytest
import scipy.stats

import edge
from edge.offline.summaries.plot import TimeCourses
from edge.offline.summaries.windows import Epochs
from edge.offline.trials.names import best_matches, participant_of
from edge.settings import ACTIONS, EXPRESSIONS
from tests.support.gape_model import train_on_gapes
from tests.support.in_process import edge_here
from tests.support.media import json_lines
from tests.support.study_takes import picture

MEASURES = [*EXPRESSIONS, "yaw", "pitch", "roll", "intensity", *ACTIONS]
TRIALS = [(0.4, 0.6, "gape"), (1.5, 0.6, "$smile$"), (1.8, 0.9, "gape")]  # the last two overlap
GAPING = [(400, 1000), (2100, 2700)]
MILLISECONDS = {
    "P01": range(0, 3000, 100),
    "P02": np.cumsum([0, *[170, 40, 90] * 10]).tolist(),
    "P03": [time for time in range(0, 3000, 100) if not 500 < time < 900],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory, portrait):
    """Three videos, at a steady rate, at a variable one and with dropped frames; with a log and rows."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "videos").mkdir()
    for person, (name, times) in enumerate(MILLISECONDS.items()):
        with av.open(str(folder / f"videos/{name}.mkv"), "w") as container:
            stream = container.add_stream("mjpeg", 1000, {"qmax": "2"}, width=256, height=192)
            stream.codec_context.pix_fmt = "yuvj420p"
            for time in times:
                gape = any(start <= time < end for start, end in GAPING)
                pixels = picture(portrait, person, gape) * (name != "P01" or time != 1600)
                frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
                frame.pts, frame.time_base = time, Fraction(1, 1000)
                container.mux(stream.encode(frame))
    lines = [
        f"{name}.mkv,{onset},{length},{kind},-0.5" for name in MILLISECONDS for onset, length, kind in TRIALS
    ]
    (folder / "trials.csv").write_text("\n".join(["source,onset,duration,condition,rating", *lines]))
    train_on_gapes(folder, portrait, "happiness", "surprise")
    edge_here("analyze", "videos", "--out", "results/", "--smooth", 0, "--model", "mine.onnx", cwd=folder)
    return folder


def by_pandas(study, name, start, end):
    """In whole milliseconds, so that a frame on a window's edge is in no doubt."""
    rows = pandas.read_csv(study / f"results/{name}.csv")
    times = (rows.time * 1000).round()
    inside = rows[(times >= round(start * 1000)) & (times < round(end * 1000))]
    return inside, inside[inside.status == "ok"]


def test_one_command_gives_the_table_and_the_figure(study):
    flags = (
        "--events trials.csv --baseline -0.3,0 --smooth 0 --out table.csv --plot figure.svg --group Condition"
    )
    edge_here("summarize", "videos", *flags.split(), "--model", "mine.onnx", cwd=study)
    table = pandas.read_csv(study / "table.csv")
    assert list(table.columns[:5]) == ["participant", "trial", "condition", "rating", "source"]
    assert list(zip(table.participant, table.trial, strict=True)) == [
        (p, t) for p in MILLISECONDS for t in (1, 2, 3)
    ]
    assert set(table.rating) == {-0.5}
    for row, (onset, length, _) in zip(table.to_dict("records"), TRIALS * 3, strict=True):
        inside, ok = by_pandas(study, row["participant"], onset, onset + length)
        _, before = by_pandas(study, row["participant"], onset - 0.3, onset)
        expected = {"frames": len(inside), "ok_frames": len(ok), "ok_share": len(ok) / len(inside)}
        expected |= {"longest_gap": np.diff([onset, *ok.time, onset + length]).max(), "duration": length}
        expected |= {
            "happiness_peak": ok.happiness.max(),
            "happiness_peak_time": ok.time[ok.happiness.idxmax()],
        }
        expected |= ok[MEASURES].mean().add_suffix("_mean").to_dict()
        expected |= (ok[MEASURES].mean() - before[MEASURES].mean()).add_suffix("_change").to_dict()
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-6, nan_ok=True)
    assert list(table.expression) == ["surprise", "happiness", "surprise"] * 3
    gaping, smiling = (table[table.trial == trial].surprise_change for trial in (1, 2))
    assert gaping.min() > 0.4 and smiling.abs().max() < 0.1
    assert table.ok_share[1] < 1 and table.longest_gap[6] == 0.4

    texts = {
        "".join(text.itertext()) for text in ElementTree.parse(study / "figure.svg").findall(".//{*}text")
    }
    assert {"gape (n = 3)", "$smile$ (n = 3)", "surprise", "Change from baseline"} <= texts
    described = json.loads((study / "table.meta.json").read_text())
    assert list(described["columns"]) == list(table.columns)
    assert (described["settings"]["baseline"], described["settings"]["smooth"]) == ([-0.3, 0], 0)


def test_bins_and_the_figures_curves_equal_those_of_pandas(study):
    rows = edge.summarize(study / "results", events=study / "trials.csv", window=(-0.2, 0.5), bin=0.3)
    assert [(row["bin"], row["bin_time"], row["duration"]) for row in rows] == [
        (1, -0.2, 0.3),
        (2, 0.1, 0.3),
        (3, 0.4, 0.1),
    ] * 9
    for row in rows:
        start = row["onset"] + row["bin_time"]
        inside, ok = by_pandas(study, row["participant"], start, start + row["duration"])
        assert row["frames"] == len(inside)
        assert row["surprise_mean"] == (pytest.approx(ok.surprise.mean(), abs=1e-7) if len(ok) else None)

    courses = TimeCourses(["surprise"], "condition", Epochs(bin=0.3))
    courses.add(rows)
    gape = courses.curves()[1]
    table = pandas.DataFrame(rows).query("condition == 'gape'")
    people = table.groupby(["bin_time", "participant"]).surprise_mean.mean().groupby("bin_time")
    assert gape.means[:, 0] == pytest.approx(people.mean().to_numpy())
    margins = people.sem() * scipy.stats.t.ppf(0.975, people.count() - 1)
    assert gape.margins[:, 0] == pytest.approx(margins.to_numpy())


LOGS = {
    "bids": ("onset\tduration\tcondition\n0.4\t0.6\ta\n1.5\t0.25\tb\n", ""),
    "german spreadsheet": (
        "\ufeffStudie 1;;\r\n\r\nOnset;Duration;condition\r\n1,5;0,25;b\r\n0,4;0,6;a\r\n;;\r\n",
        "",
    ),
    "psychopy": (
        "condition,cam.started,face.started,face.stopped,\n,10.5,,,\na,,10.9,11.5,\nb,,12.0,12.25,\n,,None,,\n",
        "--onset-column face.started --end-column face.stopped --video-start-column cam.started",
    ),
    "e-prime": (
        "C:\\data\\task.emrg3\nSubject\tFace.OnsetTime\tFace.Duration\tcondition\nP01\t5400\t600\ta\nP01\t6500\t250\tb\n",
        "--onset-column Face.OnsetTime --duration-column Face.Duration --time-unit ms --offset -5",
    ),
    "another machine's paths": (
        "source,onset,duration,condition\nD:\\lab\\p01.MKV,0.4,0.6,a\nD:\\lab\\p01.MKV,1.5,0.25,b\n",
        "",
    ),
}


@pytest.mark.parametrize("kind", LOGS)
def test_each_programs_log_gives_the_same_table(kind, study, tmp_path):
    text, flags = LOGS[kind]
    (tmp_path / "log.txt").write_text(text, encoding="utf-8", newline="")
    done = edge_here("summarize", study / "results/P01.csv", "--events", tmp_path / "log.txt", *flags.split())
    names = ("participant", "trial", "condition", "onset", "duration", "frames", "happiness_mean")
    means = [
        pytest.approx(by_pandas(study, "P01", *span)[1].happiness.mean()) for span in ((0.4, 1), (1.5, 1.75))
    ]
    assert [tuple(row[name] for name in names) for row in json_lines(done.stdout)] == [
        ("P01", 1, "a", 0.4, 0.6, 6, means[0]),
        ("P01", 2, "b", 1.5, 0.25, 3, means[1]),
    ]


@pytest.mark.parametrize(
    ("log", "flags", "code", "cause"),
    [
        ("start,duration\n1,1", "", 1, "no column 'onset', but has 'start'"),
        ("onset\n1", "", 1, "--window gives every trial the same duration"),
        ("onset,duration\n1,n/a\n2,0", "", 1, "Give one with --window"),
        ("onset,duration\n1,1\n0:02,1", "", 1, "line 3: onset: '0:02' is not a number"),
        ("onset,duration\n1,-1", "", 1, "line 2: duration puts the trial's end before its onset"),
        ("onset,duration\n400,600", "", 1, "give --time-unit ms"),
        (
            "onset,duration\n1,1\n9,1",
            "",
            0,
            "from 0.00 to 2.90 s, so their rows are empty: 2 (line 3, at 9 s)",
        ),
        ("onset,duration\n1,1\n2.5,1", "", 0, "are partly outside"),
        ("onset,duration\n0.1,1", "--baseline -1,0", 0, "have a baseline that is not wholly inside"),
        ("onset,duration\n1,1\n1,1", "", 0, "repeat an earlier one: 2 (line 3"),
        ("onset,duration,x\n1,1,\n,,rest", "", 0, "has no onset on line 3"),
        (
            "onset,duration,kind\n1,1,Sad\n2,0.5,sad.",
            "",
            0,
            "has 'Sad' and 'sad.'. Are they meant to differ?",
        ),
        ("source,onset,duration\nP01,1,1\nP1,1,1", "", 0, "No input matches 'P1'"),
        ("source,onset,duration\nP010.mkv,1,1", "", 1, "videos/P01.mkv has no trials"),
        ("source,onset,duration\nP01,1,1\n,2,1", "", 1, "has no source on line 3"),
        ("onset,duration\n1,1", "results/P02.csv", 2, "does not say which of the 2 inputs"),
        ("onset,duration\n1,1", "--clock lsl_time", 1, "has no clock lsl_time"),
        ("onset,duration,kind\n1,1,a", "--plot p.png --group knid", 2, "Did you mean 'kind'?"),
        ("onset,duration\n1,1", "--window 2,1", 2, "--window is FROM,TO"),
        ("onset,duration\n1,1", "--window 0,9999 --bin 0.001", 2, "over 1,000,000 bins"),
    ],
)
def test_a_doubtful_log_is_named(log, flags, code, cause, study, tmp_path):
    (tmp_path / "log.csv").write_text(log)
    arguments = ["results/P01.csv", "--events", tmp_path / "log.csv", *flags.split()]
    assert cause in edge_here("summarize", *arguments, code=code, cwd=study).stderr


def test_a_folder_of_logs_with_columns_that_we_use_too(study, tmp_path):
    (tmp_path / "P01_faces_2027-01-05.csv").write_text(
        "participant,Trial,onset,duration,face\n007,5,1,1,=sad"
    )
    (tmp_path / "P02.tsv").write_text("Onset\tDuration\tkey\n1\t0.5\tnone")
    (tmp_path / "P04.tsv").write_text("onset\tduration\tKey\n1\t1")
    (tmp_path / "notes.txt").write_text("Nothing went wrong.")
    done = edge_here("summarize", "results", "--events", tmp_path, "--window", "0,1", code=1, cwd=study)
    names = ("participant", "trial", "log_face", "face", "key", "log_duration", "duration")
    assert [tuple(row[name] for name in names) for row in json_lines(done.stdout)] == [
        ("007", 5, "=sad", 0, None, 1, 1),
        ("P02", 1, None, 0, "none", 0.5, 1),
    ]
    assert "videos/P03.mkv has no trials" in done.stderr and "No input matches 'P04.tsv'" in done.stderr


SOURCES = [
    "in/P1.mp4",
    "in/P10.mp4",
    "in/P1_b.mp4",
    "A1/cam.mp4",
    "A2/cam.mp4",
    "sub-3/beh/sub-3_task-x_video.mp4",
]


@pytest.mark.parametrize(
    ("name", "matches"),
    [
        ("p1", [0]),
        ("P1_events.tsv", [0]),
        ("P1_b_2027.csv", [2]),
        ("A2", [4]),
        ("A2/trials.csv", [4]),
        ("C:\\study\\A1\\cam.mp4", [3]),
        ("A3/cam.mp4", []),
        ("sub-3_task-x_events.tsv", [5]),
        ("sub-3_task-y_events.tsv", []),
        ("sub-3/beh/sub-3_task-y_events.tsv", []),
        ("in/P2.csv", []),
    ],
)
def test_a_log_belongs_to_the_input_that_it_is_named_like(name, matches):
    assert best_matches(name, SOURCES) == [SOURCES[index] for index in matches]


def test_participants_are_named_after_what_tells_their_files_apart():
    assert [participant_of(source, SOURCES) for source in SOURCES] == [
        "P1",
        "P10",
        "P1_b",
        "A1",
        "A2",
        "sub-3",
    ]
