"""A message as bytes: a msgpack body and, if it has pictures or arrays, one raw buffer that holds them all.

A dataclass travels as a map from its number in the table to its fields. Only the types in the table can be
built, so unlike a pickle, a message cannot run code.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from operator import attrgetter
from typing import Any

import msgpack

from edge import messages
from edge.errors import EdgeError
from edge.messages import Array, Frame
from edge.settings import MAX_PIXELS
from edge.transport import states, topics

MAX_BUFFER_BYTES = 3 * MAX_PIXELS
MAX_BODY_BYTES = 2**22

_TYPES: tuple[type, ...] = tuple(
    kind
    for module in (messages, states, topics)
    for kind in vars(module).values()
    if isinstance(kind, type) and is_dataclass(kind) and kind.__module__ == module.__name__
)
_ARRAY, _JPEG = -1, -2
_ALIGNMENT = 8


def _values_of(kind: type) -> Callable[[Any], Any]:
    names = [field.name for field in fields(kind)]
    return attrgetter(*names) if len(names) > 1 else lambda item: [getattr(item, name) for name in names]


_LAYOUTS = {kind: (number, _values_of(kind)) for number, kind in enumerate(_TYPES)}


class BadMessage(EdgeError):
    """Bytes that are no message, or a message past the limits."""


class Encoder:
    """For one thread. It is kept between messages, since making a packer costs as much as using it."""

    def __init__(self) -> None:
        # A file's name need not be valid Unicode.
        self._packer = msgpack.Packer(default=self._flatten, unicode_errors="surrogateescape")
        self._pieces: list[Any] = []
        self._size = 0

    def encode(self, value: Any) -> list[Any]:
        """The body, and then the buffer if there is one."""
        self._pieces, self._size = [], 0
        body = self._packer.pack(value)
        pieces, self._pieces = self._pieces, []
        _refuse_oversize("message", len(body), MAX_BODY_BYTES)
        _refuse_oversize("picture", self._size, MAX_BUFFER_BYTES)
        return [body, b"".join(pieces)] if len(pieces) > 1 else [body, *pieces]

    def _flatten(self, item: Any) -> Any:
        if layout := _LAYOUTS.get(type(item)):
            number, values_of = layout
            if type(item) is Frame and item.jpeg:
                return {number: (item.stamp, {_JPEG: self._place(item.jpeg, len(item.jpeg))}, item.pixels)}
            return {number: values_of(item)}
        numpy = sys.modules["numpy"]  # Whoever made this value has loaded it; the others never do.
        if isinstance(item, numpy.generic):
            return item.item()
        return {
            _ARRAY: (*self._place(numpy.ascontiguousarray(item), item.nbytes), item.dtype.str, item.shape)
        }

    def _place(self, piece: Any, size: int) -> tuple[int, int]:
        """Add a piece to the buffer, and give its start and end."""
        if padding := -self._size % _ALIGNMENT:
            self._pieces.append(bytes(padding))
        self._pieces.append(piece)
        start = self._size + padding
        self._size = start + size
        return start, self._size


def decode(parts: Sequence[Any]) -> Any:
    """The inverse of `Encoder.encode`, except that lists come back as tuples."""

    def build(mapping: dict[Any, Any]) -> Any:
        if len(mapping) != 1:
            return mapping
        ((number, values),) = mapping.items()
        if type(number) is not int:
            return mapping
        if number >= 0:
            return _TYPES[number](*values)
        piece = parts[1][values[0] : values[1]]
        if len(piece) != values[1] - values[0]:
            raise ValueError("its buffer is too short")
        return _array(piece, *values[2:]) if number == _ARRAY else bytes(piece)

    try:
        _refuse_oversize("message", len(parts[0]), MAX_BODY_BYTES)
        return msgpack.unpackb(
            parts[0],
            use_list=False,
            strict_map_key=False,
            object_hook=build,
            unicode_errors="surrogateescape",
        )
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise BadMessage(f"A message cannot be read: {error}") from error


def _refuse_oversize(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise BadMessage(f"A {what} of {size >> 20} MB is past the limit of {limit >> 20} MB.")


def _array(piece: Any, dtype: str, shape: tuple[int, ...]) -> Array:
    import numpy as np

    if dtype[1] not in "buif" or not dtype[2:].isdecimal():
        raise ValueError(f"arrays hold numbers, not {dtype!r}")
    array = np.ndarray(shape, dtype, piece)
    # Compiled code expects arrays that are aligned, and would be compiled again for read-only ones.
    return array if array.flags.behaved else array.copy()
