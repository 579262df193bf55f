"""The figures that a head's settings are chosen by. They use training people only."""

import heads
import numpy as np
from pictures import Pictures

from edge.messages import Array

FOLDS = 3


def held_out_probabilities(pictures: Pictures, project: Array, plan: heads.Plan) -> Array:
    """For each posed picture and FER+'s validation split, from a head that did not see that person."""
    wild, probabilities = pictures.of("ferplus"), np.zeros(pictures.votes.shape)
    people = [np.unique(pictures.subject[pictures.of(source)]) for source in ("ravdess", "london")]
    for fold in range(FOLDS):
        chosen = np.concatenate([each[fold::FOLDS] for each in people])
        out = np.where(wild, pictures.validation, np.isin(pictures.subject, chosen))
        probabilities[out] = heads.fit(pictures[~out], project, plan).predict_proba(pictures.features[out])
    return probabilities


def _clip_recall(pictures: Pictures, probabilities: Array) -> float:
    """Mean recall over classes, a clip's answer being the top class of its mean probabilities."""
    _, first, clip = np.unique(pictures.clip, return_index=True, return_inverse=True)
    totals = np.zeros((len(first), probabilities.shape[1]))
    np.add.at(totals, clip, probabilities)
    truth = pictures.labels[first]
    return float(np.mean(np.bincount(truth, totals.argmax(1) == truth) / np.bincount(truth)))


def figures(pictures: Pictures, probabilities: Array) -> str:
    right, (yaw, pitch) = probabilities.argmax(1) == pictures.labels, pictures.turn.T
    clips = (pictures.kind == "ravdess") & pictures.real
    resting = pictures.turned_neutral
    nodding = resting & (np.abs(yaw) < 18)
    groups = {
        "Wild": pictures.wild & pictures.validation,
        "London": (pictures.kind == "london") & pictures.real,
        "neutral when level": nodding & (np.abs(pitch) < 15),
        "up": nodding & (pitch > 25),
        "down": nodding & (pitch < -25),
        "aside": resting & ~nodding & (np.abs(pitch) < 20),
    }
    shares = {"Clips": _clip_recall(pictures[clips], probabilities[clips])}
    shares |= {name: right[rows].mean() for name, rows in groups.items()}
    return ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
