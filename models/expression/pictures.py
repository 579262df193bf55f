"""The described pictures that the heads learn from, and the others that are made from them."""

from dataclasses import dataclass, fields, replace

import cv2
import numpy as np
import torch
from faces.augment import degrade
from faces.examples import Example
from faces.morph import ExpressionTransfer

from edge.face.pose import fit_rigid
from edge.face.shape import load_shape
from edge.features.hog import Hog
from edge.messages import Array, View
from edge.settings import EXPRESSIONS
from edge.study.training.linear import RESTING_WEIGHT
from expression.batches import frontal_blendshapes
from expression.network import Network

_MILD_FACES, _MILD_STRENGTH, _MILD_ON_WILD = 6000, (0.15, 0.55), 0.8


@dataclass
class Pictures:
    """A row for each picture. `votes` are shares of the seven classes, and `turn` is the pose asked for.

    Each posed picture has three `version`s: "real", "degraded", and "transferred" to another face. `twin`
    is the same for all versions and simulated turns of one picture. `lip_gap` is in millimetres.
    """

    features: Array
    votes: Array
    kind: Array
    subject: Array
    clip: Array
    validation: Array
    version: Array
    turn: Array
    frontal: Array
    twin: Array
    blendshapes: Array
    lip_gap: Array

    def __getitem__(self, rows: Array) -> Pictures:
        return Pictures(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, more: Pictures) -> Pictures:
        return Pictures(*(np.concatenate([own, vars(more)[name]]) for name, own in vars(self).items()))

    def of(self, *sources: str) -> Array:
        return np.any([np.strings.startswith(self.kind, source) for source in sources], axis=0)

    @property
    def labels(self) -> Array:
        return self.votes.argmax(1)

    @property
    def real(self) -> Array:
        return self.version == "real"

    @property
    def posed(self) -> Array:
        return self.of("ravdess", "london", "pointing")

    @property
    def posed_neutral(self) -> Array:
        return (self.labels == 0) & self.posed & self.frontal

    @property
    def turned_neutral(self) -> Array:
        return self.turn.any(1) & ~self.frontal & self.real & (self.labels == 0) & self.posed

    @property
    def in_rest_range(self) -> Array:
        """The pictures that the Rest measure would count."""
        return (self.kind == "pointing") & self.real & (np.abs(self.turn) <= (45, 30)).all(1)

    @property
    def wild(self) -> Array:
        """The pictures that the Wild measure would count."""
        return (self.kind == "ferplus") & (self.votes.max(1) > 0.55)


def _lip_gap(example: Example) -> float:
    shape, points = load_shape(), example.crop.points
    frontal = shape.frontal(points, fit_rigid(points, shape.mean))
    return float(frontal[14, 1] - frontal[13, 1])


def describe(
    network: Network, examples: list[Example], views: list[View], transfer: ExpressionTransfer
) -> Pictures:
    """Every picture's features, and those of two other versions of each posed one."""
    random = np.random.default_rng(0)

    def degraded(view: View) -> View:
        return replace(view, image=cv2.convertScaleAbs(degrade(view.image, random, covered=0.05)))

    versions = [(at, view, "real") for at, view in enumerate(views)]
    for at, view, _ in [each for each in versions if examples[each[0]].is_posed]:
        moved = transfer.on_another_face(examples[at], view, random)
        moved = degraded(moved) if random.random() < 0.4 else moved
        versions += [(at, degraded(view), "degraded"), (at, moved, "transferred")]
    embeddings = network.embed(np.array([view.image for _, view, _ in versions]))
    edges = np.array([Hog().describe(view, examples[at].crop, 0) for at, view, _ in versions])
    numbers = {example.name: at for at, example in enumerate(examples)}
    twins = np.array([numbers[each.original] if each.original else at for at, each in enumerate(examples)])
    votes = np.array([example.target for example in examples])
    # Of GENKI's other faces it is only known that they do not smile, so the network names their expression.
    with torch.no_grad():
        logits = network.tasks(torch.from_numpy(embeddings[twins]))[:, : len(EXPRESSIONS)]
        logits[:, EXPRESSIONS.index("happiness")] = -torch.inf
    pictures = Pictures(
        features=np.empty(len(examples)),
        votes=np.where(votes.any(1, keepdims=True), votes, logits.softmax(1).numpy().round(1)),
        kind=np.array([example.kind for example in examples]),
        subject=np.array([example.subject for example in examples]),
        clip=np.array([example.clip for example in examples]),
        validation=np.array([example.split == "validation" for example in examples]),
        version=np.empty(len(examples)),
        turn=np.array([example.turn for example in examples]),
        frontal=np.array([example.view == "front" for example in examples]),
        twin=twins,
        blendshapes=frontal_blendshapes(examples),
        lip_gap=np.array([_lip_gap(example) for example in examples])[twins],
    )[np.array([at for at, _, _ in versions])]
    version = np.array([version for _, _, version in versions])
    return replace(pictures, features=np.hstack([embeddings, edges], dtype=np.float32), version=version)


def less_rest(pictures: Pictures) -> Pictures:
    """Each picture less its person's first neutral clip, or any of them where it is altered anyway.

    The web sets name no people, so their pictures lose the average neutral face.
    """
    random, features = np.random.default_rng(0), pictures.features.copy()
    wild, resting = ~pictures.posed, pictures.posed_neutral & pictures.real
    features[wild] -= RESTING_WEIGHT * features[wild & (pictures.labels == 0)].mean(0)
    for subject in np.unique(pictures.subject[~wild]):
        own = (pictures.subject == subject) & ~wild
        clips = np.unique(pictures.clip[own & resting])
        rests = np.array([pictures.features[resting & (pictures.clip == clip)].mean(0) for clip in clips])
        features[own] -= (
            RESTING_WEIGHT * rests[random.integers(len(rests), size=own.sum()) * ~pictures.real[own]]
        )
    return replace(pictures, features=features)


def mild(pictures: Pictures) -> Pictures:
    """FER+'s expressions, weakened and put on other resting faces. Its voters call mild ones neutral."""
    random, labels = np.random.default_rng(0), pictures.labels
    wild = np.flatnonzero((pictures.kind == "ferplus") & (pictures.votes.max(1) > 0.45))
    chance = 1 / np.bincount(labels[wild])[labels[wild]]
    shown = random.choice(wild, _MILD_FACES, p=chance / chance.sum())
    wild_rests = wild[labels[wild] == 0]
    posed_rests = np.flatnonzero(pictures.posed_neutral & (pictures.version != "transferred"))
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
