"""JPEGs as cameras send them: decoded in part, padded, and with bytes lost."""

import cv2
import numpy as np
import pytest

from edge.messages import Frame, Stamp
from edge.simulation.devices.camera import as_logitech, without_packet
from edge.support.jpeg import jpeg_size, with_huffman_tables
from edge.support.jpeg_decoding import STEPS, DamagedJpeg, Jpeg
from edge.tracking.picture import LengthWatch, Picture, Square
from tests.support.in_process import edge_here
from tests.support.media import gliding, jpeg, read_csv, session, write_recording

KINDS = {
    "plain": [],
    "restart each row": [cv2.IMWRITE_JPEG_RST_INTERVAL, 32],
    "restart mid-row": [cv2.IMWRITE_JPEG_RST_INTERVAL, 7],
    "restart every few rows": [cv2.IMWRITE_JPEG_RST_INTERVAL, 128],
    "4:2:2": [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x211111, cv2.IMWRITE_JPEG_RST_INTERVAL, 32],
    "progressive": [cv2.IMWRITE_JPEG_PROGRESSIVE, 1],
}


def encoded(pixels, kind):
    if kind == "logitech":
        return as_logitech(jpeg(pixels))
    return cv2.imencode(".jpg", pixels, KINDS[kind])[1].tobytes()


def frame_of(data):
    return Frame(Stamp("", "main", 0, 0.0), jpeg=data)


@pytest.mark.parametrize("kind", [*KINDS, "logitech"])
def test_decoding_only_the_top_changes_no_pixel_and_prints_nothing(portrait, capfd, kind):
    data = encoded(portrait, kind)
    assert len(Jpeg(data).decode(rows=160)) == (512 if kind == "progressive" else 160)
    for spare in (1, 2, 8):
        for y in range(60, 500, 31):
            square = Square(250, y, 100, 0.3)
            whole = Picture(frame_of(data), spare).sample(square, 64, cv2.BORDER_REPLICATE)
            for wanted in (square.bottom, 0):
                top = Picture(frame_of(data), spare, wanted, steady=True)
                assert (top.sample(square, 64, cv2.BORDER_REPLICATE) == whole).all()
    assert capfd.readouterr().err == ""


def test_a_logitech_frame_has_the_pixels_and_size_that_libjpeg_finds_with_a_warning(portrait, capfd):
    data = encoded(portrait, "logitech")
    expected = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    assert "Corrupt JPEG data" in capfd.readouterr().err
    assert (Jpeg(data).decode() == expected).all()
    assert jpeg_size(data) == (512, 512)
    assert b"\xff\xc4" in with_huffman_tables(data)[:800] and b"\xff\xc4" not in data[:800]


@pytest.mark.parametrize("kind", [*KINDS, "logitech"])
@pytest.mark.parametrize("size", [1024, 3072])
def test_lost_bytes_are_found_wherever_they_were(portrait, capfd, kind, size):
    data = encoded(portrait, kind)
    for number, at in enumerate(np.linspace(0.05, 0.5 if kind == "progressive" else 0.85, 24)):
        with pytest.raises(DamagedJpeg):
            Jpeg(without_packet(data, at, size)).decode(STEPS[number % 4], colour=number % 8 < 4)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ["plain", "restart each row", "logitech"])
def test_a_grey_wall_and_padding_at_the_end_are_no_damage(portrait, kind):
    pixels = portrait[:500, :490].copy()
    pixels[:, 300:] = 128
    data = encoded(pixels, kind)
    for step in STEPS:
        shape = Jpeg(data[:-2] + bytes(40) + data[-2:]).decode(step).shape
        assert shape == (-(-500 // step), -(-490 // step), 3)


def test_a_frame_without_restart_markers_is_checked_to_its_end_when_its_length_jumps(portrait):
    watch, sound = LengthWatch(), frame_of(jpeg(portrait))
    assert [watch.is_steady(sound) for _ in range(4)] == [False, False, True, True]
    holed = frame_of(without_packet(sound.jpeg, 0.2))
    with pytest.raises(DamagedJpeg):
        Picture(holed, 1, wanted=200, steady=watch.is_steady(holed))


@pytest.mark.parametrize("kind", ["plain", "logitech"])
def test_a_recording_gives_an_error_row_for_just_the_frame_that_lost_a_packet(
    portrait, tmp_path, capfd, kind
):
    jpegs = [encoded(pixels, kind) for pixels in gliding(portrait, 8)]
    jpegs[5] = without_packet(jpegs[5], 0.3)
    recording = write_recording(tmp_path / "old.mcap", session(jpegs))
    done = edge_here("analyze", recording, "--out", tmp_path / "rows.csv", code=1)
    rows = [row for row in read_csv(tmp_path / "rows.csv") if row["camera"] == "fixed"]
    assert [row["status"] == "error" for row in rows] == [number == 5 for number in range(8)]
    assert "frame 1005: the JPEG is damaged" in done.stderr
    assert "Corrupt" not in done.stderr + capfd.readouterr().err
