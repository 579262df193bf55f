"""Teaches the facial actions and intensity to a small head on `net` and `hog`.

MediaPipe labels frontal pictures, and OpenFace gives one mean for each RAVDESS clip. Every other view of a
face is taught what its frontal view shows.
"""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from faces.teacher import BLENDSHAPES, MEDIAPIPE, OPENFACE
from sklearn.linear_model import Ridge
from torch import Tensor, nn

from edge.messages import Array
from edge.model.actions import ActionHead
from edge.settings import ACTIONS, EXPRESSIONS
from edge.study.training import linear
from edge.study.training.linear import Block
from expression.heads import HOG
from expression.network import EMBEDDING
from expression.pictures import Pictures

_LIPS_CLOSED, _LIPS_APART = 1.5, 22.0  # millimetres
TAUGHT = (*dict.fromkeys([*MEDIAPIPE, *OPENFACE]), "lips_part")
_BROW_RAISES = [TAUGHT.index(name) for name in ("brow_inner_raise", "brow_outer_raise")]
_ONLY_OPENFACE = [TAUGHT.index(name) for name in OPENFACE if name not in MEDIAPIPE]
_BLOCKS = (Block(EMBEDDING, 130, 0.3, 1.0), Block(HOG, 300, 0.3, 1.2))
_SHARES = {
    "ferplus": 0.3,
    "genki": 0.1,
    "ravdess": 0.38,
    "ravdess turned": 0.08,
    "london": 0.05,
    "london turned": 0.02,
    "pointing": 0.03,
}
_SHARES |= {"ferplus turned": 0.02, "genki turned": 0.02, "wink": 0.25}
_STRENGTHS = {"normal": 0.5, "strong": 0.85}
_WILD_STRENGTH = 0.6
# Each output's weight in intensity, where it is not 1, and the weighted length of a full expression.
_EMPHASIS = {"lips_part": 2, "jaw_drop": 2, "eye_closure_left": 0, "eye_closure_right": 0}
_FULL_EXPRESSION = 1.6
_FULL_STRENGTH = 99.8  # the percentile of real pictures that an action is scaled to 1 at


@dataclass(frozen=True)
class Plan:
    """How much each aim counts beside copying MediaPipe."""

    openface: float = 3.0
    steady: float = 4.0
    at_rest: float = 0.6
    penalty: float = 3e-4
    hidden: int = 64
    steps: int = 1500


def read_clips(path: Path) -> dict[str, dict[str, str]]:
    with path.open(newline="") as file:
        return {row["path"]: row for row in csv.DictReader(file)}


def _scaled(values: Array, rest: float, full: float) -> Array:
    return ((values - rest) / (full - rest)).clip(0)


def picture_targets(pictures: Pictures) -> Array:
    """For each picture, TAUGHT and then the strength of each expression. NaN where no teacher knows."""
    targets = np.full((len(pictures.kind), len(TAUGHT) + len(EXPRESSIONS) - 1), np.nan, np.float32)
    for name, (blendshape, *ends) in MEDIAPIPE.items():
        targets[:, TAUGHT.index(name)] = _scaled(
            pictures.blendshapes[:, BLENDSHAPES.index(blendshape)], *ends
        )
    seen = ~np.isnan(pictures.blendshapes[:, 0])
    targets[seen, TAUGHT.index("lips_part")] = _scaled(pictures.lip_gap[seen], _LIPS_CLOSED, _LIPS_APART)
    # MediaPipe takes high brows for raised ones. Where a person's resting face is known, that is taken out.
    for person in np.unique(pictures.subject[pictures.posed_neutral]):
        own = pictures.posed & (pictures.subject == person)
        usual = np.nan_to_num(targets[np.ix_(own & pictures.posed_neutral, _BROW_RAISES)]).mean(0)
        targets[np.ix_(own, _BROW_RAISES)] = (targets[np.ix_(own, _BROW_RAISES)] - usual).clip(0)
    still = ~pictures.of("ravdess", "wink")
    targets[still, len(TAUGHT) :] = _WILD_STRENGTH * pictures.votes[still, 1:]
    return targets


def clip_targets(
    names: Array, openface: dict[str, dict[str, str]], labels: dict[str, dict[str, str]]
) -> Array:
    """The same for the means over RAVDESS clips."""
    targets = np.full((len(names), len(TAUGHT) + len(EXPRESSIONS) - 1), np.nan, np.float32)
    for name, (unit, *ends) in OPENFACE.items():
        values = np.array([float(openface[clip][unit]) if clip in openface else np.nan for clip in names])
        targets[:, TAUGHT.index(name)] = _scaled(values, *ends)
    for row, clip in zip(targets, names, strict=True):
        shown = np.array(EXPRESSIONS[1:]) == labels[clip]["expression"]
        row[len(TAUGHT) :] = shown * _STRENGTHS[labels[clip]["intensity"]]
    return targets


def _guess_openface(pictures: Pictures, clip_of: Array, by_clip: Array) -> Array:
    """What OpenFace would say of each picture, going by its blendshapes. NaN where it has none.

    OpenFace saw twelve actors in one studio. Taught by that alone, its actions stay at 0 on other faces.
    """
    seen = ~np.isnan(pictures.blendshapes).any(1)
    terms = np.hstack([pictures.blendshapes, np.sqrt(pictures.blendshapes)])
    acted = seen & pictures.real & (pictures.kind == "ravdess") & ~np.isnan(by_clip[clip_of]).any(1)
    clips, inverse = np.unique(clip_of[acted], return_inverse=True)
    means = np.column_stack([np.bincount(inverse, term) / np.bincount(inverse) for term in terms[acted].T])
    guesses = np.full((len(seen), by_clip.shape[1]), np.nan, np.float32)
    guesses[seen] = Ridge(1.0).fit(means, by_clip[clips]).predict(terms[seen])
    # At rest they are 0, whatever the guess.
    return (guesses * np.where(pictures.votes[:, :1] > 0.7, 0.3, 1)).clip(0)


def _groups(keys: Array, rows: Array, size: int, count: int, random: np.random.Generator) -> Tensor:
    """`count` draws of `size` of `rows` that share a key."""
    rows = rows[np.argsort(keys[rows], kind="stable")]
    _, starts, lengths = np.unique(keys[rows], return_index=True, return_counts=True)
    chosen = random.integers(len(starts), size=count)
    spread = (np.arange(size) + random.random((count, size))) / size
    return torch.from_numpy(rows[starts[chosen, None] + (spread * lengths[chosen, None]).astype(int)])


def _error(read: Tensor, target: Tensor) -> Tensor:
    """The squared error where there is a target. Reading less than 0 is right for a target of 0."""
    error = torch.where(target > 0, read - target.nan_to_num(), read.relu())
    return (error.square() * ~target.isnan()).mean(0).sum()


def fit(
    pictures: Pictures, openface: dict[str, dict[str, str]], labels: dict[str, dict[str, str]], plan: Plan
) -> dict[str, Array]:
    """The arrays of an ActionHead whose outputs are TAUGHT and the expressions' strengths."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    pictures = pictures[np.abs(pictures.turn).max(1) <= 60]
    project = linear.projection(pictures.features[random.integers(len(pictures.kind), size=11000)], _BLOCKS)
    centre = pictures.features.mean(0)
    vectors, targets = (
        torch.from_numpy((pictures.features - centre) @ project),
        torch.from_numpy(picture_targets(pictures)),
    )
    clips, clip_of = np.unique(pictures.clip, return_inverse=True)
    acted = np.isin(clips, list(labels))
    by_clip = torch.full((len(clips), targets.shape[1]), torch.nan)
    by_clip[acted] = torch.from_numpy(clip_targets(clips[acted], openface, labels))
    elsewhere = torch.from_numpy(~pictures.of("ravdess"))
    guesses = torch.from_numpy(_guess_openface(pictures, clip_of, by_clip[:, _ONLY_OPENFACE].numpy()))
    targets[:, _ONLY_OPENFACE] = torch.where(elsewhere[:, None], guesses.float(), torch.nan)
    chance = sum(
        share * (pictures.kind == kind) / max((pictures.kind == kind).sum(), 1)
        for kind, share in _SHARES.items()
    )
    singles = torch.from_numpy(random.choice(len(chance), (plan.steps, 384), p=chance / chance.sum()))

    def draws(keys: Array, rows: Array, size: int, count: int) -> Tensor:
        return _groups(keys, np.flatnonzero(rows), size, count * plan.steps, random).reshape(
            plan.steps, count, size
        )

    version = np.unique(pictures.version, return_inverse=True)[1]
    bags = draws(3 * clip_of + version, pictures.kind == "ravdess", 8, 32)
    turned = np.isin(pictures.twin, pictures.twin[np.strings.endswith(pictures.kind, "turned")])
    twins = draws(pictures.twin, turned & (pictures.version != "transferred"), 2, 64)
    sitting = np.strings.add(pictures.subject, pictures.labels.astype(str))
    views = draws(
        sitting,
        (pictures.in_rest_range | (pictures.kind == "london")) & (pictures.version != "transferred"),
        2,
        24,
    )
    turning = draws(pictures.clip, pictures.in_rest_range, 4, 10)
    resting = draws(
        np.arange(len(chance)), (pictures.votes[:, 0] > 0.85) & ~pictures.of("ravdess", "wink"), 1, 64
    )

    direct, hidden, out = (
        nn.Linear(len(project.T), targets.shape[1]),
        nn.Linear(len(project.T), plan.hidden),
        nn.Linear(plan.hidden, targets.shape[1], bias=False),
    )
    layers = nn.ModuleList([direct, hidden, out])
    nn.init.constant_(direct.bias, 0.1)

    def read(rows: Tensor) -> Tensor:
        return direct(given := vectors[rows]) + out(hidden(given).relu())

    def unsteadiness(rows: Tensor) -> Tensor:
        return read(rows).relu().var(1).mean(0).sum()

    optimiser = torch.optim.Adam(layers.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, plan.steps)
    for step in range(plan.steps):
        loss = _error(read(singles[step]), targets[singles[step]])
        means = nn.functional.leaky_relu(read(bags[step]), 0.05).mean(1)
        loss += plan.openface * _error(means, by_clip[clip_of[bags[step, :, 0]]])
        loss += (
            plan.steady
            * (unsteadiness(twins[step]) + unsteadiness(views[step]) + unsteadiness(turning[step]))
            / 3
        )
        loss += (
            plan.at_rest
            * read(resting[step, :, 0])[:, _BROW_RAISES + _ONLY_OPENFACE].relu().square().mean(0).sum()
        )
        loss += plan.penalty * sum(layer.weight.square().sum() for layer in layers)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        first = torch.cat([direct.weight, hidden.weight]).numpy() @ project.T
        return {
            "first": first,
            "bias": torch.cat([direct.bias, hidden.bias]).numpy() - first @ centre,
            "second": out.weight.numpy(),
        }


def train(
    pictures: Pictures, openface: dict[str, dict[str, str]], labels: dict[str, dict[str, str]], plan: Plan
) -> ActionHead:
    """The head that ships. The brow raises are too weak to be columns, but count toward intensity."""
    arrays, strengths = fit(pictures, openface, labels, plan), len(EXPRESSIONS) - 1
    outputs = [*map(TAUGHT.index, ACTIONS), *_BROW_RAISES, *range(len(TAUGHT), len(TAUGHT) + strengths)]
    rows = [*outputs, *range(len(TAUGHT) + strengths, len(arrays["bias"]))]
    emphasis = (
        np.array([*(_EMPHASIS.get(name, 1) for name in ACTIONS), *[1] * (len(outputs) - len(ACTIONS))])
        / _FULL_EXPRESSION**2
    )
    head = ActionHead(arrays["first"][rows], arrays["bias"][rows], arrays["second"][outputs], emphasis)
    # Regression shrinks its answers toward the middle, so stretch them out again.
    full = np.percentile(head.read(pictures.features[pictures.real]), _FULL_STRENGTH, axis=0).clip(0.3, 1)
    full[len(ACTIONS) :] = 1
    by_row = np.append(full, np.ones(plan.hidden))
    stretched = (
        head.first / by_row[:, None],
        head.bias / by_row,
        head.second / full[:, None],
        emphasis * full**2,
    )
    return ActionHead(*(each.astype(np.float32) for each in stretched))
