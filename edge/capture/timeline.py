"""The number and the time of each frame of a video."""

from dataclasses import dataclass

_RESTART = 0.5  # seconds by which a clock must fall back to count as a new clip joined on


@dataclass
class VideoPosition:
    """Where a reading of a video has got to. `shift` turns the file's timestamps into times from its start.

    `number` and `time` are the latest frame's. `lost` counts the frames that could not be decoded and have
    no number yet.
    """

    rate: float
    shift: float
    number: int = -1
    time: float = 0.0
    longest_gap: float = 0.0
    lost: int = 0

    def advance(self, timestamp: float | None) -> None:
        """Go on to the next frame. One with no timestamp follows at the video's rate."""
        begun = self.number >= 0
        due = self.time + 1 / self.rate if begun else 0.0
        if timestamp is not None and begun and timestamp + self.shift < self.time - _RESTART:
            self.shift = due - timestamp
        time = due if timestamp is None else max(timestamp + self.shift, self.time)
        missed = min(self.lost, max(0, round((time - due) * self.rate)))
        self.lost -= missed
        self.number += 1 + missed
        self.longest_gap = max(self.longest_gap, time - self.time, 1 / self.rate)
        self.time = time

    @property
    def shown_time(self) -> float:
        """The latest frame's time as the rows give it, which is what `--start` and `--end` compare."""
        return round(self.time, 6)
