"""Starts, keeps and ends the tracks of one camera."""

import math
from collections.abc import Iterable
from functools import partial

from edge.errors import EdgeError
from edge.messages import Face, Frame, Scene, Stamp
from edge.settings import Settings
from edge.tracking import quality
from edge.tracking.finder import SURELY_RIGHT, Finder, Found, Judge, way_up
from edge.tracking.networks import INPUT_SIZE, square_around
from edge.tracking.people import People
from edge.tracking.picture import LengthWatch, Picture, Square, frame_size
from edge.tracking.recognition import Encoder, recognised
from edge.tracking.search import Search
from edge.tracking.sighting import Sighting
from edge.tracking.track import Track

KEEP_LOST = 1.0  # seconds
_SAME_FACE = 0.4  # centres closer than this, in face sizes
_COMES_BACK_WITHIN = 2.0  # face sizes from where it was lost
_TAKES_OVER = 1.2  # how much larger a new face must be to push out a tracked one
_ENOUGH_PIXELS = 110  # a face of this size holds all the detail that the stages use
_AROUND_LOST = 4.0
_SURE_PRESENCE = 4.0


class TrackingStage:
    """`encode` gives a face's signature. Without it, an id follows a place and not a person."""

    def __init__(
        self,
        settings: Settings,
        first_id: int = 0,
        encode: Encoder | None = None,
        judge: Judge = quality.judge,
    ) -> None:
        self._settings, self._first_id, self._encode = settings, first_id, encode
        self._finder = Finder(settings.models, judge)
        self.reset()

    def reset(self) -> None:
        self._tracks: list[Track] = []
        self._people = People(self._first_id)
        self._left_out: list[Sighting] = []
        self._size, self._lengths = (0, 0), LengthWatch()

    def step(self, frame: Frame) -> Scene:
        stamp = frame.stamp
        if stamp.still:
            self.reset()
        self._tracks = [t for t in self._tracks if t.visible or abs(stamp.time - t.seen) <= KEEP_LOST]
        try:
            self._fit_to(frame_size(frame))
            self._update(frame, stamp.time)
        except EdgeError as error:
            return Scene(stamp, self._size, (), self._alive(), str(error))
        faces = tuple(
            sorted((self._face(track, stamp) for track in self._visible()), key=lambda face: face.id)
        )
        scene = Scene(stamp, self._size, faces, self._alive(), left_out=len(self._left_out))
        if stamp.still:
            self.reset()
        return scene

    def _alive(self) -> tuple[int, ...]:
        return tuple(track.person.id for track in self._tracks)

    def _face(self, track: Track, stamp: Stamp) -> Face:
        face = track.face(self._size)
        # A lone picture has nobody to be compared with, but for a resting face.
        if not self._encode or (stamp.still and not self._settings.neutral):
            return face
        in_view = [each.person for each in self._visible()]
        face = recognised(track, face, stamp.time, self._encode, self._people, in_view)
        self._tracks = [each for each in self._tracks if each is track or each.person is not track.person]
        return face

    def _fit_to(self, size: tuple[int, int]) -> None:
        if size != self._size:
            left, top, width, height = self._settings.region or (0, 0, 1, 1)
            self._search = Search((left * size[0], top * size[1], width * size[0], height * size[1]))
            for track in self._tracks:
                track.rescale(size[0] / self._size[0], size[1] / self._size[1])
            self._size = size

    def _visible(self) -> list[Track]:
        return [track for track in self._tracks if track.visible]

    def _update(self, frame: Frame, time: float) -> None:
        followed = self._visible()
        rounds = self._search.plan(time, len(followed), room=len(followed) < self._settings.faces)
        spare = [track.sighting.size / _ENOUGH_PIXELS for track in self._tracks]
        spare += [square.side / INPUT_SIZE / 2 for looks in rounds for square in looks]
        spare += [sighting.size / _ENOUGH_PIXELS for sighting in self._left_out if rounds]
        wanted = [track.reach() for track in self._tracks]
        wanted += [square.bottom for looks in rounds for square in looks]
        colour = bool(rounds) or not all(track.should_slide(time) for track in self._tracks)
        picture = Picture(frame, min(spare), max(wanted), colour, self._lengths.is_steady(frame))
        for track in followed:
            track.advance(self._finder, picture, time)
        kept: list[Sighting] = []
        for track in self._visible():
            if self._search.holds(*track.sighting.centre) and not _among(kept, track.sighting):
                kept.append(track.sighting)
            else:
                track.lose()
        for track in self._tracks:
            if not track.visible and len(self._visible()) < self._settings.faces:
                last = track.sighting
                around = Square(*last.centre, _AROUND_LOST * last.size, way_up(last))
                self._take_up(around, picture, time, self._finder.detector.find(picture, around))
        if rounds:
            self._recount(picture, time)
            self._look_for_faces(rounds, picture, time, bool(followed))

    def _look_for_faces(
        self, rounds: list[list[Square]], picture: Picture, time: float, following: bool
    ) -> None:
        def look_at(squares: list[Square]) -> None:
            for square in squares:
                self._search.look(
                    self._finder.detector, picture, square, partial(self._take_up, square, picture, time)
                )

        if self._search.thumbnail and not self._visible():
            self._try_tight_crop(picture, time)
            if self._visible():
                return
        for looks in rounds:
            look_at(looks)
            if self._visible():
                break
        if not following and not self._search.thumbnail:
            self._try_tight_crop(picture, time)
        if not self._visible():
            look_at(self._search.other_ways_up(time))

    def _recount(self, picture: Picture, time: float) -> None:
        """The faces past the limit are not followed, but looked for again where they were."""
        left_out, self._left_out = self._left_out, []
        for sighting in left_out:
            if found := self._finder.fit_at(picture, square_around(sighting.landmarks)):
                self._admit(found, time)

    def _try_tight_crop(self, picture: Picture, time: float) -> None:
        """The detector misses a face that fills the picture, or takes a part of it for the whole."""
        square, visible = self._search.tight_crop, self._visible()
        if not square or len(visible) > 1 or (visible and _is_whole_face(visible[0], square)):
            return
        found = self._finder.fit_at(picture, square)
        to_beat = max([_SURE_PRESENCE, *(track.sighting.presence for track in visible)])
        if not found or found.sighting.size < square.side / 2 or found.sighting.presence <= to_beat:
            return
        if visible:
            visible[0].restart(found, time)
        else:
            self._adopt(found, time)

    def _take_up(self, look: Square, picture: Picture, time: float, detected: list[Square]) -> bool:
        """Whether any of these is a face."""
        any_face = False
        for square in sorted(detected, key=lambda face: -face.side):
            if not self._search.holds(square.x, square.y):
                continue
            place = square.x, square.y, square.side / 2
            if known := next((track for track in self._visible() if _is_at(track.sighting, *place)), None):
                known.check(self._finder, picture, square, time)
            elif not any(_is_at(sighting, *place) for sighting in self._left_out):
                if not (found := self._finder.fit_from(picture, look, square)):
                    continue
                self._admit(found, time)
            any_face = True
        return any_face

    def _admit(self, found: Found, time: float) -> None:
        """Follow a new face if there is room, or if it is larger than one that is followed."""
        visible, sighting = self._visible(), found.sighting
        if _among([*(track.sighting for track in visible), *self._left_out], sighting):
            return
        if len(visible) >= self._settings.faces:
            smallest = min(visible, key=lambda track: track.sighting.size)
            if sighting.size <= (1 if smallest.started == time else _TAKES_OVER) * smallest.sighting.size:
                self._left_out.append(sighting)
                return
            self._tracks.remove(smallest)
            self._left_out.append(smallest.sighting)
        self._adopt(found, time)

    def _adopt(self, found: Found, time: float) -> None:
        def distance(track: Track) -> float:
            last = track.sighting
            growth = abs(math.log2(found.sighting.size / last.size))
            return math.dist(last.centre, found.sighting.centre) / last.size + 2 * growth

        nearest = min((track for track in self._tracks if not track.visible), key=distance, default=None)
        if nearest and distance(nearest) < _COMES_BACK_WITHIN:
            nearest.restart(found, time)
        else:
            self._tracks.append(Track(self._people.new(), found, time))


def _is_at(sighting: Sighting, x: float, y: float, size: float) -> bool:
    """Whether it is the face of this place and size."""
    return math.dist(sighting.centre, (x, y)) < _SAME_FACE * max(sighting.size, size)


def _among(sightings: Iterable[Sighting], other: Sighting) -> bool:
    return any(_is_at(sighting, *other.centre, other.size) for sighting in sightings)


def _is_whole_face(track: Track, tight_crop: Square) -> bool:
    """A tiny face is no part of one that fills the picture, and nor is a smallish one that looks right."""
    share = track.sighting.size / tight_crop.side
    return share < 0.2 or (share < 0.4 and track.visibility.clear > SURELY_RIGHT)
