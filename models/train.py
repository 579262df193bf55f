"""Learns the face shape, `net` and the default model, on one CPU core in about 100 minutes.

Each finished step is kept in the scratch folder, which holds faces: delete it afterwards.
"""

import argparse
import json
import pickle
from dataclasses import replace
from pathlib import Path

import cv2
import folds
import heads
import numpy as np
import torch
from augment import degrade
from faces import SOURCES, Example, tracked
from learn_shape import learn_shape
from lessons import Lessons
from morph import Understudies
from network import Network, export, fit
from pictures import NEUTRAL_WEIGHT, Pictures, less_rest
from turned import turned

from edge.features.hog import Hog
from edge.messages import View
from edge.model.classifier import Recipe, save_model
from edge.model.weights import SHIPPED
from edge.registration.mesh import Mesh
from edge.settings import EXPRESSIONS

ROUNDS = ((5000, 0.03), (8000, 0.018))  # steps, and the rate that they start at


def train_network(lessons: Lessons, kept: Path) -> Network:
    torch.manual_seed(0)
    network = Network()
    if not kept.exists():
        for steps, rate in ROUNDS:
            fit(network, lessons.batch, steps, rate)
        torch.save(network.state_dict(), kept)
    network.load_state_dict(torch.load(kept))
    return network


def describe(
    network: Network, examples: list[Example], views: list[View], understudies: Understudies
) -> tuple[Pictures, dict[str, int]]:
    """Every picture's features, and those of two other versions of each posed one."""
    random = np.random.default_rng(0)

    def degraded(view: View) -> View:
        return replace(view, image=cv2.convertScaleAbs(degrade(view.image, random, covered=0.1)))

    versions = [(example, view, "real") for example, view in zip(examples, views, strict=True)]
    for example, view, _ in [each for each in versions if each[0].source != "ferplus"]:
        acted = understudies.act(example, view, random)
        acted = degraded(acted) if random.random() < 0.4 else acted
        versions += [(example, degraded(view), "degraded"), (example, acted, "understudy")]
    blocks = {
        "net": network.embed(np.array([view.image for _, view, _ in versions])),
        "hog": np.array([Hog().describe(view, example.crop, 0) for example, view, _ in versions]),
    }
    examples = [example for example, _, _ in versions]
    pictures = Pictures(
        features=np.hstack(list(blocks.values()), dtype=np.float32),
        votes=np.array([example.target for example in examples]),
        kind=np.array([example.kind for example in examples]),
        subject=np.array([example.subject for example in examples]),
        clip=np.array([example.clip for example in examples]),
        validation=np.array([example.split == "validation" for example in examples]),
        version=np.array([version for _, _, version in versions]),
        turn=np.array([example.turn for example in examples]),
    )
    return pictures, {name: block.shape[1] for name, block in blocks.items()}


def train_model(pictures: Pictures, widths: dict[str, int], out: Path) -> None:
    held_out, fitted = pictures.of("ferplus") & pictures.validation, []
    for name, given, plan in [
        ("Plain", pictures, heads.PLAIN),
        ("Calibrated", less_rest(pictures), heads.CALIBRATED),
    ]:
        project = heads.projection(pictures[~held_out], widths, plan)
        if pictures.of("ravdess").any():
            figures = folds.figures(given, folds.held_out_probabilities(given, project, plan))
            print(f"{name}, on held-out training people: {figures}", flush=True)
        fitted.append(heads.fit(given[~held_out], project, plan))
    heads.sharpen(fitted[0], pictures[held_out & pictures.wild])
    people = tuple(np.unique(pictures.subject[~pictures.of("ferplus")]).tolist())
    save_model(out, Recipe("mesh", "+".join(widths), EXPRESSIONS, 0.0, NEUTRAL_WEIGHT, people), *fitted)


def load_examples(data: Path, scratch: Path) -> list[Example]:
    examples = [each for source in SOURCES for each in tracked(source, data, scratch) if each.crop]
    if not (kept := scratch / "turned.pickle").exists():
        kept.write_bytes(pickle.dumps(turned(examples)))
    return examples + pickle.loads(kept.read_bytes())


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
    examples = load_examples(given.data, given.scratch)
    views = [Mesh().register(example.crop, 0) for example in examples]
    understudies = Understudies(examples, views)
    network = train_network(Lessons(examples, views, understudies), given.scratch / "network.pt")
    export(network, np.array([view.image for view in views[::100]]), SHIPPED / "net.onnx")
    people = sorted({example.subject for example in examples if example.source != "ferplus"})
    (SHIPPED / "net.json").write_text(json.dumps({"trained_on": people}) + "\n")
    pictures, widths = describe(network, examples, views, understudies)
    train_model(pictures, widths, SHIPPED / "default.model.onnx")
    if given.without_ravdess:
        train_model(pictures[~pictures.of("ravdess")], widths, given.without_ravdess)


if __name__ == "__main__":
    main()
