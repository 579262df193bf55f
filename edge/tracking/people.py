"""Gives each person one id, by the signatures of their faces. They are kept in memory only."""

from collections import deque
from collections.abc import Collection

from edge.face.likeness import SAME_PERSON, mean_signature
from edge.messages import Array

_LOOKS_KEPT = 16
_PEOPLE_KEPT = 256
_CLEAR_LEAD = 0.05  # over the next most alike person


class Person:
    """`signature` is the mean of the latest looks, or None before the first."""

    def __init__(self, id_: int) -> None:
        self.id = id_
        self.signature: Array | None = None
        self.looks: deque[Array] = deque(maxlen=_LOOKS_KEPT)

    def learn(self, look: Array) -> None:
        self.looks.append(look)
        self.signature = mean_signature(self.looks)

    def likeness(self, look: Array) -> float:
        assert self.signature is not None
        return float(self.signature @ look)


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
