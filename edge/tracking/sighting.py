"""A face's landmarks in one frame, from the network."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.messages import Array, Crop
from edge.tracking.networks import Landmarker, square_around
from edge.tracking.picture import Patch, Picture, Square

type Box = tuple[float, float, float, float]

_MIN_PRESENCE = 0.0
_MAX_PASSES = 3
_SETTLED = 0.08  # of the network's input: a face further from its middle gets another pass
_THUMBNAIL = 16  # pixels
_JUMP = 0.35  # face sizes; from further away the network's fit is often a little off


@dataclass(frozen=True)
class Sighting:
    """Landmarks in one frame."""

    landmarks: Array
    box: Box
    patch: Patch
    presence: float

    @property
    def size(self) -> float:
        return max(self.box[2:])

    @property
    def centre(self) -> tuple[float, float]:
        x, y, width, height = self.box
        return x + width / 2, y + height / 2

    def similarity(self, other: Sighting) -> float:
        """How alike the pictures in both boxes are: near 1 if the landmarks moved with the face."""
        if math.dist(self.centre, other.centre) > _JUMP * other.size:
            return 0.0
        return float(cv2.matchTemplate(self._thumbnail, other._thumbnail, cv2.TM_CCOEFF_NORMED).item())

    @cached_property
    def crop(self) -> Crop:
        return Crop(self.patch.pixels, self.patch.inside(self.landmarks))

    @cached_property
    def _thumbnail(self) -> Array:
        x, y, width, height = self.box
        (left, top, _), step = self.patch.corner.tolist(), self.patch.step
        across, down = width / step / _THUMBNAIL / 2, height / step / _THUMBNAIL / 2
        mapping = np.array([[across, 0, (x - left) / step], [0, down, (y - top) / step]])
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (2 * _THUMBNAIL, 2 * _THUMBNAIL)
        return cv2.pyrDown(
            cv2.warpAffine(self.patch.pixels, mapping, size, None, flags, cv2.BORDER_REPLICATE)
        )


def box_of(landmarks: Array) -> Box:
    by_axis = landmarks.T[:2].copy()
    (left, top), (right, bottom) = by_axis.min(1).tolist(), by_axis.max(1).tolist()
    return left, top, right - left, bottom - top


def sight(landmarker: Landmarker, picture: Picture, square: Square) -> Sighting | None:
    """Run the landmark network until the face is in the middle of its input."""
    for attempt in range(_MAX_PASSES):
        landmarks, presence = landmarker.locate(picture, square)
        if presence < _MIN_PRESENCE - (0 if attempt else 4):  # a first, off-centre look may be doubtful
            return None
        used, square = square, square_around(landmarks)
        shift = math.hypot(square.x - used.x, square.y - used.y) + abs(square.side - used.side) / 2
        if presence >= _MIN_PRESENCE and shift / used.side + abs(square.angle - used.angle) / 4 < _SETTLED:
            break
    box = box_of(landmarks)
    patch = picture.patch(box)
    return Sighting(landmarks, box, patch, presence) if patch else None
