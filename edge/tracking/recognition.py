"""Checks that each track still shows the person whose id it has."""

from collections.abc import Callable, Collection
from dataclasses import replace

from edge.face.likeness import SOMEONE_ELSE
from edge.messages import Array, Crop, Face
from edge.tracking.people import People, Person
from edge.tracking.track import Track

type Encoder = Callable[[Crop], Array]

_LOOK_EVERY, _LOOK_AT_NEWCOMER_EVERY = 0.6, 0.15  # seconds
_NEW_FOR = 6  # looks; until then a newcomer may still turn out to be someone who was here before


def recognised(
    track: Track, face: Face, time: float, encode: Encoder, people: People, in_view: Collection[Person]
) -> Face:
    """`face` with its person's id and signature. Only a clear face is looked at, and only now and then."""
    is_new = len(track.person.looks) < _NEW_FOR
    due = abs(time - track.looked) >= (_LOOK_AT_NEWCOMER_EVERY if is_new else _LOOK_EVERY)
    if face.status == "ok" and (due or track.interrupted):
        look = encode(track.sighting.crop)
        if track.person.looks and track.person.likeness(look) < SOMEONE_ELSE:
            track.person = people.recognise(look, in_view) or people.new()
        elif is_new and (known := people.recognise(look, in_view)):
            people.forget(track.person)
            track.person = known
        track.person.learn(look)
        track.looked, track.interrupted = time, False
    return replace(face, id=track.person.id, signature=track.person.signature)
