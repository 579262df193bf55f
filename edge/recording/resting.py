"""A resting face as a recording stores it: a few grey crops with their landmarks, in JSON."""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

from edge.messages import Crop

_MAX_CROPS = 16


def pack_crops(crops: Sequence[Crop]) -> tuple[dict[str, Any], ...]:
    """Of more than 16, an even sample."""
    sample = crops[:: -(-len(crops) // _MAX_CROPS) or 1]
    return tuple(
        {
            "width": crop.pixels.shape[1],
            "pixels": _text(crop.pixels.tobytes()),
            "points": _text(crop.points.astype("<f4").tobytes()),
        }
        for crop in sample
    )


def unpack_crops(packed: Sequence[dict[str, Any]]) -> tuple[Crop, ...]:
    import numpy as np  # Only a process that has pixels to handle loads it.

    return tuple(
        Crop(
            np.frombuffer(_bytes(crop["pixels"]), np.uint8).reshape(-1, crop["width"]),
            np.frombuffer(_bytes(crop["points"]), "<f4").reshape(-1, 3),
        )
        for crop in packed
    )


def _text(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode()


def _bytes(text: str) -> bytearray:
    return bytearray(zlib.decompress(base64.b64decode(text)))
