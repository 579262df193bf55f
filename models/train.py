"""Learns the face shape, `net` and the default model, on one CPU core in about 45 minutes.

Each finished step is kept in the scratch folder, which holds faces: delete it afterwards.
"""

import argparse
import json
import pickle
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import heads
import numpy as np
import torch
from augment import augment
from faces import SOURCES, Example, tracked
from learn_shape import learn_shape
from network import BATCH, Network, fit
from turned import turned

from edge.features.geometry import Geometry
from edge.features.lbp import Lbp
from edge.messages import Array, View
from edge.model import Recipe, save_model
from edge.registration.mesh import Mesh
from edge.settings import EXPRESSIONS
from edge.weights import SHIPPED

STEPS, RATE = 5000, 0.03
LONDON_SHARE = 0.02
FOLDS = 3


def train_network(examples: list[Example], views: list[View], kept: Path) -> Network:
    """It sees no actor: it would learn so few faces by heart, and the heads would over-trust it."""
    torch.manual_seed(0)
    network = Network()
    if not kept.exists():
        votes = np.array([example.target / example.target.sum() for example in examples])
        real = [
            example.source * (example.split == "train" and example.view != "simulated")
            for example in examples
        ]
        wild, london = (np.array(real) == source for source in ("ferplus", "london"))
        chance = wild * (votes @ (votes[wild].sum(0) + 1.0) ** -0.5).astype(float)
        chance = chance / chance.sum() + LONDON_SHARE * london / london.sum()
        random = np.random.default_rng(0)

        def batch() -> tuple[Array, Array]:
            chosen = random.choice(len(chance), BATCH, p=chance / chance.sum())
            return np.stack([augment(views[at].image, random) for at in chosen]), votes[chosen]

        fit(network, batch, STEPS, RATE)
        torch.save(network.state_dict(), kept)
    network.load_state_dict(torch.load(kept))
    return network


def describe(
    network: Network, examples: list[Example], views: list[View]
) -> tuple[heads.Pictures, dict[str, int]]:
    """Every picture's features, and those of a degraded copy of each posed one."""
    random, count, lbp = np.random.default_rng(0), len(examples), Lbp()
    posed = [at for at, example in enumerate(examples) if example.source != "ferplus"]
    worse = [replace(views[at], image=cv2.convertScaleAbs(augment(views[at].image, random))) for at in posed]
    examples, views = examples + [examples[at] for at in posed], views + worse
    blocks = {
        "net": network.embed(np.array([view.image for view in views])),
        "geometry": np.array([Geometry().describe(view, None, 0) for view in views]),
        "lbp": np.array([lbp.finish(lbp.describe(view, None, 0)) for view in views]),
    }
    pictures = heads.Pictures(
        features=np.hstack(list(blocks.values()), dtype=np.float32),
        votes=np.array([example.target for example in examples]),
        kind=np.array([example.source + " turned" * (example.view == "simulated") for example in examples]),
        subject=np.array([example.subject for example in examples]),
        clip=np.array([example.clip for example in examples]),
        validation=np.array([example.split == "validation" for example in examples]),
        degraded=np.arange(len(examples)) >= count,
    )
    return pictures, {name: block.shape[1] for name, block in blocks.items()}


def cross_validate(name: str, pictures: heads.Pictures, fit_head: Callable, project: Array) -> None:
    """The figures that the settings were chosen by. They use training people only."""
    acted = np.char.startswith(pictures.kind, "ravdess")
    actors, probabilities = np.unique(pictures.subject[acted]), np.zeros(pictures.votes.shape)
    for fold in range(FOLDS):
        out = np.where(acted, np.isin(pictures.subject, actors[fold::FOLDS]), pictures.validation)
        probabilities[out] = fit_head(pictures[~out], project).predict_proba(pictures.features[out])
    clips, wild = (pictures.kind == "ravdess") & ~pictures.degraded, pictures.wild & pictures.validation
    right = probabilities.argmax(1) == pictures.labels
    recall = heads.clip_recall(pictures[clips], probabilities[clips])
    print(f"{name}, held-out training people: Clips {recall:.1%}, Wild {right[wild].mean():.1%}", flush=True)


def train_model(pictures: heads.Pictures, widths: dict[str, int], out: Path) -> None:
    held_out = (pictures.kind == "ferplus") & pictures.validation
    project, relative = heads.projection(pictures[~held_out], widths), heads.less_rest(pictures)
    if "ravdess" in pictures.kind:
        cross_validate("Plain", pictures, heads.fit_plain, project)
        cross_validate("Calibrated", relative, heads.fit_calibrated, project)
    plain = heads.fit_plain(pictures[~held_out], project)
    heads.sharpen(plain, pictures[held_out & pictures.wild])
    calibrated = heads.fit_calibrated(relative[~held_out], project)
    people = tuple(np.unique(pictures.subject[pictures.kind != "ferplus"]).tolist())
    recipe = Recipe("mesh", "+".join(widths), EXPRESSIONS, 0.0, heads.NEUTRAL_WEIGHT, people)
    save_model(out, recipe, plain, calibrated)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--scratch", type=Path, default=Path("build/training"))
    parser.add_argument("--without-ravdess", type=Path, metavar="MODEL", help="also write this model")
    given = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    given.scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(given.scratch.iterdir()):
        learn_shape(given.data, SHIPPED / "shape.npz")
    examples = [
        each for source in SOURCES for each in tracked(source, given.data, given.scratch) if each.crop
    ]
    if not (kept := given.scratch / "turned.pickle").exists():
        kept.write_bytes(pickle.dumps(turned([each for each in examples if each.source != "ferplus"])))
    examples += pickle.loads(kept.read_bytes())
    views = [Mesh().register(example.crop, 0) for example in examples]
    network = train_network(examples, views, given.scratch / "network.pt")
    network.export(SHIPPED / "net.onnx")
    people = sorted({example.subject for example in examples if example.source != "ferplus"})
    (SHIPPED / "net.json").write_text(json.dumps({"trained_on": people}) + "\n")
    pictures, widths = describe(network, examples, views)
    train_model(pictures, widths, SHIPPED / "default.model.onnx")
    if given.without_ravdess:
        train_model(pictures[~np.char.startswith(pictures.kind, "ravdess")], widths, given.without_ravdess)


if __name__ == "__main__":
    main()
