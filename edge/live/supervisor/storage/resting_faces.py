"""The resting faces that are in force, for a recording that begins and a classification that restarts."""

import math

from edge.transport.topics import RestingFace

_MAX_TAKEN = 16  # The oldest go first. By then they have been replaced, or their people have left.


class RestingFaceStore:
    """`in_force` has those of --neutral, whose camera is "", and then those of calibrate requests."""

    def __init__(self) -> None:
        self._given: list[RestingFace] = []
        self._taken: list[RestingFace] = []
        self._cleared = -math.inf

    @property
    def in_force(self) -> list[RestingFace]:
        return self._given + self._taken

    @property
    def cameras(self) -> list[str]:
        return sorted({face.camera for face in self._taken})

    def add(self, face: RestingFace) -> bool:
        """Whether it is new and in force."""
        if face.problem or face in self.in_force or (face.camera and face.time < self._cleared):
            return False
        (self._taken if face.camera else self._given).append(face)
        del self._taken[:-_MAX_TAKEN]
        return True

    def clear(self, time: float) -> None:
        self._taken, self._cleared = [], time
