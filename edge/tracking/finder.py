"""Turns a detection into a face, whichever way up it is, or finds that it is none."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from edge.messages import Crop
from edge.tracking.networks import Detector, Landmarker, square_around
from edge.tracking.picture import Picture, Square
from edge.tracking.quality import Visibility
from edge.tracking.sighting import Sighting, sight
from edge.tracking.trust import OK_FROM

type Judge = Callable[[Crop], Visibility]

_NO_FACE_FROM = 0.5
_PRESENT_IF_COVERED = 0.7  # clutter can look like a covered face, so the landmark network must agree
_EYES_ABOVE_MIDDLE = 0.13  # of a detected square
SURELY_RIGHT = 0.8  # a fit that looks this clear needs no rival


@dataclass(frozen=True, slots=True)
class Found:
    sighting: Sighting
    visibility: Visibility

    @property
    def is_face(self) -> bool:
        return self.visibility.no_face < _NO_FACE_FROM


class Finder:
    """The three networks that look at pixels."""

    def __init__(self, models: str | Path | None, judge: Judge) -> None:
        self.detector, self.landmarker, self._judge = Detector(models), Landmarker(models), judge

    def judge(self, sighting: Sighting) -> Found:
        return Found(sighting, self._judge(sighting.crop))

    def fit_at(self, picture: Picture, square: Square) -> Found | None:
        sighting = sight(self.landmarker, picture, square)
        if not sighting or not (found := self.judge(sighting)).is_face:
            return None
        return (
            found if found.visibility.clear >= OK_FROM or sighting.presence >= _PRESENT_IF_COVERED else None
        )

    def fit(self, picture: Picture, detected: Square) -> Found | None:
        """The detector often takes a face that lies or hangs for an upright one, so in doubt try all."""
        best = None
        for quarters in (0, 2, 1, 3):
            found = self.fit_at(picture, _turned(detected, quarters))
            # Upside down, the forehead of a covered face can look clear. The landmark network knows better.
            if found and (not best or found.sighting.presence > best.sighting.presence):
                best = found
                if best.visibility.clear >= SURELY_RIGHT:
                    break
        return best

    def fit_from(self, picture: Picture, look: Square, detected: Square) -> Found | None:
        """A face that lies across the `look` is detected again its own way up, to be read as if upright."""
        found = self.fit(picture, detected)
        if found and (angle := way_up(found.sighting)) != look.angle:
            for again in self.detector.find(picture, replace(look, angle=angle)):
                if math.dist((again.x, again.y), found.sighting.centre) < found.sighting.size / 2:
                    return self.fit_at(picture, again) or found
        return found


def _turned(detected: Square, quarters: int) -> Square:
    """A hanging face that is taken for upright has its eyes in the right place, so it turns about them."""
    shift = 2 * _EYES_ABOVE_MIDDLE * detected.side if quarters == 2 else 0.0
    x, y = detected.x + shift * math.sin(detected.angle), detected.y - shift * math.cos(detected.angle)
    return Square(x, y, detected.side, detected.angle + quarters * math.pi / 2)


def way_up(sighting: Sighting) -> float:
    """Its roll in radians, to the nearest quarter turn."""
    return round(square_around(sighting.landmarks).angle / (math.pi / 2)) % 4 * math.pi / 2
