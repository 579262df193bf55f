"""The resting faces that are in force, for a recording that begins and a classification that restarts."""

import math
from collections.abc import Iterable

from edge.transport.topics import RestingFace

_MAX_TAKEN = 16  # The oldest go first. By then they have been replaced, or their people have left.


class RestingFaceStore:
    """`in_force` has those of --neutral, whose camera is "", and then those of calibrate requests."""

    def __init__(self) -> None:
        self._given: list[RestingFace] = []
        self._taken: list[RestingFace] = []
        self._cleared = -math.inf
        self._awaited: dict[str, float] = {}  # by camera, the time of a request that has no outcome yet

    @property
    def in_force(self) -> list[RestingFace]:
        return self._given + self._taken

    @property
    def cameras(self) -> list[str]:
        return sorted({face.camera for face in self._taken})

    def expect(self, time: float, cameras: Iterable[str]) -> None:
        self._awaited |= dict.fromkeys(cameras, time)

    def abandon(self) -> dict[str, float]:
        """Give up the requests that are under way, and say which they were."""
        awaited, self._awaited = self._awaited, {}
        return awaited

    def add(self, face: RestingFace) -> bool:
        """Take the outcome of a request. True if it is a face that is new and in force."""
        if self._awaited.get(face.camera) == face.time:
            del self._awaited[face.camera]
        if face.problem or face in self.in_force or (face.camera and face.time < self._cleared):
            return False
        (self._taken if face.camera else self._given).append(face)
        del self._taken[:-_MAX_TAKEN]
        return True

    def clear(self, time: float) -> None:
        self._taken, self._awaited, self._cleared = [], {}, time
