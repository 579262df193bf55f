"""Results hold no pictures, so the outline and the registered face are made again from the frame on show."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.messages import Array, Face, Frame, Stamp
from edge.registration import REGISTRATIONS, RegistrationStage
from edge.settings import Settings
from edge.tracking.stage import TrackingStage

_MARGIN = 0.4  # of the box's larger side
_STILL = Stamp("", "main", 0, 0.0, still=True)


class Refitter:
    def __init__(self, models: str | Path | None) -> None:
        self._tracking = TrackingStage(Settings(models=models, faces=1))

    def face_in(self, pixels: Array, box: list[float]) -> Face | None:
        """The face in that box, with its landmarks in pixels of the whole frame."""
        x, y, width, height = box
        margin = _MARGIN * max(width, height)
        left, top = (max(round(edge - margin), 0) for edge in (x, y))
        part = pixels[top : max(round(y + height + margin), 0), left : max(round(x + width + margin), 0)]
        if not part.size:
            return None
        scene = self._tracking.step(Frame(_STILL, pixels=part))
        for face in RegistrationStage(REGISTRATIONS["mesh"]).step(scene).faces:
            landmarks = face.landmarks + np.array([left, top, 0])
            across, down, _ = landmarks.mean(axis=0)
            if x < across < x + width and y < down < y + height:  # and not a neighbour's
                return replace(face, landmarks=landmarks)
        return None
