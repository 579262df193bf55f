"""Gives each person one id, by the signatures of their faces. They are kept in memory only."""

from collections import deque
from collections.abc import Collection

import numpy as np

from edge.face.likeness import SAME_PERSON, mean_signature
from edge.messages import Array

_LOOKS_KEPT = 12
_PEOPLE_KEPT = 256
_CLEAR_LEAD = 0.05  # over the next most alike person


class Person:
    """`looks` are the signatures of this person's most different views, and `signature` is their mean."""

    def __init__(self, id_: int) -> None:
        self.id, self.times_seen = id_, 0
        self.signature: Array | None = None
        self.looks: list[Array] = []

    def learn(self, look: Array) -> None:
        if len(self.looks) == _LOOKS_KEPT:
            del self.looks[np.argmax(np.array(self.looks) @ look)]
        self.looks.append(look)
        self.signature = mean_signature(self.looks)
        self.times_seen += 1

    def likeness(self, look: Array) -> float:
        return float((np.array([self.signature, *self.looks]) @ look).max())


class People:
    """Everyone whom one camera has seen, up to the latest few hundred."""

    def __init__(self, first_id: int) -> None:
        self._next_id = first_id
        self._seen: deque[Person] = deque(maxlen=_PEOPLE_KEPT)

    def new(self) -> Person:
        self._seen.append(Person(self._next_id))
        self._next_id += 1
        return self._seen[-1]

    def forget(self, person: Person) -> None:
        if person in self._seen:
            self._seen.remove(person)

    def recognise(self, look: Array, in_view: Collection[Person]) -> Person | None:
        """Who is back, if there is no doubt."""
        away = [person for person in self._seen if person.looks and person not in in_view]
        away.sort(key=lambda person: -person.likeness(look))
        bar = max([SAME_PERSON, *(rival.likeness(look) + _CLEAR_LEAD for rival in away[1:2])])
        if not away or away[0].likeness(look) < bar:
            return None
        self._seen.remove(away[0])
        self._seen.append(away[0])
        return away[0]
