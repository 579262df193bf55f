"""The described pictures that the heads learn from, and the others that are made from them."""

from dataclasses import dataclass, fields, replace

import numpy as np

from edge.messages import Array

NEUTRAL_WEIGHT = 0.85
_MILD_FACES, _MILD_STRENGTH, _MILD_ON_WILD = 6000, (0.15, 0.55), 0.8


@dataclass
class Pictures:
    """A row for each picture. `votes` are shares of the seven classes, and `turn` is the simulator's.

    Each posed picture has three `version`s: "real", "degraded", and "understudy" on another face.
    """

    features: Array
    votes: Array
    kind: Array
    subject: Array
    clip: Array
    validation: Array
    version: Array
    turn: Array

    def __getitem__(self, rows: Array) -> Pictures:
        return Pictures(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, more: Pictures) -> Pictures:
        return Pictures(*(np.concatenate([own, vars(more)[name]]) for name, own in vars(self).items()))

    def of(self, source: str) -> Array:
        return np.char.startswith(self.kind, source)

    @property
    def labels(self) -> Array:
        return self.votes.argmax(1)

    @property
    def real(self) -> Array:
        return self.version == "real"

    @property
    def posed_neutral(self) -> Array:
        return (self.labels == 0) & np.isin(self.kind, ("ravdess", "london"))

    @property
    def turned_neutral(self) -> Array:
        return self.turn.any(1) & self.real & (self.labels == 0) & ~self.of("ferplus")

    @property
    def wild(self) -> Array:
        """The pictures that the Wild measure would count."""
        return (self.kind == "ferplus") & (self.votes.max(1) > 0.55)


def less_rest(pictures: Pictures) -> Pictures:
    """Each picture less its person's first neutral clip, or any of them where it is altered anyway.

    FER+ names no people, so its pictures lose the average neutral face.
    """
    random, features = np.random.default_rng(0), pictures.features.copy()
    wild, resting = pictures.of("ferplus"), pictures.posed_neutral & pictures.real
    features[wild] -= NEUTRAL_WEIGHT * features[wild & (pictures.labels == 0)].mean(0)
    for subject in np.unique(pictures.subject[~wild]):
        own = (pictures.subject == subject) & ~wild
        clips = np.unique(pictures.clip[own & resting])
        rests = np.array([pictures.features[resting & (pictures.clip == clip)].mean(0) for clip in clips])
        features[own] -= (
            NEUTRAL_WEIGHT * rests[random.integers(len(rests), size=own.sum()) * ~pictures.real[own]]
        )
    return replace(pictures, features=features)


def mild(pictures: Pictures) -> Pictures:
    """FER+'s expressions, weakened and put on other resting faces. Its voters call mild ones neutral."""
    random, labels = np.random.default_rng(0), pictures.labels
    wild = np.flatnonzero((pictures.kind == "ferplus") & (pictures.votes.max(1) > 0.45))
    chance = 1 / np.bincount(labels[wild])[labels[wild]]
    shown = random.choice(wild, _MILD_FACES, p=chance / chance.sum())
    wild_rests = wild[labels[wild] == 0]
    posed_rests = np.flatnonzero(pictures.posed_neutral & (pictures.version != "understudy"))
    choices = [random.choice(rests, _MILD_FACES) for rests in (wild_rests, posed_rests)]
    rests = pictures[np.where(random.random(_MILD_FACES) < _MILD_ON_WILD, *choices)]
    change = pictures.features[shown] - pictures.features[wild_rests].mean(0)
    strength = random.uniform(*_MILD_STRENGTH, (_MILD_FACES, 1)).astype(np.float32)
    return replace(
        rests,
        features=rests.features + strength * change,
        votes=np.eye(pictures.votes.shape[1])[labels[shown]],
        kind=np.full(_MILD_FACES, "mild"),
    )
