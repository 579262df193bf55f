"""Turns a video's decoded frames into BGR pixels as a player shows them."""

import struct
from typing import Any

import av
import av.filter
import numpy as np

from edge.capture.images import refuse_oversize
from edge.errors import EdgeError
from edge.messages import Array

_UNSPECIFIED = 2
_CONVERTIBLE_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}  # of ITU-T H.273: RGB, BT.709, BT.601 and its kin, BT.2020


class Upright:
    """A filter graph reuses its buffers. A new buffer for each frame costs three times the conversion."""

    def __init__(self, source: str, stream: Any, first: Any, stated_size: tuple[int, int]) -> None:
        self._source, self._stream = source, stream
        self._stated_size = stated_size
        self._turns = _turns(first)
        self._kind: tuple[Any, ...] = ()

    def __call__(self, decoded: Any) -> Array:
        # FFmpeg refuses tags that it does not know, even those that it would not use.
        decoded.color_trc = decoded.color_primaries = _UNSPECIFIED
        if decoded.colorspace not in _CONVERTIBLE_MATRICES:
            decoded.colorspace = _UNSPECIFIED
        kind = (decoded.width, decoded.height, decoded.format.name, decoded.colorspace, decoded.color_range)
        try:
            if kind != self._kind:
                self._graph, self._kind = self._build(*kind), kind
            self._graph.vpush(decoded)
            return np.ascontiguousarray(self._graph.vpull().to_ndarray())
        except av.FFmpegError as error:
            raise EdgeError(f"{self._source} has pixels that cannot be converted ({kind[2]}).") from error

    def _build(self, width: int, height: int, pixel_format: str, matrix: int, levels: int) -> Any:
        resized = (width, height) != self._stated_size
        stated = self._stream.codec_context.sample_aspect_ratio if resized else None
        shown = max(1, round(width * (stated or self._stream.sample_aspect_ratio or 1)))
        refuse_oversize(self._source, shown, height)
        size = f"{height}:{shown}" if ("transpose", "cclock_flip") in self._turns else f"{shown}:{height}"
        given = f"video_size={width}x{height}:pix_fmt={pixel_format}:colorspace={matrix}:range={levels}"
        chain = [("buffer", f"{given}:time_base=1:pixel_aspect=1"), *self._turns]
        chain += [("scale", f"{size}:flags=bilinear"), ("format", "bgr24"), ("buffersink", None)]
        graph = av.filter.Graph()
        graph.threads = 1
        graph.link_nodes(*(graph.add(name, arguments) for name, arguments in chain)).configure()
        return graph


def _turns(frame: Any) -> list[tuple[str, str | None]]:
    """The filters for a rotation tag, which can mirror too."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
    transposed = abs(b) > abs(a)
    across, down = (c, b) if transposed else (a, d)
    wanted = {
        ("transpose", "cclock_flip"): transposed,
        ("hflip", None): across < 0,
        ("vflip", None): down < 0,
    }
    return [turn for turn, needed in wanted.items() if needed]
