"""What a session asks of the participant, and when."""

from dataclasses import dataclass
from typing import NamedTuple

from edge.errors import UsageError
from edge.settings import EXPRESSIONS, MOTIONS

REST_BEFORE = 1.5
REACTION = 0.8  # from the cue until the expression counts as held
REST_AFTER = 2.0
_LONGEST = 30


class Prompt(NamedTuple):
    expression: str
    motion: str

    def __str__(self) -> str:
        return f"{self.expression}-{self.motion}"


PROMPTS = tuple(Prompt(expression, motion) for expression in EXPRESSIONS for motion in MOTIONS)


@dataclass(frozen=True)
class Schedule:
    """A take's moments on the run's clock. The expression is held from `held` to `release`."""

    zero: float
    start: float
    cue: float
    held: float
    release: float
    end: float


@dataclass(frozen=True)
class Pace:
    countdown: float = 3.0
    hold: float = 3.0

    def __post_init__(self) -> None:
        for name, seconds in vars(self).items():
            if not 1 <= seconds <= _LONGEST:
                raise UsageError(f"--{name} must be between 1 and {_LONGEST} seconds, not {seconds}.")

    def timeline(self, now: float) -> Schedule:
        """The IMU is zeroed late in the countdown, once the participant has settled."""
        start = now + self.countdown
        cue = start + REST_BEFORE
        release = cue + REACTION + self.hold
        return Schedule(start - 1, start, cue, cue + REACTION, release, release + REST_AFTER)
