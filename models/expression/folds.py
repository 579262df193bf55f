"""The figures that a head's settings are chosen by. They use training people only."""

import numpy as np
from scipy.special import softmax

from edge.messages import Array
from expression import heads
from expression.pictures import Pictures, less_rest

FOLDS = 3


def held_out(pictures: Pictures) -> list[Array]:
    """Each fold's rows: a third of the posed people, and the web sets' validation splits."""
    people = [
        np.unique(pictures.subject[pictures.of(source)]) for source in ("ravdess", "london", "pointing")
    ]
    chosen = [np.concatenate([each[fold::FOLDS] for each in people]) for fold in range(FOLDS)]
    return [np.where(pictures.posed, np.isin(pictures.subject, each), pictures.validation) for each in chosen]


def held_out_sets(pictures: Pictures) -> list[Array]:
    """Users' video is from a source that we never saw, so these folds each leave out whole sets."""
    wild = pictures.of("ferplus") & pictures.validation
    return [pictures.of("ravdess"), pictures.of("london", "pointing", "genki") | wild]


def held_out_logits(pictures: Pictures, folds: list[Array], project: Array, plan: heads.Plan) -> Array:
    logits = np.zeros(pictures.votes.shape)
    for out in folds:
        logits[out] = heads.fit(pictures[~out], project, plan).decision_function(pictures.features[out])
    return logits


def _clip_recall(pictures: Pictures, probabilities: Array) -> float:
    """Mean recall over classes, a clip's answer being the top class of its mean probabilities."""
    _, first, clip = np.unique(pictures.clip, return_index=True, return_inverse=True)
    totals = np.zeros((len(first), probabilities.shape[1]))
    np.add.at(totals, clip, probabilities)
    truth = pictures.labels[first]
    return float(np.mean(np.bincount(truth, totals.argmax(1) == truth) / np.bincount(truth)))


def figures(pictures: Pictures, logits: Array) -> str:
    answers, real = logits.argmax(1), pictures.real
    right, clips = answers == pictures.labels, (pictures.kind == "ravdess") & real
    london, turned = (pictures.kind == "london") & real, (pictures.kind == "ravdess turned") & real
    smiles = (pictures.kind == "genki") & pictures.validation
    shares = {
        "Clips": _clip_recall(pictures[clips], softmax(logits[clips], 1)),
        "turned in the simulator": np.mean(
            [right[turned & (pictures.labels == label)].mean() for label in range(7)]
        ),
        "Wild": right[pictures.wild & pictures.validation].mean(),
        "Front": right[london & pictures.frontal].mean(),
        "Turned": right[london & ~pictures.frontal].mean(),
        "Rest": right[pictures.in_rest_range].mean(),
        "Smiles": ((answers == 1) == (pictures.labels == 1))[smiles].mean(),
    }
    return ", ".join(f"{name} {share:.1%}" for name, share in shares.items())


def report(pictures: Pictures) -> None:
    for name, given, plan in [
        ("Plain", pictures, heads.PLAIN),
        ("Calibrated", less_rest(pictures), heads.CALIBRATED),
    ]:
        project = heads.projection(pictures, plan)
        for left_out, folds in {"people": held_out(given), "sets": held_out_sets(given)}.items():
            logits = held_out_logits(given, folds, project, plan)
            print(f"{name}, leaving out {left_out}: {figures(given, logits)}")
