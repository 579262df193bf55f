"""Reading and rewriting a JPEG's header, without decoding the picture."""

import re
import struct
from collections.abc import Iterator
from functools import cache
from itertools import islice

START_OF_IMAGE = b"\xff\xd8"
END_OF_IMAGE = b"\xff\xd9"
_FRAME_HEADERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_HUFFMAN_TABLE = 0xC4
_SCAN = 0xDA
_BASELINE = 0xC0
_RESTART_INTERVAL = 0xDD
_RESTART = re.compile(b"\xff[\xd0-\xd7]")


def jpeg_size(data: bytes) -> tuple[int, int] | None:
    """Width and height, or None if this is no JPEG."""
    for marker, start, _ in _segments(data):
        if marker in _FRAME_HEADERS:
            height, width = struct.unpack_from(">HH", data, start + 5)
            return width, height
    return None


def top_of(data: bytes, rows: int) -> bytes:
    """A JPEG of only the first `rows` rows, or all of it if it is not stored from the top down.

    No marker may follow the last row, or libjpeg would print a warning about the bytes before it.
    """
    starts = {marker: start for marker, start, _ in _segments(data)}
    if _BASELINE not in starts or _SCAN not in starts:
        return data
    header, scan = starts[_BASELINE], starts[_SCAN]
    height, width, components, _, sampling = struct.unpack_from(">HHBBB", data, header + 5)
    if rows >= height or components != data[scan + 4]:
        return data
    end = data.rfind(END_OF_IMAGE, scan)
    if (at := starts.get(_RESTART_INTERVAL)) and (interval := int.from_bytes(data[at + 4 : at + 6])):
        across, down = 8 * max(sampling >> 4, 1), 8 * max(sampling & 15, 1)
        blocks = -(-width // across) * -(-rows // down)
        restart = next(islice(_RESTART.finditer(data, scan), blocks // interval, None), None)
        end = restart.start() if restart else end
    return data[: header + 5] + rows.to_bytes(2) + memoryview(data)[header + 7 : end]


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
