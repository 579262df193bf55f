"""Decides who each track is, and keeps checking: a cut in a video can hand a track to someone else."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from edge.face.flow_model import Sketch, load_flow_model
from edge.face.frontalizer import Frontalizer
from edge.identity.gallery import UNKNOWN, EnrolledPerson, Gallery
from edge.identity.hsieh import RANKED, Subject, procedure_2
from edge.identity.matching import FaceEncoder, Rows
from edge.messages import Array, Crop, Identified, Rest, Scene
from edge.settings import Settings
from edge.support.per_face import PerFace

_LOOK_EVERY = 0.095  # seconds: every third frame at 30 a second
_LOOKS = 20  # a decision rests on the mean of this many
_SETTLED = 5  # looks; until then a name must pass the whole test each time
_KEEP_ABOVE = 0.5  # of the threshold: a settled name stays through a turn or a grimace
_SAME_FACE = 0.3  # two looks in a row that are less alike than this are of two people
_REMEMBERED = 256


@dataclass
class _Track:
    looks: deque[Array] = field(default_factory=lambda: deque(maxlen=_LOOKS))
    looked: float = -math.inf
    name: str | None = None


class IdentityStage:
    def __init__(
        self,
        settings: Settings,
        mesh: Callable[[], Frontalizer],
        describe_rest: Callable[[Sequence[Crop]], Rest | None],
    ) -> None:
        assert settings.gallery, "identity is off without a gallery"
        self._gallery, self._method = Gallery(settings.gallery), settings.identity_method
        self._encoder, self._describe_rest = FaceEncoder(mesh), describe_rest
        self.reload()

    def reset(self) -> None:
        self._tracks = PerFace(_Track)

    def reload(self) -> None:
        """Read the gallery as it is now. Every track is decided afresh. If this fails, nobody is known."""
        self._people: list[EnrolledPerson] = []
        self.reset()
        self._people = self._gallery.people(self._encoder.row)
        self._rows = Rows([person.rows for person in self._people])
        self._neutral = lru_cache(_REMEMBERED)(lambda person: self._describe_rest(self._crops(person)))
        self._subject = lru_cache(_REMEMBERED)(self._as_subject)

    def step(self, scene: Scene) -> list[Identified]:
        """The decisions that are new. A face that is not `ok` is not looked at."""
        tracks, decisions = self._tracks.of(scene), []
        for face in scene.faces:
            track = tracks[face.id]
            if face.status != "ok" or not face.crop or abs(scene.stamp.time - track.looked) < _LOOK_EVERY:
                continue
            track.looked = scene.stamp.time
            try:
                person = self._decide(track, face.crop)
                neutral = None if person is None else self._neutral(person)
            except FileNotFoundError:  # removed from the gallery since it was read
                person = neutral = None
            name = UNKNOWN if person is None else self._people[person].name
            if name != track.name:
                track.name = name
                decisions.append(Identified(scene.stamp.camera, face.id, name, neutral))
        return decisions

    def _decide(self, track: _Track, crop: Crop) -> int | None:
        if not self._people:
            return None
        query, metric = self._encoder.query(crop), self._encoder.metric
        if track.looks and _cosine(query, track.looks[-1]) < _SAME_FACE:
            track.looks.clear()
        track.looks.append(query)
        likeness = self._rows.likeness(np.mean(track.looks, axis=0))
        best = int(likeness.argmax())
        if len(track.looks) > _SETTLED and self._people[best].name == track.name:
            return best if likeness[best] >= _KEEP_ABOVE * metric.threshold else None
        if not metric.accepts(likeness):
            return None
        return best if self._method == "default" or self._choice_of_paper(crop, likeness) == best else None

    def _choice_of_paper(self, crop: Crop, likeness: Array) -> int:
        """The paper's methods know no strangers, so their choice counts only where the descriptor agrees."""
        shortlist = np.argsort(-likeness)[:RANKED].tolist()
        candidates = [self._subject(person) for person in shortlist]
        evidence = procedure_2(Sketch.of(self._encoder.view(crop)), candidates, load_flow_model())
        return int(shortlist[evidence.by(self._method).argmax()])

    def _as_subject(self, person: int) -> Subject:
        return Subject.of(Sketch.of(self._encoder.view(self._crops(person)[0])), load_flow_model())

    def _crops(self, person: int) -> tuple[Crop, ...]:
        return self._gallery.entry(self._people[person].file).crops


def _cosine(first: Array, second: Array) -> float:
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
