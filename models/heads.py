"""The default model's two heads: logistic regression on `net`, `geometry` and `lbp`."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from edge.messages import Array

COMPONENTS = {"net": 48, "geometry": 40, "lbp": 128}
NEUTRAL_WEIGHT = 0.8
# Each kind of picture's share of a head's training. A set that is left out gives its share to the others.
PLAIN = {"ferplus": 0.5, "ravdess": 0.28, "ravdess turned": 0.09, "london": 0.1, "london turned": 0.03}
CALIBRATED = {"ferplus": 0.05, "ravdess": 0.7, "ravdess turned": 0.17, "london": 0.05, "london turned": 0.03}
WILD_BALANCE = 0.6  # 0 keeps FER+'s own mix of classes, and 1 makes them equal as in the posed sets
COST = 2.0


@dataclass
class Pictures:
    """A row for each picture. `votes` are shares of the seven classes; `degraded` ones are augmented."""

    features: Array
    votes: Array
    kind: Array
    subject: Array
    clip: Array
    validation: Array
    degraded: Array

    def __getitem__(self, rows: Array) -> "Pictures":
        return Pictures(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def labels(self) -> Array:
        return self.votes.argmax(1)

    @property
    def resting(self) -> Array:
        return (self.labels == 0) & ~self.degraded & np.isin(self.kind, ("ravdess", "london"))

    @property
    def wild(self) -> Array:
        """The pictures that the Wild measure would count."""
        return (self.kind == "ferplus") & (self.votes.max(1) > 0.55)


def projection(pictures: Pictures, widths: dict[str, int]) -> Array:
    """From the joined features to each one's principal components, with the same variance for each."""
    sample = pictures.features[np.random.default_rng(0).permutation(len(pictures.features))[:8000]]
    blocks = []
    for name, block in zip(widths, np.split(sample, np.cumsum(list(widths.values()))[:-1], 1), strict=True):
        found = PCA(COMPONENTS[name], random_state=0).fit(block)
        # Geometry's largest components are the shape of the head, so they are damped.
        gains = found.explained_variance_ ** (-0.25 if name == "geometry" else 0)
        blocks.append(found.components_.T * gains / np.sqrt(found.explained_variance_ @ gains**2))
    return block_diag(*blocks).astype(np.float32)


def less_rest(pictures: Pictures) -> Pictures:
    """Each picture less its person's first neutral clip, or any of them where it is degraded anyway.

    FER+ names no people, so its pictures lose the average neutral face.
    """
    random, features = np.random.default_rng(0), pictures.features.copy()
    wild = pictures.kind == "ferplus"
    resting = pictures.resting
    features[wild] -= NEUTRAL_WEIGHT * features[wild & (pictures.labels == 0)].mean(0)
    for subject in np.unique(pictures.subject[~wild]):
        own = (pictures.subject == subject) & ~wild
        clips = np.unique(pictures.clip[own & resting])
        rests = np.array([pictures.features[resting & (pictures.clip == clip)].mean(0) for clip in clips])
        features[own] -= (
            NEUTRAL_WEIGHT * rests[random.integers(len(rests), size=own.sum()) * pictures.degraded[own]]
        )
    return replace(pictures, features=features)


def on_other_faces(pictures: Pictures) -> Pictures:
    """Move each degraded picture's expression onto another person, so that a head learns to ignore who."""
    frontal = pictures.resting & ((pictures.kind == "ravdess") | (np.char.find(pictures.clip, "front") > 0))
    traits = {}
    for kind in np.unique(pictures.kind[frontal]):
        rests = pictures[frontal & (pictures.kind == kind)]
        people = np.unique(rests.subject)
        means = np.array([rests.features[rests.subject == person].mean(0) for person in people])
        traits |= dict(zip(people, means - means.mean(0), strict=True))
    rows, features = np.flatnonzero(pictures.degraded), pictures.features.copy()
    others = np.random.default_rng(0).choice(np.array(list(traits.values())), len(rows))
    features[rows] += others - np.array([traits[person] for person in pictures.subject[rows]])
    return replace(pictures, features=features)


def fit_plain(pictures: Pictures, project: Array) -> LogisticRegression:
    return _fit(on_other_faces(pictures), PLAIN, project)


def fit_calibrated(relative: Pictures, project: Array) -> LogisticRegression:
    return _fit(relative, CALIBRATED, project)


def _fit(pictures: Pictures, shares: dict[str, float], project: Array) -> LogisticRegression:
    pictures = pictures[pictures.wild | (pictures.kind != "ferplus")]
    labels, weights = pictures.labels, np.zeros(len(pictures.labels))
    for kind, share in shares.items():
        if (rows := pictures.kind == kind).any():
            balanced = np.bincount(labels[rows])[labels[rows]] ** -(
                WILD_BALANCE if kind == "ferplus" else 1.0
            )
            weights[rows] = share * balanced / balanced.sum()
    reduced = pictures.features @ project
    centre = reduced.mean(0)
    head = LogisticRegression(C=COST, max_iter=300)
    head.fit(reduced - centre, labels, weights * 1e4 / weights.sum())
    head.intercept_ = head.intercept_ - head.coef_ @ centre
    head.coef_, head.n_features_in_ = head.coef_ @ project.T, len(project)
    return head


def sharpen(head: LogisticRegression, pictures: Pictures) -> None:
    """Scale the head so that its confidence matches how often it is right on held-out pictures."""
    logits = head.decision_function(pictures.features)
    right = np.arange(len(logits)), pictures.labels
    gain = minimize_scalar(lambda gain: -log_softmax(gain * logits, 1)[right].mean(), bounds=(0.3, 4)).x
    head.coef_, head.intercept_ = gain * head.coef_, gain * head.intercept_


def clip_recall(pictures: Pictures, probabilities: Array) -> float:
    """Mean recall over classes, a clip's answer being the top class of its mean probabilities."""
    _, first, clip = np.unique(pictures.clip, return_index=True, return_inverse=True)
    totals = np.zeros((len(first), probabilities.shape[1]))
    np.add.at(totals, clip, probabilities)
    truth = pictures.labels[first]
    return float(np.mean(np.bincount(truth, totals.argmax(1) == truth) / np.bincount(truth)))
