import cv2
import numpy as np
import pytest

from edge.messages import Frame, Stamp
from edge.support.jpeg import top_of
from edge.tracking.picture import Picture, Square

KINDS = {
    "plain": [],
    "restart each row": [cv2.IMWRITE_JPEG_RST_INTERVAL, 32],
    "restart mid-row": [cv2.IMWRITE_JPEG_RST_INTERVAL, 7],
    "4:2:2": [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x211111, cv2.IMWRITE_JPEG_RST_INTERVAL, 32],
    "progressive": [cv2.IMWRITE_JPEG_PROGRESSIVE, 1],
}


@pytest.mark.parametrize("kind", KINDS)
def test_decoding_only_the_top_changes_no_pixel_and_prints_nothing(portrait, capfd, kind):
    jpeg = cv2.imencode(".jpg", portrait, KINDS[kind])[1].tobytes()
    top = cv2.imdecode(np.frombuffer(top_of(jpeg, 160), np.uint8), cv2.IMREAD_COLOR)
    assert len(top) == (512 if kind == "progressive" else 160)
    frame = Frame(Stamp("", "main", 0, 0.0), jpeg=jpeg)
    for spare in (1, 2, 8):
        for y in range(60, 500, 31):
            square = Square(250, y, 100, 0.3)
            whole = Picture(frame, spare).sample(square, 64, cv2.BORDER_REPLICATE)
            for wanted in (square.bottom, 0):
                assert (Picture(frame, spare, wanted).sample(square, 64, cv2.BORDER_REPLICATE) == whole).all()
    assert capfd.readouterr().err == ""
