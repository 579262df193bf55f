"""The paper's classifier, an RBF SVM, cross-validated with its settings chosen inside each training fold."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from edge.messages import Array
from edge.settings import EXPRESSIONS
from edge.study.folds import splits

FOLDS, INNER_FOLDS = 10, 3
_COSTS = (1, 10, 100)
_SHARPNESS = (0.2, 1.0)  # gamma, times the mean squared distance between training samples


def cross_validate(
    sets: Sequence[Sequence[Array]], labels: Array, groups: Array, classes: int = len(EXPRESSIONS)
) -> Array:
    """Train on the first set, and score every set with the classifier that has not seen the sample's group.

    A set has a matrix (samples, size) for each joined feature, whose row is NaN where no face was found.
    Returns scores (sets, samples, classes): NaN without a face, and -inf for a class never trained on.
    """
    found = [np.all([~np.isnan(block[:, 0]) for block in blocks], axis=0) for blocks in sets]
    distances = [[_distances(*pair) for pair in zip(blocks, sets[0], strict=True)] for blocks in sets]
    scores = np.full((len(sets), len(labels), classes), np.nan)
    for train, test in splits(groups, FOLDS):
        train = train[found[0][train]]
        if not len(train):
            continue
        # Joined features count alike, whatever their units.
        spreads = [len(sets[0]) * float(block[np.ix_(train, train)].mean() or 1) for block in distances[0]]
        within = _joined(distances[0], spreads, train, train)
        cost, sharpness = _tune(within, labels[train], groups[train])
        tested = [test[has_face[test]] for has_face in found]
        across = np.vstack([_joined(distances[at], spreads, rows, train) for at, rows in enumerate(tested)])
        given = _scores(
            np.exp(-sharpness * within), labels[train], np.exp(-sharpness * across), cost, classes
        )
        scores[np.repeat(range(len(sets)), list(map(len, tested))), np.concatenate(tested)] = given
    return scores


def _distances(rows: Array, columns: Array) -> Array:
    """Squared, between every row and every column."""
    rows, columns = np.nan_to_num(rows).astype(np.float64), np.nan_to_num(columns).astype(np.float64)
    squares = np.square(rows).sum(1)[:, None] + np.square(columns).sum(1) - 2 * rows @ columns.T
    distances: Array = squares.clip(0).astype(np.float32)
    return distances


def _joined(blocks: list[Array], spreads: list[float], rows: Array, columns: Array) -> Array:
    total = np.zeros((len(rows), len(columns)))
    for block, spread in zip(blocks, spreads, strict=True):
        total += block[np.ix_(rows, columns)] / spread
    return total


def _tune(distances: Array, labels: Array, groups: Array) -> tuple[float, float]:
    """The cost and sharpness with the fewest mistakes, and of equals the largest."""
    best, fewest = (_COSTS[-1], _SHARPNESS[-1]), len(labels)
    for cost, sharpness in product(_COSTS[::-1], _SHARPNESS[::-1]):
        mistakes = 0
        for train, test in splits(groups, INNER_FOLDS):
            if mistakes >= fewest:
                break  # it cannot win any more
            kernel = np.exp(-sharpness * distances[:, train])
            answers = _scores(kernel[train], labels[train], kernel[test], cost, labels.max() + 1).argmax(1)
            mistakes += int((answers != labels[test]).sum())
        if mistakes < fewest:
            best, fewest = (cost, sharpness), mistakes
    return best


def _scores(kernel: Array, labels: Array, tested: Array, cost: float, width: int) -> Array:
    from sklearn import config_context
    from sklearn.svm import SVC

    classes = np.unique(labels)
    scores = np.full((len(tested), width), -np.inf)
    if len(classes) == 1 or not len(tested):
        scores[:, classes] = 0
        return scores
    with config_context(assume_finite=True, skip_parameter_validation=True):
        decisions = SVC(C=cost, kernel="precomputed").fit(kernel, labels).decision_function(tested)
    scores[:, classes] = np.column_stack([-decisions, decisions]) if len(classes) == 2 else decisions
    return scores
