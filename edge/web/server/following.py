"""Which of a camera's faces a page follows."""

import math
from collections.abc import Mapping

_WAITS_SECONDS = 1.0  # as long as tracking keeps the id of a lost face


class Follower:
    """Starts on the widest face and stays with it, so that a chart never jumps between two people."""

    def __init__(self) -> None:
        self.face: int | None = None
        self._chosen: int | None = None
        self._seen = -math.inf

    def choose(self, face: int) -> None:
        """Follow this face, and return to it whenever it comes back."""
        self.face = self._chosen = face

    def step(self, widths: Mapping[int, float], time: float) -> None:
        """`widths` has each face of the next frame. Another takes over only once this one is gone."""
        if self._chosen in widths:
            self.face = self._chosen
        elif self.face not in widths and abs(time - self._seen) > _WAITS_SECONDS:
            self.face = max(widths, key=widths.__getitem__, default=None)
        if self.face in widths:
            self._seen = time
