"""What a JPEG's header says, without decoding the picture."""

import struct
from collections.abc import Iterator
from functools import cache

START_OF_IMAGE = b"\xff\xd8"
END_OF_IMAGE = b"\xff\xd9"
_FRAME_HEADERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_HUFFMAN_TABLE = 0xC4
_SCAN = 0xDA


def jpeg_size(data: bytes) -> tuple[int, int] | None:
    """Width and height, or None if this is no JPEG."""
    for marker, start, _ in _segments(data):
        if marker in _FRAME_HEADERS:
            height, width = struct.unpack_from(">HH", data, start + 5)
            return width, height
    return None


def with_huffman_tables(data: bytes) -> bytes:
    """USB cameras leave out the standard tables, and some players cannot do without them."""
    for marker, start, _ in _segments(data):
        if marker == _HUFFMAN_TABLE:
            break
        if marker == _SCAN:
            return data[:start] + _standard_tables() + data[start:]
    return data


@cache
def _standard_tables() -> bytes:
    """libjpeg writes exactly these, unless it is asked to optimise them."""
    import cv2
    import numpy as np

    sample = cv2.imencode(".jpg", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
    return b"".join(sample[start:end] for marker, start, end in _segments(sample) if marker == _HUFFMAN_TABLE)


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker, start and end of each segment, up to the first scan."""
    at = 2 if data[:2] == START_OF_IMAGE else len(data)
    while at + 9 <= len(data) and data[at] == 0xFF:
        marker = data[at + 1]
        end = at + (1 if marker == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4]))
        yield marker, at, end
        at = len(data) if marker == _SCAN else end
