"""The default model's two heads: logistic regression on `net` and `hog`."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.linalg import block_diag, fractional_matrix_power
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from edge.messages import Array

NEUTRAL_WEIGHT = 0.85
_WILD_BALANCE = 0.3  # 0 keeps FER+'s own mix of classes, and 1 makes them equal as in the posed sets
_TURN_PENALTY = 0.2
_MILD_FACES, _MILD_STRENGTH, _MILD_ON_WILD = 6000, (0.15, 0.55), 0.8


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

    def __getitem__(self, rows: Array) -> "Pictures":
        return Pictures(*(getattr(self, field.name)[rows] for field in fields(self)))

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
    def wild(self) -> Array:
        """The pictures that the Wild measure would count."""
        return (self.kind == "ferplus") & (self.votes.max(1) > 0.55)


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


def _mild(pictures: Pictures) -> Pictures:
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


def _turn_shifts(pictures: Pictures) -> Array:
    """How looking up, down and aside by 40° moves the features of a resting face."""
    resting = pictures[pictures.posed_neutral & pictures.real]
    rests = {person: resting.features[resting.subject == person].mean(0) for person in set(resting.subject)}
    turned = pictures[pictures.turn.any(1) & pictures.real & (pictures.labels == 0) & ~pictures.of("ferplus")]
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
    shifts, mild = _turn_shifts(pictures), _mild(pictures)
    pictures = Pictures(*(np.concatenate([vars(pictures)[name], more]) for name, more in vars(mild).items()))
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
