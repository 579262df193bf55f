"""Reading and rewriting a JPEG's header, without decoding the picture."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

START_OF_IMAGE = b"\xff\xd8"
END_OF_IMAGE = b"\xff\xd9"
START_OF_SCAN = 0xDA
MARKER = re.compile(rb"\xff[^\x00\xff]")
_FRAME_HEADERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL = (0xC0, 0xC1)
_HUFFMAN_TABLE = 0xC4
_RESTART_INTERVAL = 0xDD
# Comments and applications' data, but for Adobe's, which says what the colour channels are.
_METADATA = frozenset([*range(0xE0, 0xF0), 0xFE]) - {0xEE}
_ALL_COEFFICIENTS = bytes([0, 63, 0])


@dataclass(frozen=True, slots=True)
class JpegHeader:
    """What a decoder needs of a JPEG's header, as `content`. The coded picture begins at byte `scan`.

    A picture that is stored `top_down` is one run of blocks, each `block` pixels wide and high. If
    `interval` is not 0, a restart marker follows every `interval` blocks.
    """

    content: bytes
    scan: int
    width: int
    height: int
    top_down: bool
    block: tuple[int, int]
    interval: int
    height_at: int

    @property
    def blocks_across(self) -> int:
        return -(-self.width // self.block[0])

    def blocks_in(self, rows: int) -> int:
        return self.blocks_across * -(-rows // self.block[1])

    def with_height(self, rows: int) -> bytes:
        return self.content[: self.height_at] + rows.to_bytes(2) + self.content[self.height_at + 2 :]


def read_header(data: bytes) -> JpegHeader | None:
    """None if this is no JPEG, or if its header is cut or damaged."""
    content, frame, height_at, interval = START_OF_IMAGE, b"", 0, 0
    for marker, start, end in _segments(data):
        segment = data[start:end]
        if marker in _FRAME_HEADERS and len(segment) >= 13:
            frame, height_at = segment, len(content) + 5
        elif marker == _RESTART_INTERVAL:
            interval = int.from_bytes(segment[4:6])
        elif marker == START_OF_SCAN and frame and len(segment) >= 10:
            height, width, channels = struct.unpack_from(">HHB", frame, 5)
            top_down = frame[1] in _SEQUENTIAL and channels == segment[4]
            sampling = frame[11::3] if channels > 1 else b"\x11"
            block = 8 * max(1, *(s >> 4 for s in sampling)), 8 * max(1, *(s & 15 for s in sampling))
            # Some cameras write zeros here, and the warning about them would hide any about damage.
            content += segment[:-3] + _ALL_COEFFICIENTS if top_down else segment
            return JpegHeader(content, end, width, height, top_down, block, interval, height_at)
        if marker not in _METADATA:
            content += segment
    return None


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
        if marker == START_OF_SCAN:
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
    """The marker, start and end of each segment, up to the first scan. Stray bytes may lie between."""
    at = 2 if data[:2] == START_OF_IMAGE else len(data)
    while (found := MARKER.search(data, at)) and found.start() + 9 <= len(data):
        start = found.start()
        marker, at = data[start + 1], start + 2 + int.from_bytes(data[start + 2 : start + 4])
        yield marker, start, at
        if marker == START_OF_SCAN:
            return
