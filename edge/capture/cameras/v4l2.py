"""The few V4L2 requests that OpenCV does not make. The layouts are those of linux/videodev2.h."""

import errno
import fcntl
import itertools
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

_VIDEO_CAPTURE = 1
_DISCRETE = 1
_EXPOSURE_AUTO_PRIORITY = 0x009A0903
# Each request's number, and the words of its structure.
_S_CTRL = (28, 2)
_ENUM_FMT = (2, 16)
_ENUM_FRAMESIZES = (74, 11)
_ENUM_FRAMEINTERVALS = (75, 13)


class Mode(NamedTuple):
    format: str
    width: int
    height: int
    fps: float


def hold_frame_rate(device: str) -> None:
    """Forbid auto exposure to slow the camera in dim light."""
    with open(device, "rb", buffering=0) as node:
        _request(node, _S_CTRL, _EXPOSURE_AUTO_PRIORITY, 0)


def modes(device: str) -> list[Mode]:
    """Each format and size, at its highest rate. A metadata node has none."""
    found = []
    with open(device, "rb", buffering=0) as node:
        for description in _listed(node, _ENUM_FMT, _VIDEO_CAPTURE):
            code = description[11]
            name = struct.pack("<I", code).decode("ascii", "replace").strip()
            for _, _, kind, width, height, *_ in _listed(node, _ENUM_FRAMESIZES, code):
                if kind == _DISCRETE:
                    intervals = _listed(node, _ENUM_FRAMEINTERVALS, code, width, height)
                    fps = max((words[6] / words[5] for words in intervals if words[5]), default=0.0)
                    found.append(Mode(name, width, height, fps))
    return found


def _listed(node: BinaryIO, request: tuple[int, int], *words: int) -> Iterator[tuple[Any, ...]]:
    for index in itertools.count():
        try:
            yield _request(node, request, index, *words)
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.ENOTTY):
                return
            raise


def _request(node: BinaryIO, request: tuple[int, int], *words: int) -> tuple[Any, ...]:
    number, length = request
    layout = struct.Struct(f"{length}I")
    read_and_write = 3 << 30 | layout.size << 16 | ord("V") << 8 | number
    return layout.unpack(fcntl.ioctl(node, read_and_write, layout.pack(*words, *[0] * (length - len(words)))))
