"""Decodes a JPEG, and tells harmless padding from lost bytes.

libjpeg treats both as a warning, reports only a picture's first, and goes on. Logitech cameras pad nearly
every frame, and a frame that lost a USB packet still has its start and its end.
"""

import math
import re
from collections.abc import Iterator

import numpy as np
import simplejpeg

from edge.errors import EdgeError
from edge.messages import Array
from edge.settings import MAX_PIXELS
from edge.support.jpeg import END_OF_IMAGE, JpegHeader, read_header

STEPS = (1, 2, 4, 8)
_FIRST_RESTART = 0xD0
_FILL = 128  # the grey that libjpeg gives the blocks for which it has no data
_LUMA = np.array([0.114, 0.587, 0.299])
_SHORTEST_CHECKED = 4  # blocks in an interval. A lost packet takes a shorter one's restart markers with it.
# A few bytes before any marker, or any number at the end. The last warning comes of cutting an interval out.
_HARMLESS = re.compile(r" \d\d? extraneous bytes|extraneous bytes before marker 0xd9|0xd9 instead of RST")


class DamagedJpeg(EdgeError):
    def __init__(self) -> None:
        super().__init__("the JPEG is damaged")


class Jpeg:
    """Raises DamagedJpeg, here or in `decode`, and never prints."""

    def __init__(self, data: bytes) -> None:
        if not (header := read_header(data)) or not 0 < header.width * header.height <= MAX_PIXELS:
            raise DamagedJpeg
        self.header: JpegHeader = header
        self._scan = memoryview(data)[header.scan :]
        self._restarts = self._find_restarts() if header.top_down and header.interval else None

    @property
    def has_restarts(self) -> bool:
        """If so, damage shows where it lies. If not, it shows only when the last row is decoded."""
        return self._restarts is not None

    def decode(self, step: int = 1, colour: bool = True, rows: float = math.inf) -> Array:
        """BGR or grey pixels, `step` times smaller than the picture, of at least its first `rows` rows."""
        header = self.header
        height = int(min(rows, header.height)) if header.top_down else header.height
        if self._restarts is None and height == header.height:
            try:
                return _decode(header, height, self._scan, step, colour, strict=True)
            except ValueError as warning:
                if not _is_harmless(warning):
                    raise DamagedJpeg from warning
        try:
            pixels = _decode(header, height, self._scan_of(height), step, colour, strict=False)
        except ValueError as error:
            raise DamagedJpeg from error
        if any(map(self._ends_early, self._intervals_ending_in_grey(pixels, step, height))):
            raise DamagedJpeg
        return pixels

    def _find_restarts(self) -> Array:
        """Where each interval but the last ends. The markers count from 0 to 7, over and over."""
        scan = np.frombuffer(self._scan, np.uint8)
        places = np.flatnonzero(scan[:-1] == 0xFF)
        following = scan[places + 1]
        wanted = (self.header.blocks_in(self.header.height) - 1) // self.header.interval
        markers: Array = places[(following != 0) & (following != 0xFF)][:wanted]
        if not np.array_equal(scan[markers + 1], _FIRST_RESTART + np.arange(wanted) % 8):
            raise DamagedJpeg
        return markers

    def _scan_of(self, rows: int) -> memoryview:
        if self._restarts is None:
            return self._scan
        return self._scan[: self._end_of((self.header.blocks_in(rows) - 1) // self.header.interval)]

    def _end_of(self, interval: int) -> int:
        assert self._restarts is not None
        return int(self._restarts[interval]) if interval < len(self._restarts) else len(self._scan)

    def _intervals_ending_in_grey(self, pixels: Array, step: int, height: int) -> Iterator[int]:
        """An interval that lost bytes runs out before its last block. A grey wall can look the same."""
        header = self.header
        if self._restarts is None or header.interval < _SHORTEST_CHECKED:
            return
        last_blocks = np.arange(header.interval - 1, header.blocks_in(height), header.interval)
        row, column = np.divmod(last_blocks, header.blocks_across)
        grey = np.ones(len(last_blocks), bool)
        for inside in (0.25, 0.75):
            y = np.minimum((row + inside) * header.block[1] // step, pixels.shape[0] - 1)
            x = np.minimum((column + inside) * header.block[0] // step, pixels.shape[1] - 1)
            found = pixels[y.astype(int), x.astype(int)]
            grey &= np.abs((found @ _LUMA if found.ndim == 2 else found) - float(_FILL)) < 1
        yield from np.flatnonzero(grey).tolist()

    def _ends_early(self, interval: int) -> bool:
        """Decoded alone, an interval's own fault is the first warning."""
        header = self.header
        scan = self._scan[self._end_of(interval - 1) + 2 if interval else 0 : self._end_of(interval)]
        rows = min(-(-header.interval // header.blocks_across) * header.block[1], header.height)
        try:
            _decode(header, rows, scan, STEPS[-1], colour=False, strict=True)
        except ValueError as warning:
            return not _is_harmless(warning)
        return False


def _decode(header: JpegHeader, rows: int, scan: memoryview, step: int, colour: bool, strict: bool) -> Array:
    smallest = {"min_width": -(-header.width // step), "min_height": -(-rows // step)} if step > 1 else {}
    data = b"".join((header.with_height(rows), scan, END_OF_IMAGE))
    pixels: Array = simplejpeg.decode_jpeg(data, "BGR" if colour else "GRAY", strict=strict, **smallest)
    return pixels if colour else pixels[..., 0]


def _is_harmless(warning: ValueError) -> bool:
    return bool(_HARMLESS.search(str(warning)))
