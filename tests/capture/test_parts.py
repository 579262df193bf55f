"""A part of an input is reached by seeking, and has the frames, numbers and times of the whole."""

import av
import cv2
import numpy as np
import pytest

from edge.capture import video
from edge.capture.files import find_inputs, open_input
from edge.errors import EdgeError, UsageError
from edge.messages import Frame
from tests.support.media import ffmpeg, jpeg, needs_ffmpeg, session, write_recording, write_video

H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -x264-params scenecut=0:keyint=8:b-adapt=0"
UNEVEN = "-vf settb=1/1000,setpts=N*30+N*N/3+mod(N\\,3)*7 -vsync passthrough -enc_time_base 1/1000"
DROPPED = "-vf select=gt(mod(n\\,11)\\,1) -vsync passthrough"
KINDS = {
    "variable rate.mp4": f"{UNEVEN} {H264}",
    "variable rate.mkv": f"{UNEVEN} {H264}",
    "dropped frames.mp4": f"{DROPPED} {H264}",
    "dropped frames.avi": f"{DROPPED} -c:v mjpeg",
    "open groups.mp4": f"{H264}:open-gop=1",
    "open groups.avi": "-c:v mpeg4 -bf 2 -g 9",
    "open groups.h264": f"{H264}:open-gop=1",
    "open groups.mpg": "-c:v mpeg2video -bf 2 -g 9",
    "intra refresh.mp4": f"{H264}:intra-refresh=1",
    "fragments.mp4": f"{H264} -movflags frag_keyframe+empty_moov",
    "late start.ts": H264,
}
FRAMES = 100


def read(path, start=None, end=None, fps=None):
    (found,) = find_inputs([path], fps, start, end)
    return [message for message in open_input(found) if isinstance(message, Frame)]


def content(frames):
    return [(frame.stamp, frame.jpeg or frame.pixels.tobytes()) for frame in frames]


def assert_parts_are_as_in_the_whole(path, fps=None):
    whole = read(path, fps=fps)
    times = [frame.stamp.time for frame in whole]
    for first in [*range(0, len(whole) - 4, 7), len(whole) - 1]:
        end = times[first + 4] if first + 4 < len(whole) else None
        assert content(read(path, times[first], end, fps)) == content(whole[first : first + 4])
    assert content(read(path, times[-3] + 0.001, fps=fps)) == content(whole[-2:])
    assert content(read(path, end=times[2] + 0.001, fps=fps)) == content(whole[:3])


@pytest.fixture(scope="module")
def frames(portrait):
    small = cv2.resize(portrait, (64, 64), interpolation=cv2.INTER_AREA)
    return [np.roll(small, number, axis=1) for number in range(FRAMES)]


@pytest.fixture(scope="module")
def master(tmp_path_factory, frames):
    return write_video(tmp_path_factory.mktemp("parts") / "master.mp4", frames)


@needs_ffmpeg
@pytest.mark.parametrize("name", KINDS)
def test_parts_of_a_video(name, tmp_path, master):
    assert_parts_are_as_in_the_whole(ffmpeg(master, KINDS[name], tmp_path / name))


@needs_ffmpeg
def test_parts_of_videos_that_were_trimmed_cut_or_joined(tmp_path, master):
    whole = ffmpeg(master, H264, tmp_path / "whole.mp4")
    assert_parts_are_as_in_the_whole(ffmpeg(whole, "-c copy", tmp_path / "edit list.mp4", before="-ss 0.5"))
    stream = ffmpeg(whole, "-c copy", tmp_path / "whole.ts").read_bytes()
    (tmp_path / "joined.ts").write_bytes(stream + stream)
    assert_parts_are_as_in_the_whole(tmp_path / "joined.ts")
    cut = ffmpeg(whole, "-ss 0.1 -c copy -copyinkf", tmp_path / "no key frame first.mkv")
    assert_parts_are_as_in_the_whole(cut)


@needs_ffmpeg
@pytest.mark.parametrize(("suffix", "most_read"), [(".mp4", 45), (".mkv", FRAMES)])
def test_what_lies_before_the_part_is_not_decoded(suffix, most_read, tmp_path, master, monkeypatch):
    path = ffmpeg(master, H264, tmp_path / f"long{suffix}")
    packets, decoded = video._Video._packets, video._Video._decoded
    taken, given = [], []
    monkeypatch.setattr(video._Video, "_packets", lambda self: (taken.append(p) or p for p in packets(self)))
    monkeypatch.setattr(
        video._Video, "_decoded", lambda self, some: decoded(self, (given.append(p) or p for p in some))
    )
    assert [frame.stamp.frame for frame in read(path, 3.9)] == [98, 99]
    assert len(given) <= 8 and len(taken) <= most_read


@needs_ffmpeg
def test_damage_counts_only_inside_the_part(tmp_path, master):
    path = ffmpeg(master, f"{H264}:keyint=1", tmp_path / "damaged.mp4")
    with av.open(str(path)) as container:
        place = [packet.pos for packet in container.demux()][50]
    with path.open("r+b") as file:
        file.seek(place)
        file.write(b"\xff" * 100)
    assert [frame.stamp.frame for frame in read(path, 2.4, 2.5)] == [60, 61, 62]
    assert len(read(path, end=1)) == 25
    with pytest.raises(EdgeError, match="damaged"):
        read(path, 1.8, 2.4)


def test_parts_of_a_folder_of_frames_and_of_a_recording(tmp_path, frames):
    for number, pixels in enumerate(frames[:12]):
        cv2.imwrite(str(tmp_path / f"{number}.png"), pixels)
    assert_parts_are_as_in_the_whole(tmp_path, fps=30)
    assert len(read(tmp_path / "0.png", start=5)) == 1  # a photo has no time
    recording = write_recording(tmp_path / "r.mcap", session([jpeg(pixels) for pixels in frames[:8]]))
    assert_parts_are_as_in_the_whole(recording)
    with pytest.raises(EdgeError, match=r"no frame from --start 99\. Its times run from 33\.33 to 34\.04 s"):
        read(recording, 99)


def test_the_files_of_one_recording_are_one_input(tmp_path, frames):
    first = write_recording(tmp_path / "r.mcap", session([jpeg(frames[0])]))
    second = write_recording(tmp_path / "r.2.mcap", session([jpeg(frames[1])], start=50, first=2000))
    for given in ([tmp_path], [second], [first, second]):
        assert [found.source for found in find_inputs(given)] == [str(first)]


def test_a_part_that_holds_nothing_is_named(master):
    with pytest.raises(EdgeError, match=r"no frame from --start 1e\+30: its last frame is at 3\.96 s"):
        read(master, 1e30)
    with pytest.raises(EdgeError, match=r"no frame from --start 1\.01 and before --end 1\.02\.$"):
        read(master, 1.01, 1.02)
    assert open_input(find_inputs([master], start=1)[0]).seconds == 4


@pytest.mark.parametrize(("start", "end"), [(-1, None), (float("nan"), None), (2, 2), (None, 0), (3, 1)])
def test_an_impossible_part_is_refused(start, end):
    with pytest.raises(UsageError, match=r"--start|--end"):
        find_inputs(["any.mp4"], None, start, end)
