"""Random access to one topic's messages, through the indexes that follow each chunk."""

import struct
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from mcap.opcode import Opcode

from edge.errors import EdgeError
from edge.recording import topics
from edge.recording.mcap_files.container import MESSAGE, PREFIX
from edge.recording.mcap_files.contents import MAX_RECORD_BYTES
from edge.recording.mcap_files.parts import Part

_INDEX_ENTRY = np.dtype([("time", "<i8"), ("offset", "<i8")])


class Series(Sequence[Any]):
    """Each item is a Frame, an ImuSample, a Control or a JSON body. `times` has their times, in order.

    Reading an item reads only its own bytes, so its chunk's checksum is not checked. Threads may share one.
    """

    def __init__(self, parts: Sequence[Part], source: str, topic: str) -> None:
        self._parts, self._source, self._topic = parts, source, topic
        indexes = [_read_index(part, topic) for part in parts]
        entries = np.concatenate(indexes)
        order = np.argsort(entries["time"], kind="stable")
        self._part_of = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, indexes)))[order]
        self._offsets = entries["offset"][order]
        self.times = (entries["time"][order] - parts[0].header.epoch) / 1e9

    def __len__(self) -> int:
        return len(self.times)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._read(index)
        index = range(len(self))[index]
        return self._read(slice(index, index + 1))[0]

    def _read(self, chosen: slice) -> list[Any]:
        numbers, offsets = self._part_of[chosen], self._offsets[chosen]
        messages: list[Any] = [None] * len(offsets)
        for number in set(numbers.tolist()):
            with self._parts[number].open() as file:
                places = np.flatnonzero(numbers == number)
                for place, offset in zip(places.tolist(), offsets[places].tolist(), strict=True):
                    try:
                        file.seek(offset)
                        opcode, length, _, sequence, _, _ = MESSAGE.unpack(file.read(MESSAGE.size))
                        if opcode != Opcode.MESSAGE or not MESSAGE.size <= length <= MAX_RECORD_BYTES:
                            raise ValueError("not a message")
                        data = file.read(PREFIX + length - MESSAGE.size)
                        messages[place] = topics.decode(self._source, self._topic, sequence, data)[1]
                    except (ValueError, OSError, struct.error) as error:
                        raise EdgeError(f"{self._source} is damaged at this point.") from error
        return messages


def _read_index(part: Part, topic: str) -> np.ndarray:
    """The log time of each of the topic's messages, and its offset in the file."""
    contents, stored, bases, counts = part.contents, bytearray(), [], []
    with part.open() as file:
        for channel in (channel for channel, name in contents.topics.items() if name == topic):
            for base, offset, length in np.reshape(contents.indexes.get(channel, ()), (-1, 3)).tolist():
                file.seek(offset)
                stored += file.read(length - length % _INDEX_ENTRY.itemsize)
                bases.append(base)
                counts.append(length // _INDEX_ENTRY.itemsize)
    entries = np.frombuffer(stored, _INDEX_ENTRY)
    entries["offset"] += np.repeat(np.array(bases, np.int64), counts)
    return entries
