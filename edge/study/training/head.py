"""The classifier that `edge train` stores: logistic regression, whose size and speed no data set changes."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from edge.messages import Array
from edge.settings import EXPRESSIONS
from edge.study.folds import splits

_FOLDS, _INNER_FOLDS = 5, 3
_COMPONENTS = 160
_COSTS = (1, 10, 100, 1000)
_UNTUNED = 100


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
        scaled: Array = weights * len(np.unique(self.clip)) / weights.sum()
        return scaled


def fit_head(samples: Samples) -> LogisticRegression:
    """Fitted on principal components, with its penalty chosen on people held out of `samples`."""
    blocks = np.split(samples.vectors, np.cumsum(samples.sizes)[:-1], axis=1)
    scale = np.repeat([1 / np.sqrt(block.var(0).sum() * len(blocks) or 1) for block in blocks], samples.sizes)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # when nothing varies
        components = PCA(min(_COMPONENTS, *samples.vectors.shape), random_state=0)
        components.fit(scaled := samples.vectors * scale.astype(np.float32))
    reduced = Samples(components.transform(scaled), samples.labels, samples.people, samples.clip, ())
    head = _logistic(reduced, _best_cost(reduced))
    # Scaling, projecting and weighing are all linear, so one matrix does the three.
    weights = head.coef_ @ components.components_
    head.intercept_ = head.intercept_ - weights @ components.mean_
    head.coef_, head.n_features_in_ = weights * scale, len(scale)
    return head


def answers_for_unseen(samples: Samples) -> dict[int, int]:
    """Each clip's class, from a head that was fitted and tuned without its person."""
    answers: dict[int, int] = {}
    for train, test in splits(samples.people, _FOLDS):
        if len(np.unique(samples.labels[train])) > 1:
            probabilities = _probabilities(fit_head(samples[train]), samples.vectors[test])
            clips, clip = np.unique(samples.clip[test], return_inverse=True)
            totals = np.zeros((len(clips), len(EXPRESSIONS)))
            np.add.at(totals, clip, probabilities)
            answers |= dict(zip(clips.tolist(), totals.argmax(1).tolist(), strict=True))
    return answers


def _probabilities(head: LogisticRegression, vectors: Array) -> Array:
    probabilities = np.zeros((len(vectors), len(EXPRESSIONS)))
    probabilities[:, head.classes_] = head.predict_proba(vectors)
    return probabilities


def _logistic(samples: Samples, cost: float) -> LogisticRegression:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression(C=cost, max_iter=200).fit(
            samples.vectors, samples.labels, samples.weights()
        )


def _best_cost(samples: Samples) -> float:
    """By log loss, so that the probabilities are honest on new people, and not only their ranking."""
    losses = dict.fromkeys(_COSTS, 0.0)
    for train, test in splits(samples.people, _INNER_FOLDS):
        known, tested = samples[train], samples[test]
        for cost in _COSTS if len(np.unique(known.labels)) > 1 else ():
            given = _probabilities(_logistic(known, cost), tested.vectors)[range(len(test)), tested.labels]
            losses[cost] -= tested.weights() @ np.log(given.clip(1e-6))
    return min(losses, key=losses.__getitem__) if any(losses.values()) else _UNTUNED
