"""Learns the two networks, the default model and the facial actions, on one CPU core in up to two hours.

Each finished step is kept in the scratch folder, which holds faces: delete it afterwards.
"""

import argparse
import json
import pickle
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import convnet
import numpy as np
import quality.batches
import quality.network
import quality.things
import torch
from expression import actions, folds, heads, network
from expression.batches import Batches
from expression.pictures import Pictures, describe, less_rest
from expression.winks import winks
from faces.examples import SOURCES, Example, surroundings, tracked, trusting_tracker
from faces.morph import ExpressionTransfer
from faces.teacher import Teacher
from faces.turned import turned
from learn_shape import learn_shape

from edge.messages import Array
from edge.model.actions import FEATURES, REGISTRATION
from edge.model.classifier import Recipe, save_model
from edge.model.weights import SHIPPED
from edge.registration.mesh import UnsteadyMesh
from edge.settings import EXPRESSIONS
from edge.study.training.linear import RESTING_WEIGHT


@dataclass(frozen=True)
class Run:
    """`sources` give each set's pictures. The weights go into `out`."""

    data: Path
    sources: dict[str, Callable[[Path], Iterable[tuple[Example, Array]]]]
    teacher: Teacher
    scratch: Path
    out: Path
    net_steps: int = 9000
    quality_steps: int = 7000
    action_steps: int = actions.Plan.steps

    def kept[Result](self, name: str, make: Callable[[], Result]) -> Result:
        path = self.scratch / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())


def load_examples(run: Run) -> list[Example]:
    tracker, examples = trusting_tracker(), []
    for name, source in run.sources.items():
        examples += run.kept(name, lambda source=source: tracked(source(run.data), tracker, run.teacher))
    return examples + run.kept("turned", lambda: turned(examples, tracker))


def train_quality(run: Run, examples: list[Example]) -> None:
    photographs = run.kept(
        "surroundings", lambda: surroundings(run.sources["genki"](run.data), trusting_tracker())
    )
    batches = quality.batches.Batches(examples, quality.things.Things(photographs))
    judge = quality.network.Network().eval()
    judge.load_state_dict(
        run.kept("quality", lambda: quality.network.train(batches, run.quality_steps).state_dict())
    )
    convnet.export(judge, np.concatenate([batches()[0] for _ in range(3)]), run.out / "quality.onnx")


def train_net(run: Run, examples: list[Example]) -> tuple[Pictures, Pictures]:
    """Gives the described pictures, and winks made from them."""
    views = [UnsteadyMesh().register(example.crop, 0) for example in examples]
    transfer, net = ExpressionTransfer(examples, views), network.Network().eval()
    net.load_state_dict(
        run.kept("net", lambda: network.train(Batches(examples, views, transfer), run.net_steps).state_dict())
    )
    convnet.export(net, np.array([view.image for view in views[::100]]), run.out / "net.onnx")
    people = sorted({example.subject for example in examples if example.is_posed})
    (run.out / "net.json").write_text(json.dumps({"trained_on": people}) + "\n")
    pictures = run.kept("pictures", lambda: describe(net, examples, views, transfer))
    return pictures, run.kept("winks", lambda: winks(net, examples, views, pictures))


def train_model(pictures: Pictures, net: bytes, out: Path) -> None:
    held_out, fitted = ~pictures.posed & pictures.validation, []
    for given, plan in [(pictures, heads.PLAIN), (less_rest(pictures), heads.CALIBRATED)]:
        fitted.append(heads.fit(given[~held_out], heads.projection(pictures[~held_out], plan), plan))
    heads.sharpen(fitted[0], pictures[held_out & pictures.wild])
    people = tuple(np.unique(pictures.subject[pictures.posed]).tolist())
    save_model(
        out,
        Recipe(REGISTRATION, FEATURES, EXPRESSIONS, 0.0, RESTING_WEIGHT, people, networks={"net": net}),
        *fitted,
    )


def train_all(run: Run) -> Pictures:
    examples = load_examples(run)
    train_quality(run, examples)
    pictures, winking = train_net(run, examples)
    train_model(pictures, (run.out / "net.onnx").read_bytes(), run.out / "default-3.model.onnx")
    openface = actions.read_clips(run.data.parent / "peers/openface-ravdess.csv")
    labels = actions.read_clips(run.data / "ravdess/labels.csv")
    np.savez(
        run.out / "actions.npz",
        **vars(actions.train(pictures + winking, openface, labels, actions.Plan(steps=run.action_steps))),
    )
    return pictures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--scratch", type=Path, default=Path("build/training"))
    parser.add_argument("--peer-python", type=Path, default=Path(".peer/bin/python"), help="has MediaPipe")
    parser.add_argument("--without-ravdess", type=Path, metavar="MODEL", help="also write this model")
    parser.add_argument(
        "--folds", action="store_true", help="also print the figures that settings are chosen by"
    )
    given = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    given.scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (SHIPPED / "shape.npz").exists():  # Every stored model depends on it, so it is never learnt anew.
        learn_shape(given.data, SHIPPED / "shape.npz")
    with closing(Teacher(given.peer_python, given.data.parent / "peers/face_landmarker.task")) as teacher:
        pictures = train_all(Run(given.data, SOURCES, teacher, given.scratch, SHIPPED))
    if given.without_ravdess:
        train_model(
            pictures[~pictures.of("ravdess")], (SHIPPED / "net.onnx").read_bytes(), given.without_ravdess
        )
    if given.folds:
        folds.report(pictures)


if __name__ == "__main__":
    main()
