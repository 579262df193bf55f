"""A recording in several files, and reading only some of it."""

import resource
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import SeekingReader

from edge.errors import EdgeError
from edge.messages import Frame, ImuSample
from edge.recording.info import describe
from edge.recording.mcap_files.parts import first_part
from edge.recording.reader import Recording
from edge.recording.recover import recover
from edge.recording.writer import RecordingWriter
from tests.support.media import session, time_of, write_recording

LIMIT = 60_000
MESSAGES = session([bytes([n]) * 2000 for n in range(40)], "r", start=10, marks=[(0.5, "go"), (3.5, "stop")])


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def recording(tmp_path):
    """In parts, which must step around another recording that has the second part's name."""
    write_recording(tmp_path / "a.2.mcap", MESSAGES[:5], notes={"another": True})
    with file_size_limit(LIMIT):
        return Recording(write_recording(tmp_path / "a.mcap", MESSAGES), "r")


def test_at_a_size_limit_it_goes_on_in_parts_that_read_as_one_recording(recording, tmp_path):
    assert [path.name for path in recording.paths[:3]] == ["a.mcap", "a.3.mcap", "a.4.mcap"]
    stock = 0
    for path in recording.paths:
        assert path.stat().st_size <= LIMIT
        assert first_part(path) == recording.path
        with path.open("rb") as file:
            stock += len(list(SeekingReader(file, validate_crcs=True).iter_messages()))
    assert stock == len(MESSAGES)
    assert list(Recording(recording.paths[-1], "r").messages()) == MESSAGES
    assert (recording.frames, describe(recording)["state"]) == (80, "complete")
    assert list(Recording(tmp_path / "a.2.mcap", "r").messages()) == MESSAGES[:5]
    recover(recording, tmp_path / "whole.mcap")
    whole = Recording(tmp_path / "whole.mcap", "r")
    assert (len(whole.paths), list(whole.messages())) == (1, MESSAGES)


@pytest.mark.parametrize("missing", [1, -1])
def test_a_missing_part_is_named(recording, missing):
    recording.paths[missing].unlink()
    with pytest.raises(EdgeError, match=f"goes on in {recording.paths[missing].name}, which is missing"):
        list(Recording(recording.path).messages())


def test_a_limit_that_not_even_one_frame_fits_in_is_an_error(recording, tmp_path):
    frame = next(message for message in MESSAGES if isinstance(message, Frame))
    with file_size_limit(LIMIT), RecordingWriter(tmp_path / "b.mcap", recording.header) as writer:
        with pytest.raises(OSError, match="too large"):
            writer.write(replace(frame, jpeg=bytes(LIMIT)))
        assert writer.paths == [tmp_path / "b.mcap"]


def test_any_message_can_be_read_alone_also_in_a_cut_file(recording):
    frames = [m for m in MESSAGES if isinstance(m, Frame) and m.stamp.camera == "fixed"]
    series = recording.series("camera/fixed")
    np.testing.assert_allclose(series.times, list(map(time_of, frames)), atol=1e-9)
    assert (series[17], series[-1], series[::-3], list(series)) == (
        frames[17],
        frames[-1],
        frames[::-3],
        frames,
    )
    assert recording.markers() == [(10.5, "go"), (13.5, "stop")]
    assert recording.span == pytest.approx((10, time_of(frames[-1])))
    assert not recording.series("absent")
    content = recording.paths[-1].read_bytes()
    recording.paths[-1].write_bytes(content[: content.rindex(frames[-1].jpeg)])
    cut = Recording(recording.path, "r").series("camera/fixed")
    assert 30 < len(cut) < len(frames)
    assert cut[:] == frames[: len(cut)]


def test_seeking_gives_that_stretch_with_the_imu_before_it_and_reads_no_other_chunk(recording):
    recording.path.write_bytes(recording.path.read_bytes().replace(bytes([1]) * 2000, bytes(2000)))
    read = list(Recording(recording.path, "r").messages(12.5, 13.5))
    assert read == [m for m in MESSAGES if (11.5 if isinstance(m, ImuSample) else 12.5) <= time_of(m) < 13.5]
    with pytest.raises(EdgeError, match="damaged"):
        list(Recording(recording.path).messages())
