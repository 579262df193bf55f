"""A camera that is a named pipe, and frames as real USB cameras send them."""

import os
import re
import select

import cv2

from edge.simulation.devices.device import Device
from edge.support.jpeg_decoding import Jpeg

_READER_STALLED = 0.2  # seconds
_USB_PACKET = 3072  # bytes
_RESTART = re.compile(rb"(?=\xff[\xd0-\xd7])")
_HUFFMAN_TABLES = re.compile(rb"\xff\xc4.*?(?=\xff\xdd)", re.DOTALL)


def as_logitech(jpeg: bytes) -> bytes:
    """The picture with no Huffman tables, a stray byte in its header, and more before restart markers."""
    pixels = Jpeg(jpeg).decode()
    options = [cv2.IMWRITE_JPEG_QUALITY, 90, cv2.IMWRITE_JPEG_RST_INTERVAL, -(-pixels.shape[1] // 16)]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422]
    encoded = _HUFFMAN_TABLES.sub(b"\0", cv2.imencode(".jpg", pixels, options)[1].tobytes(), count=1)
    *intervals, last = _RESTART.split(encoded)
    return b"".join(interval + bytes(number % 8) for number, interval in enumerate(intervals)) + last


def without_packet(jpeg: bytes, at: float = 0.5, size: int = _USB_PACKET) -> bytes:
    """The frame with `size` bytes gone, from the share `at` of its length on. Its start and end remain."""
    start = int(len(jpeg) * at)
    return jpeg[:start] + jpeg[min(start + size, len(jpeg) - 2) :]


class PipeCamera(Device):
    """Bare JPEGs back to back, as `rpicam-vid` writes them."""

    _pipe: int | None = None
    _lose_packet = False

    def lose_packet(self) -> None:
        """Send the next frame with a USB packet missing from its middle."""
        self._lose_packet = True

    def _connect(self) -> None:
        os.mkfifo(self.path, 0o600)

    def _disconnect(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)
        self._pipe = None

    def _send(self, content: bytes, at: float) -> bool:
        if self._lose_packet:
            content, self._lose_packet = without_packet(content), False
        left = memoryview(content)
        try:
            if self._pipe is None:
                self._pipe = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
            while left and select.select([], [self._pipe], [], _READER_STALLED)[1]:
                left = left[os.write(self._pipe, left) :]
        except OSError:  # nobody is reading
            self._disconnect()
        return not left
