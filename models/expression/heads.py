"""The default model's two heads: logistic regression on `net` and `hog`."""

from dataclasses import dataclass, replace

import numpy as np
from faces.teacher import BLENDSHAPES
from scipy.linalg import fractional_matrix_power
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from edge.messages import Array
from edge.settings import EXPRESSIONS
from edge.study.training import linear
from edge.study.training.linear import Block
from expression.network import EMBEDDING
from expression.pictures import Pictures, mild

HOG = 864
_WILD_BALANCE = 0.3  # 0 keeps a web set's own mix of classes, and 1 makes them equal as in the posed sets
_STEEPEST, _CRYING = 60, 16


@dataclass(frozen=True)
class Plan:
    """`shares` weigh each kind of picture. The "mild" ones stand in for a kind that is left out.

    `against_neutral` is taken from the logit of neutral. `turn_penalty` regularises the directions in which
    a turn of the head moves the features.
    """

    blocks: tuple[Block, ...]
    shares: dict[str, float]
    penalty: float
    against_neutral: float = 0.0
    turn_penalty: float = 0.2


PLAIN = Plan(
    (Block(EMBEDDING, 100, 0.25, 1.4), Block(HOG, 250, 0.3, 2.2)),
    {"ferplus": 0.45, "genki": 0.06, "mild": 0.12, "ravdess": 0.3, "ravdess turned": 0.15}
    | {"london": 0.08, "london turned": 0.03, "pointing": 0.03},
    penalty=1.2e-3,
)
CALIBRATED = Plan(
    (Block(EMBEDDING, 120, 0.3, 1.5), Block(HOG, 400, 0.2, 3)),
    {"ferplus": 0.05, "genki": 0.02, "mild": 0.2, "ravdess": 0.65, "ravdess turned": 0.15}
    | {"london": 0.2, "london turned": 0.05, "pointing": 0.08},
    penalty=8e-4,
    against_neutral=0.4,
)


def projection(pictures: Pictures, plan: Plan) -> Array:
    """From the joined features to their principal components, which no actor has a part in."""
    rows = np.random.default_rng(0).choice(np.flatnonzero(~pictures.of("ravdess")), 11000)
    return linear.projection(pictures.features[rows], plan.blocks)


def _turn_shifts(pictures: Pictures) -> Array:
    """How looking up, down and aside by 40° moves the features of a resting face."""
    resting = pictures[pictures.posed_neutral & pictures.real]
    rests = {person: resting.features[resting.subject == person].mean(0) for person in set(resting.subject)}
    turned = pictures[pictures.turned_neutral]
    yaw, pitch = turned.turn.T / 40
    causes = np.column_stack([np.ones(len(yaw)), pitch.clip(0), pitch.clip(None, 0), yaw]) ** 2
    return np.linalg.lstsq(causes, turned.features - [rests[person] for person in turned.subject])[0][1:]


def _weights(pictures: Pictures, plan: Plan) -> Array:
    kinds = np.select([pictures.of("ferplus"), pictures.of("genki")], ["ferplus", "genki"], pictures.kind)
    labels, weights = pictures.labels, np.zeros(len(kinds))
    spare = sum(
        share for kind, share in plan.shares.items() if kind.startswith("ravdess") and kind not in kinds
    )
    for kind in np.unique(kinds):
        rows = kinds == kind
        balance = {"ferplus": _WILD_BALANCE, "genki": 0.0}.get(kind, 1.0)
        balanced = np.bincount(labels[rows])[labels[rows]] ** -balance
        weights[rows] = (plan.shares[kind] + spare * (kind == "mild")) * balanced / balanced.sum()
    # Crying often draws the mouth as a smile does. Such faces are rare, and would all be taken for smiles.
    smile = np.nan_to_num(pictures.blendshapes[:, BLENDSHAPES.index("mouthSmile")])
    crying = (pictures.kind == "ferplus") & (labels == EXPRESSIONS.index("sadness")) & (smile > 0.1)
    return np.where(crying, _CRYING * weights, weights)


def fit(pictures: Pictures, project: Array, plan: Plan) -> LogisticRegression:
    pictures = pictures[np.abs(pictures.turn).max(1) <= _STEEPEST]
    pictures = replace(pictures, features=pictures.features @ project)
    shifts, pictures = _turn_shifts(pictures), pictures + mild(pictures)
    # A shrunken direction needs a larger weight to have the same effect, so the penalty bears harder on it.
    stiffness = np.eye(shifts.shape[1]) + plan.turn_penalty / plan.penalty * shifts.T @ shifts
    shrink = fractional_matrix_power(stiffness, -0.5).real.astype(np.float32)
    # Half the majority's answer, and half the votes.
    majority, votes = np.eye(pictures.votes.shape[1])[pictures.labels], pictures.votes
    targets = (majority + votes / votes.sum(1, keepdims=True)) / 2
    head = linear.fit_head(pictures.features, targets, _weights(pictures, plan), shrink, plan.penalty)
    head.coef_, head.n_features_in_ = head.coef_ @ project.T, len(project)
    head.intercept_[0] -= plan.against_neutral
    return head


def sharpen(head: LogisticRegression, pictures: Pictures) -> None:
    """Scale the head so that its confidence matches how often it is right on held-out pictures."""
    logits = head.decision_function(pictures.features)
    right = np.arange(len(logits)), pictures.labels
    gain = minimize_scalar(lambda gain: -log_softmax(gain * logits, 1)[right].mean(), bounds=(0.3, 4)).x
    head.coef_, head.intercept_ = gain * head.coef_, gain * head.intercept_
