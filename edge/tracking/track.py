"""One face through time: its landmarks, and whether they can be trusted."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.face.pose import angles, fit_rigid
from edge.face.shape import load_shape
from edge.messages import Array, Crop, Face
from edge.tracking.follow import follow
from edge.tracking.networks import Landmarker, square_around
from edge.tracking.people import Person
from edge.tracking.picture import Patch, Picture, Square

Box = tuple[float, float, float, float]

MIN_WIDTH = 24
MAX_YAW = 50  # true profiles read as little as this
MAX_PITCH = 45
_MIN_IN_FRAME = 0.6
_MIN_PRESENCE = 0.0
_MAX_PASSES = 3
_SETTLED = 0.08  # of the network's input: a face further from its middle gets another pass
_DISAGREE = 0.2  # of a face's size: past it, the landmarks may have settled on something else
_THUMBNAIL, _SAME_PICTURE = 16, 0.7  # pixels, and their correlation from one frame to the next
_NO_CUT = 0.95  # two people's pictures are less alike than this
_JUMP = 0.35  # face sizes; from further away the network's fit is often a little off
_LIKELY_REACH = 0.72  # face sizes from its centre
_FOLLOW_FOR = 0.15  # seconds between runs of the network, while the face only slides
_HIDDEN_SHARE = 0.5  # a hand over the face shows only as a fall of presence from the face's own level
_LEVEL_RISE, _LEVEL_FALL = 0.5, 12.0  # time constants of that level, in seconds


@dataclass(frozen=True, slots=True)
class Sighting:
    """Landmarks in one frame. `anchor` is the box that `patch` was cut around."""

    landmarks: Array
    box: Box
    patch: Patch
    anchor: Box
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
        return float(cv2.matchTemplate(self._thumbnail(), other._thumbnail(), cv2.TM_CCOEFF_NORMED).item())

    @property
    def crop(self) -> Crop:
        return Crop(self.patch.pixels, self.patch.inside(self.landmarks))

    def _thumbnail(self) -> Array:
        x, y, width, height = self.box
        (left, top, _), step = self.patch.corner.tolist(), self.patch.step
        across, down = width / step / _THUMBNAIL / 2, height / step / _THUMBNAIL / 2
        mapping = np.array([[across, 0, (x - left) / step], [0, down, (y - top) / step]])
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (2 * _THUMBNAIL, 2 * _THUMBNAIL)
        return cv2.pyrDown(
            cv2.warpAffine(self.patch.pixels, mapping, size, None, flags, cv2.BORDER_REPLICATE)
        )


def _box_of(landmarks: Array) -> Box:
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
    box = _box_of(landmarks)
    patch = picture.patch(box)
    return Sighting(landmarks, box, patch, box, presence) if patch else None


class Track:
    """`interrupted` says that the picture changed abruptly since `person` was last looked at."""

    def __init__(self, person: Person, sighting: Sighting, time: float) -> None:
        self.person, self.started = person, time
        self.looked, self.interrupted = -math.inf, False
        self._level = sighting.presence
        self._located, self._calm = time, True
        self.found(sighting, time)

    def found(self, sighting: Sighting, time: float) -> None:
        """Take a fresh answer of the network."""
        settle = _LEVEL_RISE if sighting.presence > self._level else _LEVEL_FALL
        self._level += (sighting.presence - self._level) * -math.expm1(-abs(time - self._located) / settle)
        self.sighting, self.visible = sighting, True
        self.seen = self._located = time

    def should_slide(self, time: float) -> bool:
        """Whether the frame at `time` will probably be followed without the network."""
        return self.visible and self._calm and self._is_recent(time)

    def _is_recent(self, time: float) -> bool:
        return 0 <= time - self._located < _FOLLOW_FOR

    def reach(self) -> float:
        """How far down the frame this face will probably be read."""
        return self.sighting.centre[1] + _LIKELY_REACH * self.sighting.size if self.visible else math.inf

    def advance(self, landmarker: Landmarker, picture: Picture, time: float) -> None:
        """Look for the face where it was in the last frame."""
        last = self.sighting
        if self._is_recent(time) and (patch := picture.patch(last.anchor)):
            landmarks = follow(last.patch, last.landmarks, patch, last.size)
            if (
                landmarks is not None
                and math.dist((box := _box_of(landmarks))[:2], last.anchor[:2]) < last.size / 10
            ):
                self.sighting, self.seen = Sighting(landmarks, box, patch, last.anchor, last.presence), time
                self._calm = True
                return
            self._calm = False
        sighting = sight(landmarker, picture, square_around(last.landmarks))
        # After a jump the network can settle, sure of itself, on half a face. The detector then takes over.
        similarity = sighting.similarity(last) if sighting else 0.0
        self.interrupted |= similarity < _NO_CUT
        if sighting and similarity > _SAME_PICTURE:
            self.found(sighting, time)
        else:
            self.visible = False

    def check(self, landmarker: Landmarker, picture: Picture, detected: Square, time: float) -> None:
        """Start afresh from where the detector sees this face, if that fits better."""
        held = square_around(self.sighting.landmarks)
        if math.dist((held.x, held.y), (detected.x, detected.y)) < _DISAGREE * self.sighting.size:
            return
        sighting = sight(landmarker, picture, detected)
        if sighting and sighting.presence > self.sighting.presence:
            self.found(sighting, time)

    def rescale(self, across: float, down: float) -> None:
        """The frames changed size: expect the face at the same place in the picture."""
        landmarks = self.sighting.landmarks * np.array([across, down, across], np.float32)
        self.sighting = replace(self.sighting, landmarks=landmarks, box=_box_of(landmarks))
        self._located -= _FOLLOW_FOR

    def face(self, frame_size: tuple[int, int]) -> Face:
        sighting = self.sighting
        rotation = fit_rigid(sighting.landmarks, load_shape().mean).rotation
        yaw, pitch, roll = angles(rotation)
        expected = self._level * float(rotation[2, 2]) ** 2  # presence also falls as the face turns away
        x, y, width, height = sighting.box
        in_frame = (min(x + width, frame_size[0]) - max(x, 0)) * (min(y + height, frame_size[1]) - max(y, 0))
        trusted = (
            width >= MIN_WIDTH
            and abs(yaw) <= MAX_YAW
            and abs(pitch) <= MAX_PITCH
            and in_frame >= _MIN_IN_FRAME * width * height
            and sighting.presence >= _HIDDEN_SHARE * expected
        )
        status = "ok" if trusted else "unreliable"
        return Face(
            self.person.id, status, sighting.box, (yaw, pitch, roll), sighting.landmarks, sighting.crop
        )
