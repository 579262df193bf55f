import json
import os
import pty
import shutil
import subprocess
import sys
import threading
import time

import av
import cv2
import numpy as np
import pyarrow.parquet
import pytest

import edge
from edge.capture.ahead import read_ahead
from edge.capture.files import find_inputs
from edge.errors import EdgeError, UsageError
from edge.model.calibration import Calibration
from edge.model.classifier import Model
from edge.offline.batch.drawing import annotate
from edge.offline.batch.outputs import analyze_to_folder
from edge.offline.batch.steps import Batch
from edge.offline.summaries.result_files import read_results
from edge.rows.writers import open_writer
from edge.settings import ACTIONS, EXPRESSIONS, Settings
from tests.conftest import EDGE
from tests.support.gape_model import train_on_gapes
from tests.support.in_process import edge_here
from tests.support.media import (
    difference,
    gliding,
    jpeg,
    json_lines,
    read_csv,
    session,
    write_recording,
    write_video,
)


@pytest.fixture(scope="module")
def study(tmp_path_factory, portrait):
    """A video, an unreadable one, a photo with a face and one without, and a recording."""
    folder = tmp_path_factory.mktemp("study")
    frames = gliding(portrait)
    write_video(folder / "1 clip.mp4", frames)
    (folder / "2 broken.mp4").write_bytes(b"no video")
    cv2.imwrite(str(folder / "3 photo.jpg"), portrait)
    cv2.imwrite(str(folder / "4 blank.png"), portrait * 0)
    write_recording(folder / "5 rig.mcap", session([jpeg(pixels) for pixels in frames[:5]]))
    return folder


@pytest.fixture(scope="module")
def rows(study):
    return list(edge.analyze(study))


def test_the_rows_of_a_mixed_folder(study, rows):
    statuses = [(os.path.basename(row["source"])[0], row["status"]) for row in rows]
    assert statuses == [
        *[("1", "ok")] * 12,
        ("2", "error"),
        ("3", "ok"),
        ("4", "no_face"),
        *[("5", "ok")] * 10,
    ]
    assert len({tuple(row) for row in rows}) == 1
    assert sum(rows[0][name] for name in EXPRESSIONS) == pytest.approx(1)
    assert (rows[0]["unix_time"], rows[0]["imu_yaw"]) == (None, None)
    last = rows[-1]
    assert (last["camera"], last["frame"], last["time"]) == ("fixed", 1004, 100 / 3 + 0.4 + 1 / 300)
    assert last["unix_time"] == 1_700_000_000.25 + last["time"]
    assert last["imu_yaw"] == pytest.approx(10 / 7, abs=0.02)


def test_an_input_gives_the_same_rows_alone_as_after_others(study, rows):
    assert list(edge.analyze(study / "5 rig.mcap")) == rows[-10:]
    (photo,) = edge.analyze(str(study / "3 photo.jpg"))
    assert photo.items() < rows[13].items()


def test_the_library_raises_for_a_lone_input_and_takes_the_flags(study):
    with pytest.raises(EdgeError, match=r"nowhere\.mp4 does not exist"):
        list(edge.analyze("nowhere.mp4"))
    with pytest.raises(UsageError, match="--faces"):
        edge.analyze(study, faces=0)
    assert "z_467" in next(edge.analyze(study / "3 photo.jpg", landmarks=True))


def test_the_command_prints_the_same_rows_and_fails_for_the_broken_input(study, rows):
    done = edge_here("analyze", study, code=1)
    assert json_lines(done.stdout) == rows
    assert "2 broken.mp4 cannot be opened" in done.stderr
    assert "1 of 5 inputs failed" in done.stderr


def test_workers_write_the_same_rows(study, rows, tmp_path):
    edge_here("analyze", study, "--jobs", 2, "--out", tmp_path / "rows.parquet", code=1)
    assert pyarrow.parquet.read_table(tmp_path / "rows.parquet").to_pylist() == rows
    assert sorted(os.listdir(tmp_path)) == ["rows.meta.json", "rows.parquet"]


def test_csv_has_blanks_for_nulls_and_no_formulas(tmp_path, rows):
    names = ["=cmd|' /C calc'!A0", "+1", "-1", "@x", "\t=1", " =1", "'=1", 'a,"b"\nç.mp4']
    with open_writer(tmp_path / "rows.csv", list(rows[0])) as writer:
        writer.write(rows[12] | {"source": name, "yaw": -1.5} for name in names)
    written = read_csv(tmp_path / "rows.csv")
    assert [row["source"] for row in written] == [f"'{name}" for name in names[:-1]] + names[-1:]
    assert {(row["yaw"], row["happiness"], row["face"]) for row in written} == {("-1.5", "", "")}


def test_parquet_keeps_every_row_across_its_groups(tmp_path):
    written = [{"frame": n, "source": f"{n:>4000}", "face": None} for n in range(3000)]
    with open_writer(tmp_path / "rows.parquet", ["frame", "source", "face"]) as writer:
        writer.write(written)
    stored = pyarrow.parquet.ParquetFile(tmp_path / "rows.parquet")
    assert stored.num_row_groups > 1
    assert stored.read().to_pylist() == written


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--out old.csv", "--force"),
        ("--out rows.xlsx", "must end in .csv, .jsonl or .parquet"),
        ("--out rows.csv --overlay clip.mp4 --force", "is one of the inputs"),
        ("--out rows/ --overlay drawn.mp4", "cannot go with"),
    ],
)
def test_wrong_usage_changes_nothing(arguments, cause, tmp_path, edge_command):
    before = {"old.csv": "mine", "clip.mp4": "mine too"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    assert cause in edge_command("analyze", "clip.mp4", *arguments.split(), code=2, cwd=tmp_path).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


def test_one_photo_imports_only_what_it_needs(study, tmp_path):
    (tmp_path / "old.csv").write_text("old")
    arguments = ["analyze", study / "3 photo.jpg", "--out", tmp_path / "old.csv", "--force"]
    command = [sys.executable, "-X", "importtime", *EDGE[1:], *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "cv2" in imported
    assert not imported & {"av", "joblib", "rich", "pyarrow", "mcap", "filelock", "sklearn", "zmq"}
    assert read_csv(tmp_path / "old.csv")[0]["status"] == "ok"


def test_a_terminal_gets_a_progress_bar(study, tmp_path):
    ours, theirs = pty.openpty()
    command = [*EDGE, "analyze", study / "1 clip.mp4", "--out", tmp_path / "rows.csv"]
    subprocess.run(command, stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"})
    os.set_blocking(ours, False)
    assert b"100%" in b"".join(iter(lambda: open(ours, "rb", 0, closefd=False).read(), None))  # noqa: SIM115


def overlay_of(path, tmp_path, *flags):
    edge_here("analyze", path, "--out", tmp_path / "rows.csv", "--overlay", tmp_path / "o.mp4", *flags)
    with av.open(str(tmp_path / "o.mp4")) as video:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in video.decode(video=0)]


def test_the_overlay_keeps_the_timing_and_draws_the_box(study, rows, tmp_path, portrait):
    drawn = overlay_of(study / "1 clip.mp4", tmp_path)
    assert [time for time, _ in drawn] == pytest.approx([row["time"] for row in rows[:12]], abs=1e-4)
    picture, clean = drawn[5][1], cv2.resize(gliding(portrait)[5], (640, 480))
    x, y, height = (round(rows[5][name] * 2.5) for name in ("x", "y", "height"))
    assert difference(picture[:400, :100], clean[:400, :100]) < 5
    assert difference(picture[y : y + height, x], clean[y : y + height, x]) > 30


def test_the_overlay_shows_a_recordings_cameras_side_by_side(study, tmp_path):
    drawn = overlay_of(study / "5 rig.mcap", tmp_path)
    assert [time for time, _ in drawn] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4], abs=1e-4)
    assert difference(drawn[0][1][:400, :640], drawn[0][1][:400, 640:]) < 3


def test_a_mesh_only_overlay_has_none_of_the_picture(study, rows, tmp_path):
    picture = overlay_of(study / "1 clip.mp4", tmp_path, "--mesh-only")[0][1]
    x, y, width, height = (round(rows[0][name] * 2.5) for name in ("x", "y", "width", "height"))
    assert picture[:400, : x - 10].max() < 10
    dark = (picture[y : y + height, x : x + width].max(axis=2) < 25).mean()
    assert 0.2 < dark < 0.9  # lines, with nothing between them


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_result_and_its_metadata_are_enough_to_run_it_again(suffix, study, tmp_path, monkeypatch):
    out = tmp_path / f"rows.{suffix}"
    flags = ["--smooth", 0.3, "--region", "0.1,0,0.9,1", "--start", 0.2, "--end", 0.4, "--out", out]
    edge_here("analyze", "1 clip.mp4", *flags, cwd=study)
    stored, metadata = list(read_results(out)), json.loads((tmp_path / "rows.meta.json").read_text())
    assert [row["frame"] for row in stored] == [5, 6, 7, 8, 9]
    monkeypatch.chdir(metadata["working_folder"])
    assert (
        list(edge.analyze([given["source"] for given in metadata["inputs"]], **metadata["settings"]))
        == stored
    )
    assert (metadata["version"], metadata["model"]["sha256"]) == (edge.__version__, Model("default").sha256)
    assert list(metadata["columns"]) == list(stored[0]) and metadata["columns"]["yaw"]["unit"] == "degrees"
    if suffix == "parquet":
        assert json.loads(pyarrow.parquet.read_schema(out).metadata[b"edge"]) | {"file": out.name} == metadata
    refusal = edge_here("analyze", "1 clip.mp4", *flags, "--end", 0.3, code=2, cwd=study).stderr
    assert "other settings: --end was 0.4 and is now 0.3." in refusal


def test_a_resting_face_is_taken_from_a_part_of_a_video(tmp_path, portrait):
    frames = gliding(portrait, 3)
    video = write_video(tmp_path / "clip.mp4", frames + [pixels * 0 for pixels in frames], rate=1)
    saved = edge.calibrate(video, tmp_path / "rest.npz", start=1, end=3, allow_smile=True)
    assert len(Calibration.load(saved).crops) == 2 and saved.stat().st_mode & 0o777 == 0o600
    assert next(edge.analyze(video, neutral=saved))["calibrated"]
    for flags in ("--start 3", "--region 0,0,0.1,0.1"):
        done = edge_here("calibrate", video, "--out", saved, "--force", *flags.split(), code=1)
        assert "No clearly visible face" in done.stderr


def test_a_models_own_classes_reach_the_table_the_overlay_and_the_summary(tmp_path, portrait):
    train_on_gapes(tmp_path, portrait, "Calm", "in pain", classes=("Calm", "in pain"))
    flags = ["--model", "mine.onnx", "--out", "rows.csv", "--overlay", "o.mp4"]
    edge_here("analyze", "01.png", "absent.png", *flags, code=1, cwd=tmp_path)
    assert list(read_csv(tmp_path / "rows.csv")[0])[7:11] == ["expression", "Calm", "in pain", "yaw"]
    pained, _ = edge.summarize(tmp_path / "rows.csv")
    assert pained["expression"] == "in pain" and pained["in pain_mean"] > 0.5 and "fear_mean" not in pained
    assert edge.summarize(tmp_path / "00.png", model=tmp_path / "mine.onnx")[0]["expression"] == "Calm"


def test_the_overlay_lists_the_strongest_actions_beside_the_face(portrait):
    pipeline = edge.Pipeline()
    (row,) = pipeline.process(gliding(portrait)[0])

    def beside(**actions):
        canvas = np.zeros((480, 640, 3), np.uint8)
        annotate(canvas, pipeline.scene, [row | dict.fromkeys(("intensity", *ACTIONS)) | actions], 2.5)
        return canvas[:, round((row["x"] + row["width"]) * 2.5) + 5 :].any(axis=(1, 2)).sum()

    assert 0 == beside(smile=0.1) < beside(smile=0.9) < beside(smile=0.9, lips_part=0.5)


def test_faces_that_are_left_out_are_said_once(tmp_path, portrait, caplog):
    pair = cv2.hconcat([portrait[:256, 100:356], portrait[:256, 100:356]])
    for name in ("a.png", "b.png"):
        cv2.imwrite(tmp_path / name, pair)
    for command in ("analyze", "summarize"):
        assert edge_here(command, tmp_path, "--faces", 1).stderr.count("shows 2 faces") == 1
    assert len(list(edge.analyze(tmp_path, faces=1))) == 2
    assert caplog.text.count("shows 2 faces") == 1


def test_the_library_lists_its_documented_names():
    for name in ("analyze", "calibrate", "summarize", "train"):
        assert name in dir(edge) and f"edge.{name}(" in getattr(edge, name).__doc__


class TestFilePerInput:
    @pytest.fixture
    def run(self, tmp_path, portrait, monkeypatch):
        """Analyse into out/, and say which files that wrote."""
        monkeypatch.chdir(tmp_path)
        for name in ("in/ann/face.jpg", "in/bob/Face.jpg", "in/cy.jpg", "in/cy.png"):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(name, portrait[:256, 100:356])

        def run(*paths, force=False, **flags):
            out = tmp_path / "out"
            before = {path.name: path.stat().st_mtime_ns for path in out.glob("*.csv")}
            analyze_to_folder(find_inputs(paths or ["in"]), Batch(Settings(**flags)), out, ".csv", force)
            return {
                path.name for path in out.glob("*.csv") if before.get(path.name) != path.stat().st_mtime_ns
            }

        return run

    def test_names_never_clash_and_never_change(self, run):
        assert run("in/ann") == {"face.csv"}
        assert run() == {"Face.jpg.csv", "cy.jpg.csv", "cy.png.csv"}
        assert read_csv("out/face.csv")[0]["source"] == "in/ann/face.jpg"
        assert run("./in/") == set()

    def test_a_rerun_does_what_is_missing_or_has_changed(self, run, portrait):
        assert run() == {"ann_face.csv", "bob_Face.csv", "cy.jpg.csv", "cy.png.csv"}
        os.remove("out/cy.jpg.csv")
        cv2.imwrite("in/cy.png", portrait * 0)
        assert run() == {"cy.jpg.csv", "cy.png.csv"}
        assert read_csv("out/cy.png.csv")[0]["status"] == "no_face"

    def test_a_failed_input_is_tried_again(self, run, tmp_path):
        (tmp_path / "in/bad.jpg").write_text("no picture")
        for failure in ("1 of 5 inputs failed", "bad.jpg is damaged"):
            with pytest.raises(EdgeError, match=failure):
                run()
        assert read_csv("out/bad.csv")[0]["status"] == "error"

    def test_other_settings_and_other_peoples_files_need_force(self, run, tmp_path):
        run("in/ann")
        with pytest.raises(UsageError, match=r"other settings: --smooth was 0\.1 and is now 1\."):
            run("in/ann", smooth=1)
        assert run("in/ann", smooth=1, force=True) == {"face.csv"}
        for name, cause in [("face.csv", "was changed"), ("cy.csv", "exists")]:
            (tmp_path / "out" / name).write_text("mine")
            with pytest.raises(UsageError, match=cause):
                run("in/ann" if name == "face.csv" else "in/cy.png", smooth=1)
            assert (tmp_path / "out" / name).read_text() == "mine"

    def test_a_killed_run_leaves_no_half_file_and_resumes(self, run, tmp_path, portrait):
        write_video(tmp_path / "in/long.mp4", gliding(portrait, 200))
        ledger = tmp_path / "out/.edge/ledger.jsonl"
        with subprocess.Popen([*EDGE, "analyze", "in", "--out", "out/"]) as first:
            while not (ledger.exists() and len(ledger.read_text().splitlines()) == 9):
                assert first.poll() is None
                time.sleep(0.002)
            first.kill()
        assert not (tmp_path / "out/long.csv").exists()
        with ledger.open("a") as file:
            file.write('{"input": "../in/lo')
        shutil.move("in/cy.png", "elsewhere.png")
        assert run() == {"long.csv"}
        assert len(read_csv("out/long.csv")) == 200
        assert not list(tmp_path.glob("out/.edge/drafts/*"))


def test_reading_ahead_is_bounded_passes_errors_on_and_stops():
    read = []

    def source():
        for number in range(100):
            read.append(number)
            yield number
        raise EdgeError("the end")

    threads = threading.active_count()
    ahead = read_ahead(source(), lambda _: 3)
    assert next(ahead) == 0
    ahead.close()
    assert len(read) <= 4
    assert threading.active_count() == threads
    taken = []
    with pytest.raises(EdgeError, match="the end"):
        taken.extend(read_ahead(source(), lambda _: 3))
    assert taken == list(range(100))
