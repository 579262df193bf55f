"""One face through time: its landmarks, and whether they can be trusted."""

import math
from dataclasses import replace

import numpy as np

from edge.face.pose import angles, turn_from_camera
from edge.face.shape import fit_face
from edge.messages import Face
from edge.tracking.finder import Finder, Found
from edge.tracking.follow import follow
from edge.tracking.networks import square_around
from edge.tracking.people import Person
from edge.tracking.picture import Picture, Square
from edge.tracking.sighting import Sighting, box_of, sight
from edge.tracking.trust import rate

_DISAGREE = 0.2  # of a face's size: past it, the landmarks may have settled on something else
# Correlations between one frame's face and the next: the least for a fit that held, and for an unbroken shot.
_SAME_PICTURE, _NO_CUT = 0.7, 0.95
_LIKELY_REACH = 0.72  # face sizes from its centre
_FOLLOW_FOR = 0.15  # seconds between runs of the network, while the face only slides
_STIRS = 0.01  # face sizes in a frame; a still face keeps its patch, and so gives the same pixels
_JUDGE_EVERY = 0.12  # seconds, unless the picture changes abruptly
_HIDDEN_FOR = 1.5  # seconds for which a face that no longer looks like one counts as covered


class Track:
    """`before_break` is the last sighting before an abrupt change, until `person` is confirmed."""

    def __init__(self, person: Person, found: Found, time: float) -> None:
        self.person, self.started, self.looked = person, time, -math.inf
        self.before_break: Sighting | None = None
        self.doubts = 0
        self._calm, self._looked_like_a_face = True, time
        self.restart(found, time)

    def restart(self, found: Found, time: float) -> None:
        """Take a fresh answer of the networks."""
        self.sighting, self.visibility, self.visible = found.sighting, found.visibility, True
        self.seen = self._located = self._judged = time
        self._pace = (0.0, 0.0)  # frame pixels in the last step
        if found.is_face:
            self._looked_like_a_face = time

    def lose(self) -> None:
        self.visible, self.before_break = False, self.before_break or self.sighting

    def should_slide(self, time: float) -> bool:
        """Whether the frame at `time` will probably be followed without the network."""
        return self.visible and self._calm and self._is_recent(time)

    def _is_recent(self, time: float) -> bool:
        return 0 <= time - self._located < _FOLLOW_FOR

    def reach(self) -> float:
        """How far down the frame this face will probably be read."""
        return self.sighting.centre[1] + _LIKELY_REACH * self.sighting.size if self.visible else math.inf

    def advance(self, finder: Finder, picture: Picture, time: float) -> None:
        """Look for the face where it was in the last frame."""
        x, y = self.sighting.centre
        if not (self._is_recent(time) and self._slide(picture, time)):
            self._locate(finder, picture, time)
        across, down = self.sighting.centre
        moved = across - x, down - y
        self._pace = moved if math.hypot(*moved) > _STIRS * self.sighting.size else (0.0, 0.0)

    def _locate(self, finder: Finder, picture: Picture, time: float) -> None:
        last = self.sighting
        sighting = sight(finder.landmarker, picture, square_around(last.landmarks))
        # After a jump the network can settle, sure of itself, on half a face. The detector then takes over.
        if not sighting or (similarity := sighting.similarity(last)) <= _SAME_PICTURE:
            self.lose()
            return
        if similarity >= _NO_CUT and abs(time - self._judged) < _JUDGE_EVERY:
            self.sighting, self.seen, self._located = sighting, time, time
            return
        if similarity < _NO_CUT:
            self.before_break = self.before_break or last
        self.restart(finder.judge(sighting), time)
        if abs(time - self._looked_like_a_face) > _HIDDEN_FOR:
            self.lose()

    def _slide(self, picture: Picture, time: float) -> bool:
        last = self.sighting
        patch = picture.patch_like(last.patch, self._pace)
        landmarks = follow(last.patch, last.landmarks, patch, last.size) if patch else None
        self._calm = landmarks is not None
        if patch and landmarks is not None:
            self.sighting, self.seen = Sighting(landmarks, box_of(landmarks), patch, last.presence), time
        return self._calm

    def check(self, finder: Finder, picture: Picture, detected: Square, time: float) -> None:
        """Start afresh from where the detector sees this face, if that fits better."""
        held = square_around(self.sighting.landmarks)
        doubtful = not Found(self.sighting, self.visibility).is_face
        if (
            not doubtful
            and math.dist((held.x, held.y), (detected.x, detected.y)) < _DISAGREE * self.sighting.size
        ):
            return
        found = finder.fit(picture, detected)
        if found and (doubtful or found.sighting.presence > self.sighting.presence):
            self.before_break = self.before_break or self.sighting
            self.restart(found, time)

    def rescale(self, across: float, down: float) -> None:
        """The frames changed size: expect the face at the same place in the picture."""
        landmarks = self.sighting.landmarks * np.array([across, down, across], np.float32)
        self.sighting = replace(self.sighting, landmarks=landmarks, box=box_of(landmarks))
        self._located -= _FOLLOW_FOR

    def face(self, frame_size: tuple[int, int]) -> Face:
        sighting = self.sighting
        rotation = fit_face(sighting.crop.points).rotation
        quality, reason = rate(self.visibility, turn_from_camera(rotation), sighting.box, frame_size)
        status, pose = "unreliable" if reason else "ok", angles(rotation)
        return Face(
            self.person.id,
            status,
            sighting.box,
            pose,
            sighting.landmarks,
            sighting.crop,
            quality=quality,
            reason=reason,
        )
