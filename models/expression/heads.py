"""The default model's two heads: logistic regression on `net` and `hog`."""

from dataclasses import dataclass, replace

import numpy as np
from pictures import Pictures, mild
from scipy.linalg import block_diag, fractional_matrix_power
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from edge.messages import Array

_WILD_BALANCE = 0.3  # 0 keeps FER+'s own mix of classes, and 1 makes them equal as in the posed sets
_TURN_PENALTY = 0.2


@dataclass(frozen=True)
class Block:
    """A feature's principal components: how many, how far they are evened out (0.5 fully), their weight."""

    components: int
    whitening: float
    gain: float


@dataclass(frozen=True)
class Plan:
    """`shares` weigh each of KINDS. The "mild" pictures stand in for a kind that is left out."""

    blocks: dict[str, Block]
    shares: tuple[float, ...]
    penalty: float


KINDS = ("ferplus", "mild", "ravdess", "ravdess turned", "london", "london turned")
PLAIN = Plan(
    {"net": Block(100, 0.25, 1.4), "hog": Block(250, 0.3, 2.2)},
    shares=(0.42, 0.05, 0.32, 0.09, 0.11, 0.05),
    penalty=1.2e-3,
)
CALIBRATED = Plan(
    {"net": Block(64, 0.25, 0.8), "hog": Block(400, 0.2, 3)},
    shares=(0.05, 0.2, 0.65, 0.15, 0.2, 0.05),
    penalty=8e-4,
)


def projection(pictures: Pictures, widths: dict[str, int], plan: Plan) -> Array:
    """From the joined features to their principal components, which no actor has a part in."""
    rows = np.random.default_rng(0).choice(np.flatnonzero(~pictures.of("ravdess")), 8000)
    samples = np.split(pictures.features[rows], np.cumsum(list(widths.values()))[:-1], 1)
    matrices = []
    for name, sample in zip(widths, samples, strict=True):
        block = plan.blocks[name]
        found = PCA(block.components, svd_solver="covariance_eigh").fit(sample.astype(float))
        gains = found.explained_variance_**-block.whitening
        matrices.append(
            found.components_.T * gains * block.gain / np.sqrt(found.explained_variance_ @ gains**2)
        )
    return block_diag(*matrices).astype(np.float32)


def _turn_shifts(pictures: Pictures) -> Array:
    """How looking up, down and aside by 40° moves the features of a resting face."""
    resting = pictures[pictures.posed_neutral & pictures.real]
    rests = {person: resting.features[resting.subject == person].mean(0) for person in set(resting.subject)}
    turned = pictures[pictures.turned_neutral]
    yaw, pitch = turned.turn.T / 40
    causes = np.column_stack([np.ones(len(yaw)), pitch.clip(0), pitch.clip(None, 0), yaw]) ** 2
    return np.linalg.lstsq(causes, turned.features - [rests[person] for person in turned.subject])[0][1:]


def _weights(pictures: Pictures, plan: Plan) -> Array:
    kinds = np.where(pictures.of("ferplus"), "ferplus", pictures.kind)
    labels, weights = pictures.labels, np.zeros(len(kinds))
    shares = dict(zip(KINDS, plan.shares, strict=True))
    spare = sum(share for kind, share in shares.items() if kind not in kinds)
    for kind in np.unique(kinds):
        rows = kinds == kind
        balanced = np.bincount(labels[rows])[labels[rows]] ** -(_WILD_BALANCE if kind == "ferplus" else 1.0)
        weights[rows] = (shares[kind] + spare * (kind == "mild")) * balanced / balanced.sum()
    return weights / weights.sum()


def fit(pictures: Pictures, project: Array, plan: Plan) -> LogisticRegression:
    pictures = replace(pictures, features=pictures.features @ project)
    shifts, pictures = _turn_shifts(pictures), pictures + mild(pictures)
    # Shrinking the directions in which a turn moves the features makes them dear for the head to use.
    dearness = np.eye(shifts.shape[1]) + _TURN_PENALTY / plan.penalty * shifts.T @ shifts
    shrink = fractional_matrix_power(dearness, -0.5).real.astype(np.float32)
    centre = pictures.features.mean(0)
    # Half the majority's answer, and half the votes.
    targets = (
        np.eye(pictures.votes.shape[1])[pictures.labels] + pictures.votes / pictures.votes.sum(1)[:, None]
    )
    rows, classes = np.nonzero(targets)
    head = LogisticRegression(C=1 / plan.penalty, max_iter=300)
    weights = _weights(pictures, plan)[rows] * targets[rows, classes] / 2
    head.fit(((pictures.features - centre) @ shrink)[rows], classes, weights)
    head.intercept_ = head.intercept_ - head.coef_ @ shrink @ centre
    head.coef_, head.n_features_in_ = head.coef_ @ shrink @ project.T, len(project)
    return head


def sharpen(head: LogisticRegression, pictures: Pictures) -> None:
    """Scale the head so that its confidence matches how often it is right on held-out pictures."""
    logits = head.decision_function(pictures.features)
    right = np.arange(len(logits)), pictures.labels
    gain = minimize_scalar(lambda gain: -log_softmax(gain * logits, 1)[right].mean(), bounds=(0.3, 4)).x
    head.coef_, head.intercept_ = gain * head.coef_, gain * head.intercept_
