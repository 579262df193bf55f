"""`edge recording export`: a recording as videos and tables."""

import stat

import av
import pytest

from edge.messages import Frame, Stamp
from edge.recording.export import export
from edge.recording.header import Header
from edge.recording.reader import Recording
from edge.recording.writer import RecordingWriter
from tests.support.in_process import edge_here
from tests.support.media import (
    ORIGIN,
    gliding,
    jpeg,
    read_csv,
    session,
    without_huffman_tables,
    write_recording,
)

HEADER = Header(ORIGIN, ("helmet", "fixed"), imu=True)


def test_export_gives_the_cameras_own_jpegs_with_huffman_tables(tmp_path, portrait, edge_command):
    pictures = [jpeg(pixels) for pixels in gliding(portrait, 8)]
    stored = [without_huffman_tables(data) for data in pictures]
    messages = session([*stored[:4], b"", *stored[4:]], marks=[(0.2, "=1+1")])
    with RecordingWriter(tmp_path / "a.mcap", HEADER) as writer:
        for message in messages:
            writer.write(message)
        writer.write_json("prediction/fixed", 34.0, {"camera": "fixed", "expression": "fear"})
        writer.write_json("../health", 34.0, {"version": "1"})
    edge_command("recording", "export", tmp_path / "a.mcap")
    folder = tmp_path / "a"
    assert {path.name for path in folder.iterdir()} == {
        *("helmet.mov", "fixed.mov", "frames.csv", "imu.csv", "markers.csv", "predictions.csv"),
        *("header.json", "_._health.jsonl"),
    }
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    with av.open(str(folder / "fixed.mov")) as video:
        packets = [packet for packet in video.demux() if packet.size]
        assert [bytes(packet) for packet in packets] == pictures
        times = [decoded.time for packet in packets for decoded in packet.decode()]
    assert times == pytest.approx([0, 0.1, 0.2, 0.3, 0.5, 0.6, 0.7, 0.8], abs=1e-4)
    fixed = [row for row in read_csv(folder / "frames.csv") if row["camera"] == "fixed"]
    assert [row["video_frame"] for row in fixed] == ["0", "1", "2", "3", "", "4", "5", "6", "7"]
    (marker,) = read_csv(folder / "markers.csv")
    assert (marker["text"], float(marker["lsl_time"])) == ("'=1+1", pytest.approx(77.5 + 100 / 3 + 0.2))
    assert read_csv(folder / "imu.csv")[1]["raw"] == "#YPR=1,0,0"
    assert read_csv(folder / "predictions.csv") == [{"camera": "fixed", "expression": "fear", "time": "34.0"}]
    assert "--force" in edge_command("recording", "export", tmp_path / "a.mcap", code=2).stderr


def test_a_jump_of_ten_hours_is_shortened_in_the_video_and_kept_in_the_tables(tmp_path, portrait, caplog):
    times = [0, 0.1, 36_000.1, 36_000.2]
    frames = [Frame(Stamp("", "fixed", n, at), jpeg(portrait[:32, :32])) for n, at in enumerate(times)]
    export(Recording(write_recording(tmp_path / "a.mcap", frames)), tmp_path, force=False)
    with av.open(str(tmp_path / "fixed.mov")) as video:
        assert [frame.time for frame in video.decode()] == pytest.approx([0, 0.1, 1.1, 1.2])
    rows = [(float(row["time"]), float(row["video_time"])) for row in read_csv(tmp_path / "frames.csv")]
    assert rows == list(zip(times, [0, 0.1, 1.1, 1.2], strict=True))
    assert "pause of 36000 s" in caplog.text


def test_an_export_without_video_holds_no_picture_and_has_bids_events(tmp_path, portrait):
    marks = [(0.1, "cue\tone"), (0.25, "=1+1"), (0.3, "")]
    path = write_recording(tmp_path / "a.mcap", session([jpeg(portrait)] * 5, start=10, marks=marks))
    assert edge_here("recording", "export", path, "--no-video")
    names = {path.name for path in (tmp_path / "a").iterdir()}
    assert names == {"header.json", "frames.csv", "imu.csv", "markers.csv", "events.tsv"}
    assert (tmp_path / "a/events.tsv").read_text().splitlines() == [
        "onset\tduration\ttrial_type",
        '10.1\t0.15\t"cue\tone"',
        "10.25\t0.05\t'=1+1",
        "10.3\t0.14\tn/a",
    ]
