"""Who is who in one camera's rows: faces with the same name are one person."""

from collections import Counter, defaultdict

import numpy as np

from edge.messages import Array

NO_FACE = -1
_STRANGER = "unknown"


class PersonIndex:
    """A person is known by the lowest id among their faces.

    `main` is the one with the most `ok` rows, and `company` are those who share a frame with them.
    """

    def __init__(self) -> None:
        self.main = NO_FACE
        self.company: set[int] = set()
        self.identities: dict[int, str | None] = {}
        self._ok_rows: Counter[int] = Counter()
        self._votes: dict[int, Counter[str]] = defaultdict(Counter)
        self._person = {NO_FACE: NO_FACE}

    def count(self, faces: Array, is_ok: Array, identities: Array | None) -> None:
        for face in np.unique(faces[faces != NO_FACE]).tolist():
            self._ok_rows[face] += int(is_ok[faces == face].sum())
            if identities is not None:
                self._votes[face].update(filter(None, identities[faces == face]))

    def settle(self, one_person: bool) -> None:
        """Each face takes the name that it had most often."""
        first_face: dict[object, int] = {}
        ok_rows: Counter[int] = Counter()
        for face, count in sorted(self._ok_rows.items()):
            name = _commonest(self._votes[face])
            person = first_face.setdefault(one_person or (face if name in (None, _STRANGER) else name,), face)
            self._person[face] = person
            ok_rows[person] += count
            if person != face:
                self._votes[person] += self._votes[face]
        self.identities = {person: _commonest(self._votes[person]) for person in ok_rows}
        self.main = max(ok_rows, key=ok_rows.__getitem__, default=NO_FACE)

    def name(self, person: int) -> str | None:
        return None if (identity := self.identities.get(person)) == _STRANGER else identity

    @property
    def unnamed(self) -> int:
        """How many people without a name were ever `ok`."""
        return len({self._person[face] for face in +self._ok_rows if not self.name(self._person[face])})

    def person_of(self, faces: Array) -> Array:
        ids, places = np.unique(faces, return_inverse=True)
        people: Array = np.array([self._person[face] for face in ids.tolist()])[places]
        return people

    def note_company(self, ticks: Array, faces: Array) -> None:
        if len(self.identities) > 1:
            people = self.person_of(faces)
            beside = people[np.isin(ticks, ticks[people == self.main])]
            self.company |= set(beside.tolist()) - {self.main, NO_FACE}


def _commonest(votes: Counter[str]) -> str | None:
    return max(votes, key=votes.__getitem__, default=None)
