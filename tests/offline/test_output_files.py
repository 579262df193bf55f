"""No command destroys an input or an earlier result, or leaves faces behind."""

import os
import resource
import signal
import stat
import subprocess
import time

import av
import cv2
import pytest

from tests.conftest import EDGE
from tests.support.in_process import edge_here
from tests.support.media import gliding, read_csv
from tests.support.resting import resting


@pytest.fixture
def folder(tmp_path, portrait):
    cv2.imwrite(str(tmp_path / "p.jpg"), gliding(resting(portrait))[0])
    (tmp_path / "keep.csv").write_text("an earlier result")
    return tmp_path


@pytest.fixture(scope="module")
def long_video(tmp_path_factory, portrait):
    """Bare JPEGs are a video that is quick to make, and that no test waits to the end of."""
    path = tmp_path_factory.mktemp("long") / "long.mjpeg"
    path.write_bytes(cv2.imencode(".jpg", gliding(portrait)[0][::2, ::2])[1].tobytes() * 5000)
    return path


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "code", "cause"),
    [
        ("calibrate p.jpg --out p.jpg --force", 2, "is one of the inputs"),
        ("calibrate . --out p.jpg --force", 2, "is one of the inputs"),
        ("calibrate absent.jpg --out keep.csv --force", 1, "does not exist"),
        ("analyze link.jpg --overlay p.jpg --force", 2, "is one of the inputs"),
        ("analyze absent.jpg --neutral p.jpg --overlay p.jpg --force", 2, "is one of the inputs"),
        ("analyze absent.mp4 --out keep.csv --force", 1, "does not exist"),
        ("analyze absent.mp4 gone.mp4 --out new.parquet --overlay new.mp4", 1, "2 of 2 inputs failed"),
        ("analyze p.jpg --out pipe.csv --force", 2, "is a pipe or a device"),
        ("analyze p.jpg --out p.jpg/rows.csv", 2, "rows.csv cannot be written"),
        ("summarize absent.mp4 --out keep.csv --force", 1, "does not exist"),
        ("summarize p.jpg --by marker --out keep.csv --force", 1, "has no markers"),
        ("summarize p.jpg --events late.csv --out keep.csv --plot new.png --force", 1, "is outside"),
        ("summarize p.jpg --events late.csv --out late.csv --force", 2, "is one of the inputs"),
        ("summarize keep.csv --out keep.csv --force", 2, "is one of the inputs"),
        ("summarize pipe.csv --out new.csv", 1, "pipe.csv is"),
    ],
)
def test_a_command_that_fails_changes_nothing(command, code, cause, folder):
    (folder / "link.jpg").symlink_to("p.jpg")
    (folder / "late.csv").write_text("onset,duration\n60,1")
    os.mkfifo(folder / "pipe.csv")
    before = contents(folder)
    assert cause in edge_here(*command.split(), code=code, cwd=folder).stderr
    assert contents(folder) == before


def test_a_folder_keeps_the_result_of_an_input_that_has_gone(folder):
    edge_here("analyze", "p.jpg", "--out", "out/", cwd=folder)
    (folder / "p.jpg").unlink()
    edge_here("analyze", "p.jpg", "--out", "out/", "--force", code=1, cwd=folder)
    assert read_csv(folder / "out/p.csv")[0]["status"] == "ok"


def drawing(video, folder, **options):
    """An `analyze --overlay` that is under way."""
    command = [*EDGE, "analyze", video, "--out", "keep.csv", "--overlay", "drawn.mkv", "--force"]
    process = subprocess.Popen(command, cwd=folder, **options)
    while not any(draft.stat().st_size for draft in folder.glob(".draft-*/keep.csv")):
        assert process.poll() is None
        time.sleep(0.02)
    return process


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_overlay_leaves_nothing(stop, folder, long_video):
    before = contents(folder)
    with drawing(long_video, folder, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)) as process:
        process.send_signal(stop)
    assert process.returncode == 128 + stop
    assert contents(folder) == before


def test_a_second_writer_is_refused_and_a_killed_one_is_cleared_away(folder, long_video):
    with drawing(long_video, folder) as process:
        try:
            process.send_signal(signal.SIGSTOP)
            second = edge_here("analyze", "p.jpg", "--out", "keep.csv", "--force", code=1, cwd=folder)
            edge_here("analyze", "p.jpg", "--overlay", "other.jpg", cwd=folder)
        finally:
            process.kill()
    assert "Another edge command is writing keep.csv" in second.stderr
    (draft,) = folder.glob(".draft-*/drawn.mkv")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (draft, folder / "other.jpg")} == {0o600}
    edge_here("analyze", "p.jpg", "--overlay", "next.jpg", cwd=folder)
    assert sorted(os.listdir(folder)) == ["keep.csv", "next.jpg", "other.jpg", "p.jpg"]


@pytest.mark.parametrize(
    ("flags", "name"), [("--landmarks --out keep.csv", "keep.csv"), ("--overlay o.mp4", "o.mp4")]
)
def test_a_file_that_cannot_grow_is_named(flags, name, folder):
    before, limits = contents(folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        done = edge_here("analyze", "p.jpg", *flags.split(), "--force", code=1, cwd=folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"edge: {name} cannot be written: File too large. Use a disk" in done.stderr
    assert contents(folder) == before


def test_the_overlay_skips_a_ten_hour_jump(tmp_path, portrait):
    times = [0, 0.04, 36000, 36000.04]
    with av.open(str(tmp_path / "jump.mkv"), "w") as container:
        stream = container.add_stream("mjpeg", 25, width=256, height=192, pix_fmt="yuvj420p")
        for seconds, pixels in zip(times, gliding(portrait), strict=False):
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts = round(seconds * 25)
            container.mux(stream.encode(frame))
    edge_here("analyze", "jump.mkv", "--out", "rows.csv", "--overlay", "o.mp4", cwd=tmp_path)
    assert [float(row["time"]) for row in read_csv(tmp_path / "rows.csv")] == times
    with av.open(str(tmp_path / "o.mp4")) as video:
        assert [frame.time for frame in video.decode(video=0)] == pytest.approx([0, 0.04, 1.04, 1.08])
