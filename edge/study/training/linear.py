"""The one trainer of classifier heads: logistic regression on each feature's principal components.

Every step is linear, so a finished head is one matrix, whose size and speed no data set changes.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from edge.messages import Array

# A calibrated head sees the features less this share of the resting face's. All of it would add that
# picture's own noise.
RESTING_WEIGHT = 0.85


@dataclass(frozen=True)
class Block:
    """A feature's width, how many components are kept, how far they are whitened (0.5 fully), its weight."""

    width: int
    components: int = 160
    whitening: float = 0.0
    gain: float = 1.0


def projection(vectors: Array, blocks: Sequence[Block]) -> Array:
    """The matrix from joined features to their components. A block's spread becomes its `gain`."""
    parts, matrices = np.split(vectors, np.cumsum([block.width for block in blocks])[:-1], axis=1), []
    for block, part in zip(blocks, parts, strict=True):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # when nothing varies
            found = PCA(min(block.components, *part.shape), random_state=0).fit(part)
        variances = np.nan_to_num(found.explained_variance_)
        gains = (variances + 1e-6 * variances.max() + 1e-12) ** -block.whitening
        matrices.append(found.components_.T * gains * block.gain / (np.sqrt(variances @ gains**2) or 1))
    matrix: Array = block_diag(*matrices).astype(np.float32)
    return matrix


def fit_head(
    vectors: Array, targets: Array, weights: Array, project: Array, penalty: float
) -> LogisticRegression:
    """A head on `vectors` themselves, fitted on `vectors @ project` with an L2 `penalty`.

    `targets` are class numbers, or (n, classes) shares. `weights` say how much each row counts.
    """
    reduced = vectors @ project
    centre = reduced.mean(0)
    if targets.ndim == 2:
        rows, classes = np.nonzero(targets)
        reduced, weights, targets = reduced[rows], weights[rows] * targets[rows, classes], classes
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        head = LogisticRegression(alpha=penalty, max_iter=300).fit(
            reduced - centre, targets, weights / weights.sum()
        )
    head.intercept_ = head.intercept_ - head.coef_ @ centre
    head.coef_, head.n_features_in_ = head.coef_ @ project.T, len(project)
    return head
