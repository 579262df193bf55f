"""Tunes, fits and scores a head of `edge train`, always on people that it has not seen."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from edge.messages import Array
from edge.study.folds import splits
from edge.study.training import linear

_FOLDS, _INNER_FOLDS = 5, 3
_PENALTIES = (1, 0.1, 0.01, 0.001)  # each is divided by the number of clips
_UNTUNED = 0.01


@dataclass(frozen=True)
class Samples:
    """A row for each frame. `clip` numbers the take and camera that it came from.

    `sizes` are the widths of the joined features in `vectors`.
    """

    vectors: Array
    labels: Array
    people: Array
    clip: Array
    sizes: tuple[int, ...]

    def __getitem__(self, rows: Array) -> Samples:
        return Samples(self.vectors[rows], self.labels[rows], self.people[rows], self.clip[rows], self.sizes)

    def weights(self) -> Array:
        """Every clip weighs the same within its class, and every class the same in all."""
        weights = 1 / np.bincount(self.clip)[self.clip]
        weights /= np.bincount(self.labels, weights)[self.labels]
        shares: Array = weights / weights.sum()
        return shares


def fit_head(samples: Samples) -> LogisticRegression:
    """With the penalty that does best on people held out of `samples`."""
    blocks = [linear.Block(size, gain=len(samples.sizes) ** -0.5) for size in samples.sizes]
    project = linear.projection(samples.vectors, blocks)
    return _fit(samples, project, _best_penalty(samples, project))


def answers_for_unseen(samples: Samples) -> dict[int, int]:
    """Each clip's class, from a head that was fitted and tuned without its person."""
    answers: dict[int, int] = {}
    for train, test in splits(samples.people, _FOLDS):
        if len(np.unique(samples.labels[train])) > 1:
            probabilities = _probabilities(fit_head(samples[train]), samples.vectors[test], samples)
            clips, clip = np.unique(samples.clip[test], return_inverse=True)
            totals = np.zeros((len(clips), probabilities.shape[1]))
            np.add.at(totals, clip, probabilities)
            answers |= dict(zip(clips.tolist(), totals.argmax(1).tolist(), strict=True))
    return answers


def _probabilities(head: LogisticRegression, vectors: Array, among: Samples) -> Array:
    """A column for each class that is `among` the samples, though the head may not know them all."""
    probabilities = np.zeros((len(vectors), among.labels.max() + 1))
    probabilities[:, head.classes_] = head.predict_proba(vectors)
    return probabilities


def _fit(samples: Samples, project: Array, penalty: float) -> LogisticRegression:
    clips = len(np.unique(samples.clip))
    return linear.fit_head(samples.vectors, samples.labels, samples.weights(), project, penalty / clips)


def _best_penalty(samples: Samples, project: Array) -> float:
    """By log loss, so that the probabilities are honest on new people, and not only their ranking."""
    losses = dict.fromkeys(_PENALTIES, 0.0)
    for train, test in splits(samples.people, _INNER_FOLDS):
        known, tested = samples[train], samples[test]
        for penalty in _PENALTIES if len(np.unique(known.labels)) > 1 else ():
            given = _probabilities(_fit(known, project, penalty), tested.vectors, samples)
            losses[penalty] -= tested.weights() @ np.log(given[range(len(test)), tested.labels].clip(1e-6))
    return min(losses, key=losses.__getitem__) if any(losses.values()) else _UNTUNED
