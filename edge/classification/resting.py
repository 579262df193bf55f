"""Which resting face belongs to which face of one camera."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge.face.likeness import SAME_PERSON, SOMEONE_ELSE, share_kept
from edge.messages import Face, Rest, Scene

_UNMISTAKABLE = 0.5


@dataclass
class _Entry:
    """`owner` is the id that is known to be this person. Anyone else must then be more like them."""

    rest: Rest
    owner: int | None = None

    def likeness(self, other: Face | Rest) -> float:
        if other.signature is None or self.rest.signature is None:
            return 0.0
        return float(other.signature @ self.rest.signature)

    def fits(self, face: Face, likeness: float) -> bool:
        bar = SOMEONE_ELSE if self.owner is None else SAME_PERSON
        return face.id == self.owner or likeness >= bar * share_kept(face.pose)


class RestingFaces:
    """A resting face applies to one face at a time: the most alike, unless that is a stranger."""

    def __init__(self, given: Sequence[Rest] = ()) -> None:
        self._entries = [_Entry(rest) for rest in given]

    def add(self, rest: Rest, face: int | None = None) -> None:
        """A new resting face replaces any of the same person. `face` is the id that it was taken from."""
        others = [old for old in self._entries if face is None or old.owner != face]
        self._entries = [_Entry(rest, face), *(old for old in others if old.likeness(rest) < SAME_PERSON)]

    def match(self, scene: Scene) -> dict[int, Rest]:
        """The resting face of each id in view that has one."""
        pairs = [(entry.likeness(face), face, entry) for face in scene.faces for entry in self._entries]
        pairs.sort(key=lambda pair: (pair[1].id == pair[2].owner, pair[0]), reverse=True)
        matched: dict[int, Rest] = {}
        for likeness, face, entry in pairs:
            taken = face.id in matched or any(entry.rest is rest for rest in matched.values())
            if not taken and entry.fits(face, likeness):
                matched[face.id] = entry.rest
                if likeness >= _UNMISTAKABLE and not scene.stamp.still:
                    entry.owner = face.id
        return matched
