"""Which resting face belongs to which face of one camera."""

from collections.abc import Sequence

from edge.face.likeness import SOMEONE_ELSE
from edge.messages import Face, Rest, Scene


class RestingFaces:
    """A resting face applies to one face at a time: the most alike, unless that is a stranger."""

    def __init__(self, given: Sequence[Rest] = ()) -> None:
        self._rests = list(given)
        self._taken_from: dict[int, Rest] = {}

    def add(self, rest: Rest, face: int | None = None) -> None:
        """A new resting face replaces any of the same person. `face` is the id that it was taken from."""
        if face is not None:
            self._taken_from[face] = rest
        self._rests = [rest, *(old for old in self._rests if _likeness(old, rest) < SOMEONE_ELSE)]

    def match(self, scene: Scene) -> dict[int, Rest]:
        """The resting face of each id in view that has one."""
        matched = {face.id: self._taken_from[face.id] for face in scene.faces if face.id in self._taken_from}
        pairs = [(_likeness(face, rest), face, rest) for face in scene.faces for rest in self._rests]
        for likeness, face, rest in sorted(pairs, key=lambda pair: -pair[0]):
            if likeness >= SOMEONE_ELSE and not any(rest is used for used in matched.values()):
                matched.setdefault(face.id, rest)
        return matched


def _likeness(face: Face | Rest, rest: Rest) -> float:
    return 0.0 if face.signature is None or rest.signature is None else float(face.signature @ rest.signature)
