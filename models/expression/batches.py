"""What `net` is shown. No actor: it would learn so few by heart, and the heads would over-trust it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from faces.augment import degrade, mirror_half, reshape
from faces.examples import Example
from faces.morph import ExpressionTransfer, blend, with_eye
from faces.teacher import BLENDSHAPES

from edge.messages import Array, View

BATCH, PAIRS = 128, 20
_SHARES = {
    "ferplus": 0.85,
    "genki": 0.07,
    "ferplus turned": 0.02,
    "genki turned": 0.02,
    "london": 0.025,
    "pointing": 0.015,
}
_BLENDED, _WITH_SHARP_FACE, _TRANSFERRED = 0.25, 0.3, 0.85
_TURNED_LIKE, _OTHER_EYE, _HALF_MIRRORED = 0.15, 0.08, 0.12
# The teacher's left is the person's own, so it is on the picture's right.
BLINK = {1: BLENDSHAPES.index("eyeBlinkLeft"), -1: BLENDSHAPES.index("eyeBlinkRight")}
CLOSED, _STEEPEST = 0.55, 60


@dataclass(frozen=True)
class Sample:
    """`votes` are all zero for a face that does not smile, and `blendshapes` are NaN where unknown."""

    image: Array
    votes: Array
    blendshapes: Array


def frontal_blendshapes(examples: list[Example]) -> Array:
    """The teacher's values. A posed view takes those of its frontal twins: turning must change nothing."""
    seen: dict[tuple[str, ...], list[Array]] = {}
    for each in examples:
        if each.blendshapes is not None and each.view == "front":
            seen.setdefault(_sitting(each), []).append(each.blendshapes)
    usual = {sitting: np.median(values, axis=0) for sitting, values in seen.items()}
    unknown = np.full(len(BLENDSHAPES), np.nan, np.float32)
    return np.array(
        [
            usual.get(_sitting(each), unknown) if each.blendshapes is None else each.blendshapes
            for each in examples
        ]
    )


def _sitting(example: Example) -> tuple[str, ...]:
    clip = str(example.target.argmax()) if example.source == "london" else example.clip
    return example.source, example.subject, clip


class Batches:
    """The first PAIRS pictures of a batch are turned, and its last PAIRS are their frontal twins."""

    def __init__(self, examples: list[Example], views: list[View], transfer: ExpressionTransfer) -> None:
        kept = [
            at
            for at, each in enumerate(examples)
            if each.split == "train" and each.source != "ravdess" and max(map(abs, each.turn)) <= _STEEPEST
        ]
        self._examples, self._views = [examples[at] for at in kept], [views[at] for at in kept]
        self._transfer, self._random, examples = transfer, np.random.default_rng(0), self._examples
        self._votes = np.array([each.target / (each.target.sum() or 1) for each in examples])
        self.blendshapes = frontal_blendshapes(examples)
        kinds = np.array([each.kind for each in examples])
        rarity = self._votes @ (self._votes[kinds == "ferplus"].sum(0) + 1.0) ** -0.5
        weights = np.where(kinds == "ferplus", rarity, 1).astype(float)
        chance = sum(
            share * weights * (kinds == kind) / (weights[kinds == kind].sum() or 1)
            for kind, share in _SHARES.items()
        )
        self._cumulative = np.cumsum(chance / chance.sum())
        turned = np.array([each.view not in ("front", "simulated") for each in examples])
        self._real_turns = np.flatnonzero(turned & (self._votes[:, 0] == 1))
        by_name = {each.name: at for at, each in enumerate(examples)}
        fronts = {_sitting(each): at for at, each in enumerate(examples) if each.view == "front"}
        self._twins = [
            [(at, by_name[each.original]) for at, each in enumerate(examples) if each.original],
            [(at, fronts[_sitting(examples[at])]) for at in np.flatnonzero(turned)],
        ]
        blinks = self.blendshapes[:, list(BLINK.values())]
        self._eye_donors = [
            np.flatnonzero(rows & ~turned) for rows in (blinks.min(1) > CLOSED, blinks.max(1) < 0.2)
        ]

    def __call__(self) -> tuple[Array, Array, Array]:
        """Pictures, vote shares and blendshapes."""
        turned, frontal = zip(*(self._pair() for _ in range(PAIRS)), strict=True)
        samples = [*turned, *(self._single() for _ in range(BATCH - 2 * PAIRS)), *frontal]
        images = [degrade(reshape(each.image, self._random), self._random, covered=0.2) for each in samples]
        labels = [each.votes for each in samples], [each.blendshapes for each in samples]
        return np.array(images, np.float32), np.array(labels[0], np.float32), np.array(labels[1], np.float32)

    def _draw(self) -> int:
        return int(np.searchsorted(self._cumulative, self._random.random()))

    def _sample(self, at: int, view: View | None = None) -> Sample:
        return Sample(
            (view or self._views[at]).image.astype(np.float32), self._votes[at], self.blendshapes[at]
        )

    def _in_real_pose(self, at: int) -> View:
        model = self._random.choice(self._real_turns)
        return self._transfer.turned_like(
            self._examples[model], self._views[model], self._views[at], self._random
        )

    def _pair(self) -> tuple[Sample, Sample]:
        if (kind := self._random.random()) < 0.45:
            at = self._draw()
            pair = self._sample(at, self._in_real_pose(at)), self._sample(at)
        else:
            twins = self._twins[kind > 0.85]
            pair = tuple(map(self._sample, twins[self._random.integers(len(twins))]))
        return tuple(map(_flipped, pair)) if self._random.random() < 0.5 else pair

    def _single(self) -> Sample:
        random, at = self._random, self._draw()
        if self._examples[at].is_posed and random.random() < _TRANSFERRED:
            sample = self._sample(
                at, self._transfer.on_another_face(self._examples[at], self._views[at], random)
            )
            sample = replace(sample, blendshapes=sample.blendshapes * np.nan)
        elif (kind := random.random()) < _BLENDED and self._votes[at].any():
            sample = self._blend(at)
        elif kind > 1 - _TURNED_LIKE:
            sample = self._sample(at, self._in_real_pose(at))
        elif kind > 1 - _TURNED_LIKE - _OTHER_EYE:
            sample = self._with_other_eyes(at)
        else:
            sample = self._sample(at)
        if random.random() < _HALF_MIRRORED:
            blendshapes = sample.blendshapes.copy()
            blendshapes[BLINK[1]] = blendshapes[BLINK[-1]]
            sample = Sample(mirror_half(sample.image, 1), sample.votes, blendshapes)
        return _flipped(sample) if random.random() < 0.5 else sample

    def _blend(self, at: int) -> Sample:
        random, other = self._random, self._draw()
        view, votes, blendshapes = self._views[other], self._votes[other], self.blendshapes[other]
        if random.random() < _WITH_SHARP_FACE or not votes.any():
            view = self._transfer.sharp[random.integers(len(self._transfer.sharp))]
            votes, blendshapes = np.eye(len(votes))[0], blendshapes * np.nan
        share = random.uniform(0.5, 0.9)
        return Sample(
            blend(self._views[at], view, share).astype(np.float32),
            share * self._votes[at] + (1 - share) * votes,
            share * self.blendshapes[at] + (1 - share) * blendshapes,
        )

    def _with_other_eyes(self, at: int) -> Sample:
        """A blink or a wink. Open eyes are pasted too, so that the seam tells nothing."""
        random, sample = self._random, self._sample(at)
        image, blendshapes = sample.image, sample.blendshapes * np.nan
        donors = self._eye_donors[random.random() < 0.35]
        donor = random.choice(donors) if len(donors) else at
        for side, blink in BLINK.items():
            pasted = side == 1 or random.random() < 0.4
            image = with_eye(image, self._views[at].points, self._views[donor], side) if pasted else image
            blendshapes[blink] = self.blendshapes[donor if pasted else at, blink]
        return Sample(image, sample.votes, blendshapes)


def _flipped(sample: Sample) -> Sample:
    blendshapes, (one, other) = sample.blendshapes.copy(), BLINK.values()
    blendshapes[[one, other]] = blendshapes[[other, one]]
    return Sample(cv2.flip(sample.image, 1), sample.votes, blendshapes)
