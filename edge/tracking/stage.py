"""Starts, keeps and ends the tracks of one camera."""

import math

from edge.errors import EdgeError
from edge.messages import Face, Frame, Scene, Stamp
from edge.settings import Settings
from edge.tracking.networks import INPUT_SIZE, Detector, Landmarker
from edge.tracking.people import People
from edge.tracking.picture import Picture, Square, frame_size
from edge.tracking.recognition import Encoder, recognised
from edge.tracking.search import Search
from edge.tracking.track import Sighting, Track, sight

KEEP_LOST = 1.0  # seconds
_SAME_FACE = 0.4  # centres closer than this, in face sizes
_COMES_BACK_WITHIN = 2.0  # face sizes from where it was lost
_TAKES_OVER = 1.2  # how much larger a new face must be to push out a tracked one
_ENOUGH_PIXELS = 110  # a face of this size holds all the detail that the stages use
_AROUND_LOST = 4.0
_SURE_PRESENCE = 4.0


class TrackingStage:
    """`encode` gives a face's signature. Without it, an id follows a place and not a person."""

    def __init__(self, settings: Settings, first_id: int = 0, encode: Encoder | None = None) -> None:
        self._settings, self._first_id, self._encode = settings, first_id, encode
        self._detector, self._landmarker = Detector(settings.models), Landmarker(settings.models)
        self.reset()

    def reset(self) -> None:
        self._tracks: list[Track] = []
        self._people = People(self._first_id)
        self._size = (0, 0)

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
        scene = Scene(stamp, self._size, faces, self._alive())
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
        wanted = [track.reach() for track in self._tracks]
        wanted += [square.bottom for looks in rounds for square in looks]
        colour = bool(rounds) or not all(track.should_slide(time) for track in self._tracks)
        picture = Picture(frame, min(spare), max(wanted), colour)
        for track in followed:
            track.advance(self._landmarker, picture, time)
        kept: list[Track] = []
        for track in self._visible():
            centre = track.sighting.centre
            track.visible = self._search.holds(*centre) and not _covering(kept, *centre, track.sighting.size)
            kept += [track] if track.visible else []
        for track in self._tracks:
            if not track.visible and len(self._visible()) < self._settings.faces:
                around = Square(*track.sighting.centre, _AROUND_LOST * track.sighting.size)
                self._take_up(self._detector.find(picture, around), picture, time)
        if self._search.thumbnail and not self._visible():
            self._try_tight_crop(picture, time)
            if self._visible():
                return
        for looks in rounds:
            for square in looks:
                self._take_up(self._search.find(self._detector, picture, square), picture, time)
            if self._visible():
                break
        if not followed and not self._search.thumbnail:
            self._try_tight_crop(picture, time)

    def _try_tight_crop(self, picture: Picture, time: float) -> None:
        """The detector misses a face that fills the picture, or takes a part of it for the whole."""
        square, found = self._search.tight_crop, self._visible()
        if not square or len(found) > 1 or (found and found[0].sighting.size < square.side / 5):
            return
        sighting = sight(self._landmarker, picture, square)
        to_beat = max([_SURE_PRESENCE, *(track.sighting.presence for track in found)])
        if not sighting or sighting.size < square.side / 2 or sighting.presence <= to_beat:
            return
        if found:
            found[0].found(sighting, time)
        else:
            self._adopt(sighting, time)

    def _take_up(self, detected: list[Square], picture: Picture, time: float) -> None:
        for found in sorted(detected, key=lambda face: -face.side):
            visible = self._visible()
            if not self._search.holds(found.x, found.y):
                continue
            if known := _covering(visible, found.x, found.y, found.side / 2):
                known.check(self._landmarker, picture, found, time)
                continue
            full = len(visible) >= self._settings.faces
            smallest = min(visible, key=lambda track: track.sighting.size) if full else None
            if smallest and found.side < smallest.sighting.size:
                continue
            sighting = sight(self._landmarker, picture, found)
            if sighting is None or _covering(visible, *sighting.centre, sighting.size):
                continue
            if smallest:
                margin = 1 if smallest.started == time else _TAKES_OVER
                if sighting.size <= margin * smallest.sighting.size:
                    continue
                self._tracks.remove(smallest)
            self._adopt(sighting, time)

    def _adopt(self, sighting: Sighting, time: float) -> None:
        def distance(track: Track) -> float:
            last = track.sighting
            growth = abs(math.log2(sighting.size / last.size))
            return math.dist(last.centre, sighting.centre) / last.size + 2 * growth

        nearest = min((track for track in self._tracks if not track.visible), key=distance, default=None)
        if nearest and distance(nearest) < _COMES_BACK_WITHIN:
            nearest.found(sighting, time)
        else:
            self._tracks.append(Track(self._people.new(), sighting, time))


def _covering(tracks: list[Track], x: float, y: float, size: float) -> Track | None:
    """The one of `tracks` that is the face of this place and size."""
    for track in tracks:
        if math.dist(track.sighting.centre, (x, y)) < _SAME_FACE * max(track.sighting.size, size):
            return track
    return None
