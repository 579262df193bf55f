"""Checks that each track still shows the person whose id it has."""

from collections.abc import Callable, Collection
from dataclasses import replace

from edge.face.likeness import SAME_PERSON, SOMEONE_ELSE, mean_signature, share_kept
from edge.messages import Array, Crop, Face
from edge.tracking.people import People, Person
from edge.tracking.track import Track

type Encoder = Callable[[Crop], Array]

_LOOK_EVERY, _FIRST_LOOKS_EVERY, _FIRST_LOOKS = 0.6, 0.15, 4  # seconds, seconds and looks
_NEW_FOR = 12  # looks; until then a newcomer may still turn out to be someone who was here before
_STRANGER_AFTER_BREAK, _SAME_AFTER_BREAK = 0.2, 0.31  # likenesses, between which there is doubt
_DOUBTFUL_LOOKS = 3  # in a row end an id, since one may be only a grimace


def recognised(
    track: Track, face: Face, time: float, encode: Encoder, people: People, in_view: Collection[Person]
) -> Face:
    """`face` with its person's id and signature. Only a clear face is looked at, and only now and then."""
    interval = _FIRST_LOOKS_EVERY if track.person.times_seen < _FIRST_LOOKS else _LOOK_EVERY
    if face.status == "ok" and (track.before_break or abs(time - track.looked) >= interval):
        look = encode(track.sighting.crop)
        same = _is_same(track, face, look, encode)
        track.doubts = track.doubts + 1 if same is None else 0
        if same is not None or track.doubts >= _DOUBTFUL_LOOKS:
            track.person = _person_shown(track.person if same else None, look, people, in_view)
            track.person.learn(look)
            track.looked, track.before_break, track.doubts = time, None, 0
    return replace(face, id=track.person.id, signature=track.person.signature)


def _is_same(track: Track, face: Face, look: Array, encode: Encoder) -> bool | None:
    """None for doubt. While the picture changes smoothly, only a clear stranger is someone else."""
    if not track.person.looks:
        return True
    likeness = track.person.likeness(look) / share_kept(face.pose)
    if not track.before_break:
        return likeness >= SOMEONE_ELSE
    if likeness >= _SAME_AFTER_BREAK or encode(track.before_break.crop) @ look >= SAME_PERSON:
        return True
    return False if likeness < _STRANGER_AFTER_BREAK else None


def _person_shown(so_far: Person | None, look: Array, people: People, in_view: Collection[Person]) -> Person:
    if so_far is None:
        return people.recognise(look, in_view) or people.new()
    if so_far.times_seen < _NEW_FOR:
        usual = mean_signature([*so_far.looks, look])
        if known := people.recognise(look, in_view) or people.recognise(usual, in_view):
            people.forget(so_far)
            return known
    return so_far
