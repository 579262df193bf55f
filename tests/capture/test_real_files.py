"""Files as people really bring them give the frames, times and expressions of their clean twin."""

import json
import struct
import subprocess
import zlib
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from edge.capture.files import find_inputs, open_input, read_image
from edge.errors import EdgeError, UsageError
from edge.offline.analysis import run_inputs
from edge.pipeline import Pipeline
from edge.simulation.devices.camera import as_logitech, without_packet
from tests.support.media import (
    difference,
    ffmpeg,
    gliding,
    jpeg,
    needs_ffmpeg,
    without_huffman_tables,
    write_video,
)

# The first of `gliding`'s frames as an iPhone stores a portrait: on its side, and in a grid of tiles.
TILED_HEIC = Path(__file__).with_name("turned-tiles.heic")
H264 = "-c:v libx264 -preset veryfast -crf 14 -pix_fmt yuv420p"
B_FRAMES = f"{H264} -x264-params bframes=3:b-adapt=0"
UNEVEN = "-vf settb=1/1000,setpts=N*40+N*N*3+mod(N\\,3)*7 -vsync passthrough -enc_time_base 1/1000"
TONE = "-f lavfi -i sine=duration=1"
ENCODED = {
    "variable rate.mp4": f"{UNEVEN} {B_FRAMES}",
    "variable rate.mkv": f"{UNEVEN} {B_FRAMES}",
    "b-frames.mp4": B_FRAMES,
    "b-frames.flv": B_FRAMES,
    "b-frames.avi": B_FRAMES,
    "late start.ts": B_FRAMES,
    "bare stream.h264": B_FRAMES,
    "longer sound.mp4": f"{TONE} {H264}",
    "longer sound.mkv": f"{TONE} {H264} -c:a aac",
    "longer sound.avi": f"{TONE} -c:v mpeg4 -q:v 2",
    "streamed.mkv": f"{H264} -live 1",
    "fragments.mp4": f"{H264} -g 4 -movflags frag_keyframe+empty_moov",
    "wide pixels.mp4": f"-vf scale=192:192,setsar=4/3 {H264}",
    "narrow pixels.mkv": f"-vf scale=512:192,setsar=1/2 {H264}",
    "odd size.webm": "-vf crop=255:191:0:0 -c:v libvpx-vp9 -crf 10 -b:v 0 -cpu-used 8 -pix_fmt yuv420p",
    "ten bits.mkv": "-c:v ffv1 -pix_fmt yuv422p10le",
    "bt709.mp4": f"-vf scale=out_color_matrix=bt709 -colorspace bt709 {H264}",
    "hdr.mov": f"{H264} -color_trc arib-std-b67 -color_primaries bt2020 -colorspace smpte170m",
    "reserved tags.mp4": f"{H264} -bsf:v h264_metadata=colour_primaries=3:matrix_coefficients=3",
    "full range.avi": "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p",
    "windows.wmv": "-q:v 2",
    "Émilie à 100%: été.MOV": H264,
}
# The pixels are stored turned or mirrored, and the display matrix (a, b, c, d) undoes it.
TURNED = {
    "rotated 90.mp4": ("transpose=cclock", (0, 1, -1, 0)),
    "rotated 180.mp4": ("hflip,vflip", (-1, 0, 0, -1)),
    "rotated 270.mp4": ("transpose=clock", (0, -1, 1, 0)),
    "mirrored.mp4": ("hflip", (-1, 0, 0, 1)),
    "rotated with wide pixels.mp4": ("transpose=cclock,scale=96:256,setsar=2", (0, 1, -1, 0)),
}


def probed_times(path):
    """ffprobe's time of each frame, from the start of the file. None where it knows none."""
    entries = "frame=best_effort_timestamp_time:format=start_time"
    command = [
        "ffprobe",
        "-v",
        "quiet",
        "-select_streams",
        "v",
        "-of",
        "json",
        "-show_entries",
        entries,
        path,
    ]
    probed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    start = max(float(probed["format"].get("start_time", 0)), 0)
    times = [frame.get("best_effort_timestamp_time") for frame in probed["frames"]]
    return [time and float(time) - start for time in times]


@pytest.fixture(scope="module")
def frames(portrait):
    return gliding(portrait)


@pytest.fixture(scope="module")
def master(tmp_path_factory, frames):
    """The clean twin: lossless, 25 a second."""
    folder = tmp_path_factory.mktemp("master")
    for number, pixels in enumerate(frames):
        cv2.imwrite(str(folder / f"{number}.png"), pixels)
    return ffmpeg(folder / "%d.png", "-c:v ffv1", folder / "master.mkv")


@pytest.fixture(scope="module")
def analyse():
    pipeline = Pipeline()

    def run(path, fps=None):
        steps = list(run_inputs(pipeline, find_inputs([path], fps)))
        pictures = [step.frame.pixels for step in steps if step.frame]
        return pictures, [row for step in steps for row in step.rows], steps[-1].error

    return run


@pytest.fixture(scope="module")
def twin(analyse, master):
    return analyse(master)[1]


def assert_like_twin(rows, twin, scale=1):
    assert [row["frame"] for row in rows] == [row["frame"] for row in twin]
    for row, clean in zip(rows, twin, strict=True):
        assert (row["status"], row["face"], row["expression"]) == ("ok", 0, clean["expression"])
        for name in ("x", "y", "width", "height"):
            assert row[name] / scale == pytest.approx(clean[name], abs=4)


def assert_same_video(path, analyse, frames, twin):
    pictures, rows, error = analyse(path)
    assert error is None
    assert_like_twin(rows, twin)
    for pixels, clean in zip(pictures, frames, strict=True):
        assert difference(pixels[:191, :255], clean[:191, :255]) < 4.5  # the frame beside it differs by 11
    times = probed_times(path)
    if path.name in ("b-frames.avi", "bare stream.h264"):  # ffprobe has no times for all frames of these
        times = [number / 25 for number in range(len(times))]
    assert [row["time"] for row in rows] == pytest.approx(times, abs=0.001)


@needs_ffmpeg
@pytest.mark.parametrize("name", ENCODED)
def test_video_kinds(name, tmp_path, master, analyse, frames, twin):
    assert_same_video(ffmpeg(master, ENCODED[name], tmp_path / name), analyse, frames, twin)


@needs_ffmpeg
@pytest.mark.parametrize("name", TURNED)
def test_rotation_tags(name, tmp_path, master, analyse, frames, twin):
    stored, (a, b, c, d) = TURNED[name]
    path = ffmpeg(master, f"-vf {stored} {H264}", tmp_path / name)
    content = bytearray(path.read_bytes())
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    path.write_bytes(content)
    assert_same_video(path, analyse, frames, twin)


@needs_ffmpeg
@pytest.mark.parametrize("name", ["camera.mjpeg", "camera.avi"])
def test_mjpeg_without_huffman_tables(name, tmp_path, analyse, frames, twin):
    bare = tmp_path / "camera.mjpeg"
    bare.write_bytes(b"".join(without_huffman_tables(jpeg(pixels)) for pixels in frames))
    path = bare if name == bare.name else ffmpeg(bare, "-c copy", tmp_path / name)
    assert b"\xff\xc4\x00\x1f" not in path.read_bytes()
    assert_same_video(path, analyse, frames, twin)


@needs_ffmpeg
@pytest.mark.parametrize("offset", [0, 0.24], ids=["clock restarts", "clock runs on"])
def test_size_changes_mid_stream(offset, tmp_path, master, analyse, twin):
    first = ffmpeg(master, f"-frames:v 6 {H264} -bf 0 -output_ts_offset 1", tmp_path / "first.ts")
    rest = (
        f"-vf trim=start_frame=6,setpts=PTS-STARTPTS,scale=512:384 -output_ts_offset {offset and offset + 1}"
    )
    second = ffmpeg(master, f"{rest} {H264} -bf 0", tmp_path / "second.ts")
    path = tmp_path / "joined.ts"
    path.write_bytes(first.read_bytes() + second.read_bytes())
    _, rows, error = analyse(path)
    assert error is None
    assert_like_twin(rows[:6], twin[:6])
    assert_like_twin(rows[6:], twin[6:], scale=2)
    expected = probed_times(path) if offset else [number / 25 for number in range(12)]
    assert [row["time"] for row in rows] == pytest.approx(expected, abs=0.001)


@needs_ffmpeg
def test_a_clip_trimmed_by_an_edit_list_is_not_called_truncated(tmp_path, master, analyse):
    whole = ffmpeg(master, B_FRAMES, tmp_path / "whole.mp4")
    path = ffmpeg(whole, "-c copy", tmp_path / "trimmed.mp4", before="-ss 0.2")
    _, rows, error = analyse(path)
    assert (len(rows), error) == (7, None)
    assert [row["time"] for row in rows] == pytest.approx(probed_times(path), abs=0.001)


@needs_ffmpeg
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".flv", ".ts"])
def test_a_truncated_video_gives_the_frames_it_has_and_an_error(suffix, tmp_path, master, frames):
    faststart = "-movflags faststart" if suffix == ".mp4" else ""
    path = ffmpeg(master, f"{H264} -g 1 {faststart}", tmp_path / f"cut{suffix}")
    content, times = path.read_bytes(), probed_times(path)
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    between_frames = [] if suffix == ".ts" else [(starts[7], 7)]  # such a .ts file is a whole, shorter one
    for cut, whole_frames in [(starts[4] + 2001, 4), (starts[11] + 2001, 11), *between_frames]:
        path.write_bytes(content[:cut])
        read = []
        with pytest.raises(EdgeError, match="truncated"):
            read.extend(open_input(find_inputs([path])[0]))
        read = [frame for frame in read if frame.pixels is not None]  # half a picture is an `error` row
        assert [frame.stamp.time for frame in read] == pytest.approx(times[:whole_frames], abs=0.001)
        assert difference(read[-1].pixels, frames[whole_frames - 1]) < 4.5


@needs_ffmpeg
def test_frames_lost_to_damage_leave_a_gap_in_the_numbers(tmp_path, master, analyse):
    path = ffmpeg(master, f"{H264} -g 1", tmp_path / "damaged.mp4")
    with av.open(str(path)) as container:
        start = [packet.pos for packet in container.demux()][5]
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 100)
    _, rows, error = analyse(path)
    assert [row["frame"] for row in rows] == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
    assert "damaged" in error


@needs_ffmpeg
def test_a_frame_that_the_decoder_patched_up_is_an_error_row(tmp_path, master, analyse):
    path = ffmpeg(master, f"{H264} -g 1", tmp_path / "holed.ts")
    with av.open(str(path)) as container:
        hole = [packet.pos for packet in container.demux()][5] + 10 * 188
    path.write_bytes(path.read_bytes()[:hole] + path.read_bytes()[hole + 10 * 188 :])
    _, rows, error = analyse(path)
    assert [row["status"] for row in rows] == ["ok"] * 5 + ["error"] + ["ok"] * 6
    assert "damaged" in error


def oriented(rgb, orientation):
    """Pixels as a camera stores them under this EXIF orientation."""
    turn = Image.Transpose
    ways = [turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM, turn.TRANSPOSE]
    ways += [turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
    exif = Image.Exif()
    exif[0x0112] = orientation
    return Image.fromarray(rgb).transpose(ways[orientation - 2]), {"exif": exif, "quality": 98}


def grey(rgb):
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


IMAGES = {
    **{f"exif {n}.jpg": lambda rgb, n=n: oriented(rgb, n) for n in range(2, 9)},
    **{f"exif 6.{suffix}": lambda rgb: oriented(rgb, 6) for suffix in ("png", "webp")},
    "grey.jpg": lambda rgb: (Image.fromarray(grey(rgb)), {"quality": 98}),
    "grey 16 bits.png": lambda rgb: (Image.fromarray(grey(rgb).astype(np.uint16) * 257), {}),
    "grey 12 of 16 bits.tiff": lambda rgb: (Image.fromarray(grey(rgb).astype(np.uint16) * 16), {}),
    "grey floats.tif": lambda rgb: (Image.fromarray(grey(rgb) / np.float32(255)), {}),
    "grey with alpha.png": lambda rgb: (Image.fromarray(grey(rgb)).convert("LA"), {}),
    "alpha.png": lambda rgb: (Image.fromarray(rgb).convert("RGBA"), {}),
    "palette.png": lambda rgb: (Image.fromarray(rgb).quantize(), {}),
    "cmyk.jpg": lambda rgb: (Image.fromarray(rgb).convert("CMYK"), {"quality": 98}),
    "odd size.bmp": lambda rgb: (Image.fromarray(rgb[:191, :255]), {}),
    "Zoë à l'été.JPG": lambda rgb: (Image.fromarray(rgb), {"quality": 98, "progressive": True}),
    "really a png.jpeg": lambda rgb: (Image.fromarray(rgb), {"format": "PNG"}),
}


@pytest.mark.parametrize("name", IMAGES)
def test_image_kinds(name, tmp_path, analyse, frames):
    clean = frames[0]
    if name.startswith("grey"):
        clean = cv2.cvtColor(grey(clean[..., ::-1]), cv2.COLOR_GRAY2BGR)
    cv2.imwrite(str(tmp_path / "clean.png"), clean)
    image, options = IMAGES[name](frames[0][..., ::-1].copy())
    image.save(tmp_path / name, **options)
    (pixels,), rows, error = analyse(tmp_path / name)
    assert (error, rows[0]["time"]) == (None, 0)
    assert difference(pixels[:191, :255], clean[:191, :255]) < 3
    assert_like_twin(rows, analyse(tmp_path / "clean.png")[1])


@pytest.mark.parametrize("name", ["IMG_0001.HEIC", "renamed by a messenger.jpg"])
def test_an_iphones_photo_is_put_together_and_turned_upright(name, tmp_path, analyse, frames, twin):
    (pixels,), rows, error = analyse(TILED_HEIC.copy(tmp_path / name))
    assert error is None
    assert difference(pixels, frames[0]) < 3
    assert_like_twin(rows, twin[:1])


def test_a_real_heic_photo(data, analyse):
    _, (row,), _ = analyse(data.parent / "cases/phone.HEIC")
    assert (row["status"], row["expression"]) == ("ok", "happiness")


@needs_ffmpeg
def test_a_video_of_a_logitech_camera_is_sound_but_for_the_frame_that_lost_a_packet(
    tmp_path, analyse, frames
):
    jpegs = [as_logitech(jpeg(pixels)) for pixels in frames]
    jpegs[5] = without_packet(jpegs[5])
    (tmp_path / "camera.mjpeg").write_bytes(b"".join(jpegs))
    _, rows, error = analyse(ffmpeg(tmp_path / "camera.mjpeg", "-c copy", tmp_path / "camera.avi"))
    assert [row["frame"] for row in rows if row["status"] == "ok"] == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
    assert "damaged" in error


def test_sixteen_bit_colour_and_what_alpha_hides(tmp_path, frames):
    deep = cv2.cvtColor(frames[0], cv2.COLOR_BGR2BGRA).astype(np.uint16) * 257
    deep[:10, :, 3] = 0
    cv2.imwrite(str(tmp_path / "deep.png"), deep)
    pixels = read_image(tmp_path / "deep.png")
    assert (pixels[:10] == 255).all()
    assert (pixels[10:] == frames[0][10:]).all()


def test_a_folder_of_numbered_frames_among_stray_files(tmp_path, analyse, frames):
    for number, pixels in enumerate(frames, 1):
        cv2.imwrite(str(tmp_path / f"Frame {number}.{'PNG' if number % 2 else 'png'}"), pixels)
    for stray in ("Thumbs.db", ".DS_Store", "._Frame 1.PNG", "notes.txt", "labels.csv"):
        (tmp_path / stray).write_text("not a picture")
    (tmp_path / "loop").symlink_to(tmp_path)
    pictures, rows, error = analyse(tmp_path, fps=30)
    assert error is None
    assert all((pixels == clean).all() for pixels, clean in zip(pictures, frames, strict=True))
    assert [(row["source"], row["frame"], row["time"]) for row in rows] == [
        (str(tmp_path), number, number / 30) for number in range(12)
    ]
    (tmp_path / "Frame 4.png").write_bytes(b"")
    _, rows, error = analyse(tmp_path, fps=30)
    assert [row["status"] for row in rows] == ["ok"] * 3 + ["error"] + ["ok"] * 8
    assert "Frame 4.png" in error


def test_what_a_search_finds(tmp_path, monkeypatch):
    names = [
        "b/2.jpg",
        "b/10.jpg",
        "a/Clip.MP4",
        "a/x.mcap",
        "a/redone/x.mcap",
        "a/redone/y.avi",
        ".git/z.png",
    ]
    for name in names:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).touch()
    monkeypatch.chdir(tmp_path)
    videos = ["./in/a/Clip.MP4", "./in/a/redone/y.avi", "./in/a/x.mcap"]
    assert [found.source for found in find_inputs(["./in/"])] == [*videos, "./in/b/2.jpg", "./in/b/10.jpg"]
    assert [found.source for found in find_inputs(["./in"], fps=5)] == [*videos, "./in/b"]
    assert len(find_inputs(["in/a/redone", "in/a/redone"])) == 2
    with pytest.raises(UsageError, match="--fps"):
        find_inputs(["in"], fps=0)


def png_header(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    size = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", size) + chunk(b"IDAT", b"")


UNREADABLE = {
    "large.png": (lambda _: png_header(12_000, 12_000), "12000×12000 pixels, which is over the limit of 134"),
    "vast.png": (lambda _: png_header(10**6, 10**6), "over the limit of 134 megapixels"),
    "large.y4m": (lambda _: b"YUV4MPEG2 W12000 H12000 F25:1\nFRAME\n", "over the limit of 134 megapixels"),
    "cut.jpg": (lambda pixels: jpeg(pixels)[:9000], "truncated"),
    "cut.png": (lambda pixels: cv2.imencode(".png", pixels)[1].tobytes()[:9000], "truncated"),
    "empty.jpg": (lambda _: b"", "damaged"),
    "holed.jpg": (lambda pixels: without_packet(jpeg(pixels)), "damaged"),
    "words.png": (lambda _: b"some notes\n", "none of JPEG, PNG"),
    "phone.heic": (lambda _: b"\0\0\0\x18ftypheic" + bytes(99), "damaged"),
    "cut.heic": (lambda _: TILED_HEIC.read_bytes()[:-3000], "truncated"),
    "empty.mp4": (lambda _: b"", "damaged, unfinished or not a video"),
    "notes.txt": (lambda _: b"some notes\n" * 999, "holds no video"),
    "text.mcap": (lambda _: b"some notes\n", "not a recording"),
}


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_gives_one_error_row_and_its_cause(name, tmp_path, analyse, frames):
    content, cause = UNREADABLE[name]
    (tmp_path / name).write_bytes(content(frames[0]))
    _, (row,), error = analyse(tmp_path / name)
    assert (row["source"], row["status"], row["faces"]) == (str(tmp_path / name), "error", None)
    assert name in error
    assert cause in error


def test_a_file_named_like_an_address_is_a_file(tmp_path, monkeypatch, frames):
    write_video(tmp_path / "concat:a.mp4", frames)
    monkeypatch.chdir(tmp_path)
    assert len(list(open_input(find_inputs(["concat:a.mp4"])[0]))) == 12
