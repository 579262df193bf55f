"""What the simulated participant does in a take: one expression, and one movement out and back."""

import math
from dataclasses import dataclass

import numpy as np

from edge.face.pose import angles, rotation
from edge.messages import Array

# The furthest point of each motion: yaw, pitch, roll in degrees, then x, y, z in millimetres.
_REACH = {
    "static": (0, 0, 0, 0, 0, 0),
    "tx": (0, 0, 0, 150, 0, 0),
    "roll": (0, 0, 40, 0, 0, 0),
    "pitch": (0, 40, 0, 0, 0, 0),
    "yaw": (40, 0, 0, 0, 0, 0),
    "diagonal": (30, 24, 10, 125, -60, 55),
}
_LEAST_EFFORT = 0.75
_SWAY = np.array([0.4, 0.4, 0.3, 1.0, 0.7, 1.0])
_NECK = np.array([0.0, 60.0, 15.0])  # the head turns about this point, not about its centre
# As shares of the take: the expression starts, is reached, is let go and is gone.
_ONSET, _APEX, _RELEASE, _OFFSET = 0.12, 0.32, 0.68, 0.88


@dataclass(frozen=True)
class Posture:
    """The head's `turn` (3, 3) from rest, the body's `shift` in millimetres, and 0 to 1 of `expression`."""

    turn: Array
    shift: Array
    expression: float

    def place(self, points: Array) -> Array:
        """From the head's own frame to the room's, whose origin is the head's centre at rest."""
        placed: Array = (points - _NECK) @ self.turn.T + _NECK + self.shift
        return placed

    def pose_from(self, distance: float, face: Array) -> tuple[float, float, float]:
        """The angles relative to the line from the point `face` to a camera `distance` ahead of rest."""
        x, y, z = self.place(face) + np.array([0, 0, distance])
        sight = rotation(-math.degrees(math.atan2(x, z)), math.degrees(math.atan2(y, math.hypot(x, z))), 0)
        return angles(sight.T @ self.turn)


class Performance:
    """The head is at least 70% of the way out for as long as the expression is held."""

    def __init__(self, motion: str, seconds: float, random: np.random.Generator) -> None:
        self.seconds = seconds
        self.held = (_APEX * seconds, _RELEASE * seconds)
        side, upward, forward = random.choice([-1, 1], 3)
        signs = np.array([side, upward, side, side, upward, forward])
        self._reach = np.array(_REACH[motion]) * signs * random.uniform(_LEAST_EFFORT, 1)
        # Whole cycles, so that takes can follow each other without a jump.
        self._sway_cycles = random.integers(1, 4, 6) * random.choice([-1, 1], 6)

    def at(self, time: float) -> Posture:
        share = time / self.seconds
        state = self._reach * math.sin(math.pi * share) ** 2
        state += _SWAY * np.sin(2 * math.pi * share * self._sway_cycles)
        ramp = float(np.interp(share, (_ONSET, _APEX, _RELEASE, _OFFSET), (0, 1, 1, 0)))
        return Posture(rotation(*state[:3]), state[3:], ramp * ramp * (3 - 2 * ramp))
