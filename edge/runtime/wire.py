"""A message as bytes: a msgpack body, and a raw buffer for each picture or array.

A dataclass travels as a list of its tag and its fields. Only the types in the table can be built, so
unlike a pickle, a message cannot run code.
"""

import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgpack

from edge.capture.rig import CameraSettings, ImuSettings, LedSettings, Rig
from edge.errors import EdgeError
from edge.messages import Array, Crop, Face, Identified, Origin, View
from edge.runtime.options import RunOptions
from edge.runtime.plan import Launch, Plan
from edge.runtime.topics import TOPICS
from edge.settings import MAX_PIXELS, Settings

MAX_BUFFER_BYTES = 3 * MAX_PIXELS
MAX_BODY_BYTES = 2**22

_PARTS = (Face, Crop, View, Identified, Origin)
_PLANS = (Launch, Plan, Settings, RunOptions, Rig, CameraSettings, ImuSettings, LedSettings)
_TYPES: tuple[type, ...] = (*TOPICS, *_PARTS, *_PLANS)
_ARRAY, _BYTES, _PATH = (msgpack.ExtType(code, b"") for code in range(125, 128))
_LAYOUTS = {
    kind: (msgpack.ExtType(code, b""), [field.name for field in fields(kind)])
    for code, kind in enumerate(_TYPES)
}


class BadMessage(EdgeError):
    """Bytes that are no message, or a message past the limits."""


def encode(value: Any) -> list[Any]:
    """The body, then the buffers."""
    buffers: list[Any] = []

    def raw(tag: Any, buffer: Any, *shape: Any) -> list[Any]:
        if (size := memoryview(buffer).nbytes) > MAX_BUFFER_BYTES:
            raise BadMessage(
                f"A picture of {size >> 20} MB is past the limit of {MAX_BUFFER_BYTES >> 20} MB."
            )
        buffers.append(buffer)
        return [tag, len(buffers), *shape]

    def flatten(item: Any) -> Any:
        if layout := _LAYOUTS.get(type(item)):
            values = (getattr(item, name) for name in layout[1])
            return [layout[0], *(raw(_BYTES, v) if type(v) is bytes else v for v in values)]
        if isinstance(item, Path):
            return [_PATH, str(item)]
        numpy = sys.modules["numpy"]  # Whoever made this value has loaded it; the others never do.
        if isinstance(item, numpy.generic):
            return item.item()
        return raw(_ARRAY, numpy.ascontiguousarray(item), item.dtype.str, item.shape)

    # A file's name need not be valid Unicode.
    body = msgpack.packb(value, default=flatten, unicode_errors="surrogateescape")
    if len(body) > MAX_BODY_BYTES:
        raise BadMessage(f"A message of {len(body) >> 20} MB is past the limit of {MAX_BODY_BYTES >> 20} MB.")
    return [body, *buffers]


def decode(parts: Sequence[Any]) -> Any:
    """The inverse of `encode`, except that lists come back as tuples."""

    def build(items: tuple[Any, ...]) -> Any:
        if not items or type(tag := items[0]) is not msgpack.ExtType:
            return items
        if tag == _ARRAY:
            return _array(parts[items[1]], *items[2:])
        if tag == _BYTES:
            return bytes(parts[items[1]])
        return (Path if tag == _PATH else _TYPES[tag.code])(*items[1:])

    try:
        if len(parts[0]) > MAX_BODY_BYTES:
            raise ValueError(f"its body is past the limit of {MAX_BODY_BYTES >> 20} MB")
        return msgpack.unpackb(parts[0], use_list=False, list_hook=build, unicode_errors="surrogateescape")
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise BadMessage(f"A message cannot be read: {error}") from error


def _array(buffer: Any, dtype: str, shape: tuple[int, ...]) -> Array:
    import numpy as np

    if dtype[1] not in "buif" or not dtype[2:].isdecimal():
        raise ValueError(f"arrays hold numbers, not {dtype!r}")
    array = np.frombuffer(buffer, dtype).reshape(shape)
    # Compiled code expects arrays that are aligned, and would be compiled again for read-only ones.
    return array if array.flags.behaved else array.copy()
