import io
import json
import os
import random
import signal
import stat
import subprocess
import sys
import tracemalloc
import zlib
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import Footer, Message, MessageIndex
from mcap.writer import Writer

from edge.errors import EdgeError, UsageError
from edge.messages import Control, Frame, ImuSample, Stamp
from edge.recording.export import export
from edge.recording.header import Header, TakeLabel
from edge.recording.info import describe
from edge.recording.reader import Recording
from edge.recording.recover import recover
from edge.recording.replay import session_settings, settings_notice
from edge.recording.writer import RecordingWriter
from edge.settings import Settings
from tests.support.in_process import edge_here
from tests.support.media import (
    ORIGIN,
    jpeg,
    read_csv,
    session,
    time_of,
    write_recording,
)

HEADER = Header(ORIGIN, ("helmet", "fixed"), True, {"faces": 8}, {"default": "ab" * 32})


def read(path):
    """All that can be read, and the error that followed."""
    messages = []
    try:
        messages.extend(Recording(path, "r").messages())
    except EdgeError as error:
        return messages, str(error)
    return messages, None


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Three seconds in which every frame's bytes can be found in the file."""
    messages = session([b"<frame %d>" % n for n in range(30)], "r", marks=[(1, "go")])
    path = write_recording(tmp_path_factory.mktemp("small") / "small.mcap", messages)
    return messages, path.read_bytes(), path.with_name("scratch.mcap")


def test_the_stock_reader_decodes_every_channel(tmp_path, portrait):
    picture = jpeg(portrait)
    row = {"frame": 1000, "status": "no_face", "face": None, "expression": None, "happiness": None}
    with RecordingWriter(tmp_path / "a.mcap", HEADER) as writer:
        for message in session([picture] * 2, marks=[(0, "héllo")]):
            writer.write(message)
        writer.write_json("prediction/fixed", 34.0, row)
        writer.write_json("health", 34.0, {"processes": {"imu": {"rate": 50}}, "grid": [[1]], "none": None})
    for kind in (SeekingReader, NonSeekingReader):
        decoded, schemas = {}, {}
        with (tmp_path / "a.mcap").open("rb") as file:
            for schema, channel, message in kind(file, validate_crcs=True).iter_messages():
                if channel.message_encoding == "protobuf":
                    files = descriptor_pb2.FileDescriptorSet.FromString(schema.data).file
                    image = message_factory.GetMessages(files)["foxglove.CompressedImage"].FromString(
                        message.data
                    )
                    assert (image.format, image.data) == ("jpeg", picture)
                    assert image.timestamp.seconds * 10**9 + image.timestamp.nanos == message.log_time
                    assert message.log_time / 1e9 == pytest.approx(ORIGIN.unix + 33.4, abs=0.1)
                    decoded[channel.topic] = image.frame_id
                else:
                    assert (channel.message_encoding, schema.encoding) == ("json", "jsonschema")
                    decoded[channel.topic] = json.loads(message.data)
                    schemas[channel.topic] = json.loads(schema.data)["properties"]
        assert decoded.keys() == {
            "camera/helmet",
            "camera/fixed",
            "imu",
            "control",
            "prediction/fixed",
            "health",
        }
        assert decoded["camera/fixed"] == "fixed"
        assert decoded["control"]["arguments"] == {"text": "héllo"}
        assert decoded["prediction/fixed"] == row | {"time": 34.0}
        assert schemas["prediction/fixed"]["expression"] == {"type": "string"}
        assert schemas["health"].keys() == {"processes", "time"}


def test_the_index_leads_to_every_message_and_the_summary_adds_up(small):
    messages, content, _ = small
    summary = SeekingReader(io.BytesIO(content)).get_summary()

    def record_at(offset, opcode):
        stream = ReadDataStream(io.BytesIO(content[offset:]))
        assert stream.read1() == opcode
        return stream, stream.read8()

    times = []
    for chunk in summary.chunk_indexes:
        first_message = chunk.chunk_start_offset + chunk.chunk_length - chunk.uncompressed_size
        for channel, offset in chunk.message_index_offsets.items():
            for time, place in MessageIndex.read(record_at(offset, Opcode.MESSAGE_INDEX)[0]).records:
                message = Message.read(*record_at(first_message + place, Opcode.MESSAGE))
                assert (message.channel_id, message.log_time) == (channel, time)
                assert chunk.message_start_time <= time <= chunk.message_end_time
                times.append(time)
    totals = summary.statistics
    assert totals.message_count == len(times) == len(messages)
    assert (totals.message_start_time, totals.message_end_time) == (min(times), max(times))
    assert [record.name for record in SeekingReader(io.BytesIO(content)).iter_metadata()] == ["edge"]
    footer = Footer.read(record_at(len(content) - 37, Opcode.FOOTER)[0])
    assert footer.summary_crc == zlib.crc32(content[footer.summary_start : -12])


def test_it_is_private_and_never_overwritten(tmp_path):
    path = write_recording(tmp_path / "a.mcap", [])
    before = path.read_bytes()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(UsageError, match="never overwritten"):
        RecordingWriter(path, HEADER)
    assert path.read_bytes() == before


@given(times=st.lists(st.floats(-5, 1e6), max_size=40, unique=True), seed=st.integers(0, 9))
def test_any_order_of_arrival_reads_back_in_time_order_bit_for_bit(small, times, seed):
    ordered = []
    for number, time in enumerate(sorted(times)):
        ordered += [
            ImuSample(time, time / 3, 0.1, -0.0, "\r\n"),
            Frame(Stamp("r", "fixed", number, time), b"x"),
        ]
    small[2].unlink(missing_ok=True)
    write_recording(small[2], random.Random(seed).sample(ordered, len(ordered)))
    assert read(small[2]) == (ordered, None)


def test_memory_stays_flat_when_one_camera_arrives_late(tmp_path):
    messages = session([bytes(50_000)] * 300)
    messages.sort(key=lambda m: time_of(m) + 0.7 * (isinstance(m, Frame) and m.stamp.camera == "fixed"))
    recording = Recording(write_recording(tmp_path / "a.mcap", messages))
    tracemalloc.start()
    times = [time_of(message) for message in recording.messages()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert times == sorted(map(time_of, messages))
    assert peak < 3e6  # of 30 MB


def test_a_cut_anywhere_loses_at_most_the_last_second(small, caplog):
    """Every byte of the start and the end, and every 97th between. EDGE_EVERY_BYTE=1 tries them all."""
    messages, content, path = small
    header_end = content.index(b"crc32") + len("crc32") + 4 + 8
    stride = 1 if os.environ.get("EDGE_EVERY_BYTE") else 97
    ends = {m.stamp.time: content.index(m.jpeg) for m in messages if isinstance(m, Frame)}
    for cut in {
        *range(header_end + 50),
        *range(0, len(content), stride),
        *range(len(content) - 50, len(content)),
    }:
        path.write_bytes(content[:cut])
        caplog.clear()
        kept, error = read(path)
        if cut < header_end:
            assert (kept, "inside its header" in error) == ([], True)
            continue
        assert (kept, error) == (messages[: len(kept)], None)
        assert "cut short" in caplog.text
        written = max((time for time, place in ends.items() if place < cut), default=0)
        assert len(kept) >= sum(time_of(message) < written - 0.6 for message in messages)


@settings(max_examples=300)
@given(data=st.data())
def test_damage_never_gives_a_wrong_message_or_a_silent_loss(small, data):
    messages, content, path = small
    start = data.draw(st.integers(0, len(content) - 1))
    noise = data.draw(st.binary(min_size=1, max_size=12) | st.just(bytes(600)))
    path.write_bytes(content[:start] + noise + content[start + len(noise) :])
    kept, error = read(path)
    remaining = iter(messages)
    assert all(message in remaining for message in kept)
    if start > content.index(b"crc32") + 20:
        assert error or kept == messages
        assert len(kept) > len(messages) * 0.6


def test_damage_that_begins_inside_a_cameras_name_invents_no_camera(small):
    messages, content, path = small
    start = content.index(b"camera/helmet") + 9
    path.write_bytes(content[:start] + bytes(600) + content[start + 600 :])
    kept, error = read(path)
    assert "damaged" in error
    assert kept == messages[-len(kept) :]


def test_damage_to_the_last_chunk_of_a_finished_file_is_not_taken_for_a_cut(small):
    _, content, path = small
    path.write_bytes(content)
    opcode = Recording(path).parts[0].contents.chunks[-1].record.offset - 9
    path.write_bytes(content[:opcode] + b"\0" + content[opcode + 1 :])
    assert "damaged" in read(path)[1]


@given(content=st.binary(max_size=200))
def test_noise_is_refused_clearly(small, content):
    small[2].write_bytes(small[1][:8] + content)
    assert "header" in read(small[2])[1]


def test_zeros_after_a_power_cut_are_a_cut(small):
    messages, content, path = small
    path.write_bytes(content[: content.index(b"<frame 20>")] + bytes(len(content)))
    kept, error = read(path)
    assert (kept, error) == (messages[: len(kept)], None)
    assert len(kept) > len(messages) / 2


def test_foreign_and_newer_files_are_refused(tmp_path):
    for metadata, cause in [({}, "another program's"), ({"format_version": "2"}, "format 2. Upgrade edge")]:
        writer = Writer(str(tmp_path / "other.mcap"))
        writer.start()
        writer.add_metadata("edge" if metadata else "other", metadata)
        writer.finish()
        assert cause in read(tmp_path / "other.mcap")[1]


RECORDER = """
import itertools, sys
from edge.messages import Frame, Origin, Stamp
from edge.recording.header import Header
from edge.recording.writer import RecordingWriter
writer = RecordingWriter(sys.argv[1], Header(Origin(0, 0), ("fixed",)))
for n in itertools.count():
    writer.write(Frame(Stamp("", "fixed", n, n / 30), bytes([n % 256]) * 20_000))
    print(n, flush=True)
"""


def test_a_killed_recorder_leaves_a_file_that_replays_and_recovers(tmp_path, edge_command):
    path = tmp_path / "killed.mcap"
    with subprocess.Popen([sys.executable, "-c", RECORDER, path], stdout=subprocess.PIPE) as recorder:
        lines = [recorder.stdout.readline() for _ in range(100)]
        recorder.send_signal(signal.SIGKILL)
        written = len(lines + recorder.stdout.readlines())
    kept, error = read(path)
    assert error is None
    assert written - 30 <= len(kept) <= written + 1
    assert "state          cut" in edge_command("recording", "info", path).stdout
    mended = Path(edge_command("recording", "recover", path).stdout.strip())
    with mended.open("rb") as file:
        stock = SeekingReader(file, validate_crcs=True)
        assert stock.get_summary().statistics.message_count == len(list(stock.iter_messages())) == len(kept)
    assert read(mended) == (kept, None)
    assert "never overwritten" in edge_command("recording", "recover", path, "--out", path, code=2).stderr


def test_recover_keeps_all_around_the_damage_and_info_shows_the_gap(small, tmp_path):
    _, content, path = small
    path.write_bytes(content.replace(b"<frame 2>", b"<frame X>"))  # in the chunk that declares the topics
    kept, error = read(path)
    assert "damaged" in error
    assert describe(Recording(path))["state"] == "damaged"
    assert recover(Recording(path), tmp_path / "new.mcap") == len(kept) > 100
    assert read(tmp_path / "new.mcap") == (kept, None)


def test_info_shows_gaps(tmp_path, portrait, edge_command):
    def present(message):
        if not isinstance(message, Frame):
            return isinstance(message, Control) or message.time < 12
        return message.stamp.frame not in ({1005} if message.stamp.camera == "helmet" else range(1010, 1020))

    messages = filter(present, session([jpeg(portrait[:48, :64])] * 30, start=10, marks=[(1, "go")]))
    path = write_recording(tmp_path / "a.mcap", messages, take=TakeLabel("ann", "fear", "yaw", 11, 12))
    text = edge_command("recording", "info", path).stdout
    for expected in [
        "subject ann, fear, yaw, held 11.000 to 12.000 s",
        "29 frames of 64x48, 1 dropped, 9.7 a second\n  gap          10.400 to 10.600 s (0.200 s)\n",
        "20 frames of 64x48, 10 dropped, 6.6 a second\n  gap          10.903 to 12.003 s (1.100 s)\n",
        "50 samples, 25.0 a second\n  gap          11.960 to 12.903 s",
        "11.000 s 'go'",
    ]:
        assert expected in text
    facts = json.loads(edge_command("recording", "info", path, "--json").stdout)
    assert (facts["state"], facts["cameras"]["fixed"]["dropped"]) == ("complete", 10)


def test_a_late_sample_keeps_its_own_time_and_replays_when_it_counted(tmp_path):
    frame, late = Frame(Stamp("r", "fixed", 0, 1.0), b"x"), ImuSample(0.99, 1, 2, 3)
    with RecordingWriter(tmp_path / "a.mcap", HEADER) as writer:
        writer.write(frame)
        writer.write(late, counts_from=1.01)
    recover(Recording(writer.path), tmp_path / "b.mcap")
    recording = Recording(tmp_path / "b.mcap", "r")
    assert list(recording.messages()) == [frame, replace(late, time=1.01)]
    export(recording, tmp_path, force=False)
    assert [row["time"] for row in read_csv(tmp_path / "imu.csv")] == ["0.99"]


def test_a_named_pipe_is_refused_at_once(tmp_path):
    os.mkfifo(tmp_path / "pipe.mcap")
    for command in ("info", "recover", "export"):
        assert (
            "not a file but a pipe" in edge_here("recording", command, tmp_path / "pipe.mcap", code=1).stderr
        )


def test_a_replay_says_which_settings_differ_from_the_sessions(tmp_path):
    used = Settings("lab.onnx", faces=2, region=(0, 0, 0.5, 1))
    path = write_recording(tmp_path / "a.mcap", [], settings=asdict(used), models={"lab": "ab"})
    recording = Recording(path, "a.mcap")
    assert session_settings(recording.header) == used
    assert settings_notice(recording, replace(used, model="moved/lab.onnx", landmarks=True), "ab") is None
    assert settings_notice(recording, Settings(faces=2, smooth=0), "cd") == (
        "a.mcap is replayed with other settings than its session: --model was lab.onnx and is now default; "
        "--region was 0,0,0.5,1 and is now not given; --smooth was 0.1 and is now 0."
    )


def test_format_1_still_opens():
    """The stored file must never be written again: it stands for what users have on their disks."""
    recording = Recording(Path(__file__).parents[1] / "formats" / "recording-1.mcap", "r")
    take = TakeLabel("nobody", "surprise", "roll", 33.4, 33.6, "surprise-roll-1")
    assert recording.header == replace(HEADER, simulated=True, take=take, software="0.1.0")
    messages = list(recording.messages())
    frames = [message for message in messages if isinstance(message, Frame)]
    assert messages == session([frame.jpeg for frame in frames[::2]], "r", marks=[(0.1, "go")])
    greys = [cv2.imdecode(np.frombuffer(frame.jpeg, np.uint8), 0).mean() for frame in frames[::2]]
    assert greys == [0, 64, 128, 192]
    assert recording.series("camera/fixed")[:] == frames[1::2]
    assert list(recording.json("prediction/fixed")) == [{"status": "no_face", "face": None, "time": 33.5}]
