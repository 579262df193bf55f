"""Learn edge_weights/identity.npz from the training people: `python models/train_identity.py`.

Everything stored is a mean or a covariance over many people.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from faces.examples import SOURCES, Example, tracked, trusting_tracker

from edge.face.flow_model import WEIGHTS, FlowModel, Sketch
from edge.face.render import rasterize
from edge.face.shape import load_shape
from edge.identity.descriptor import Metric, Texture, texture_of
from edge.messages import Array, Crop, View
from edge.registration.mesh import Mesh
from edge.study.identity.flows import fit_flow_model, intra_person_flows, universal_face

FRAME_STEP, WILD_STEP, FLOWS_EACH = 4, 4, 40
ACTOR_WEIGHT = 4  # an actor shows seven expressions, and a London sitter two
# What is whitened away, beside the changes within a person seen from the front.
TURNED, BETWEEN_PEOPLE, WILD, RIDGE = 0.7, 0.5, 1.0, 0.25
STRANGERS_NAMED = 0.01  # half of what is promised, since twelve people give only a rough estimate
FOLDS = 3


@dataclass
class Person:
    """The first picture is the resting face. `spoiled` are the same pictures under a poor camera."""

    source: str
    examples: list[Example]
    clean: list[Texture]
    spoiled: list[Texture]


def view_of(crop: Crop) -> View:
    return Mesh().register(crop, 0.0)


def texture(crop: Crop) -> Texture:
    return texture_of(view_of(crop), crop)


def spoil(crop: Crop, random: np.random.Generator) -> Crop:
    """Light from another side, another exposure, fewer pixels, noise and JPEG."""
    points, width = crop.points.astype(np.float32), float(np.ptp(crop.points[:, 0]))
    _, depth = rasterize(points, load_shape().triangles, points, *crop.pixels.shape)
    down, across = np.gradient(cv2.GaussianBlur(np.minimum(depth, points[:, 2].max()), (0, 0), width / 40))
    facing = 1 / np.sqrt(1 + across**2 + down**2)
    lit = np.maximum(facing * (1 + across * random.normal(0, 0.45) + down * random.normal(0, 0.45)), 0)
    light = crop.pixels / 255 * (0.3 + lit) / (0.3 + facing) * random.uniform(0.4, 1.05)
    scale = min(36 * (160 / 36) ** random.random() / width, 1)
    pixels = 255 * light.clip(0, 1) ** np.exp(random.normal(0, 0.25))
    pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    pixels = (pixels + random.normal(0, random.uniform(0, 4), pixels.shape)).clip(0, 255).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 95))])
    moved = (points + 0.5 + random.normal(0, 0.004 * width, 3)) * scale - 0.5
    return Crop(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), moved.astype(np.float32))


def gather(data: Path) -> list[Person]:
    random, people = np.random.default_rng(0), []
    for source, step in (("london", 1), ("ravdess", FRAME_STEP)):
        by_subject = defaultdict(list)
        for example in tracked(SOURCES[source](data), trusting_tracker()):
            if example.status == "ok":
                by_subject[example.subject].append(example)
        for examples in by_subject.values():
            examples = sorted(examples, key=lambda each: (not each.target[0], each.view != "front"))[::step]
            clean = [texture(each.crop) for each in examples]
            people.append(
                Person(source, examples, clean, [texture(spoil(each.crop, random)) for each in examples])
            )
    return people


def moments(rows: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The weighted mean, and the mean outer product."""
    weights = np.ones(len(rows)) if weights is None else np.asarray(weights)
    roots = np.sqrt(weights / weights.sum()).astype(np.float32)
    scaled = np.asarray(rows) * roots[:, None]
    return roots @ scaled, scaled.T @ scaled


def fit_metric(people: list[Person], wild: tuple[Array, Array]) -> Metric:
    """`wild` are the moments of thousands of faces under every kind of light: they stand for other labs."""
    frontal, changes, weights, turns, resting = [], [], [], [], []
    for person in people:
        rest, weight = person.clean[0].halves, ACTOR_WEIGHT if person.source == "ravdess" else 1
        resting += [*rest, *person.spoiled[0].halves]
        fronts = sum(example.view == "front" for example in person.examples)
        for example, each in zip(person.examples * 2, person.clean + person.spoiled, strict=True):
            if example.view == "front":
                frontal += [*each.halves]
                changes += [*(each.halves - rest)]
                weights += [weight / fronts] * 2
            else:
                turns.append(each.shares @ (each.halves - rest))
    mean = np.average(frontal, 0, weights).astype(np.float32)
    turned, turn_product = moments(turns)
    covariance = moments(changes, weights)[1] + TURNED * (turn_product - np.outer(turned, turned))
    covariance += BETWEEN_PEOPLE * moments(resting - mean)[1]
    covariance += WILD * (wild[1] - np.outer(wild[0], mean) - np.outer(mean, wild[0]) + np.outer(mean, mean))
    variances, axes = np.linalg.eigh(covariance)
    whitening = axes / np.sqrt(1 + variances / (RIDGE * variances.mean())) @ axes.T
    return Metric(mean, turned, whitening[np.tril_indices_from(whitening)], 0, 0)


def trials(metric: Metric, people: list[Person], spoiled: bool = False) -> tuple[Array, Array, Array]:
    """For each picture but the enrolled ones: its likeness to its owner, to the others, and if frontal."""
    rows = np.array([metric.describe(person.clean[0]) for person in people])
    own, others, frontal = [], [], []
    for index, person in enumerate(people):
        textures = person.spoiled if spoiled else person.clean
        likeness = np.array([metric.query(each) for each in textures[1:]]) @ rows.T
        own += [*likeness[:, index]]
        others += [*np.sort(np.delete(likeness, index, 1))]
        frontal += [example.view == "front" for example in person.examples[1:]]
    return np.array(own), np.array(others), np.array(frontal)


def strangers_named(others: Array, threshold: float, margin: float) -> float:
    return np.mean(others[:, -1] >= np.maximum(threshold, others[:, -2] + margin))


def limits(people: list[Person], wild: tuple[Array, Array]) -> tuple[float, float]:
    """Set on the actors with a metric that knows only London.

    Strangers who share a camera and lamps that the metric has never seen are the most alike, and that is the
    case in every user's lab. The threshold guards a gallery of one, and the margin a larger one.
    """
    london = [person for person in people if person.source == "london"]
    actors = [person for person in people if person.source == "ravdess"]
    own, others, _ = trials(fit_metric(london, wild), actors)
    threshold = float(np.quantile(others, 1 - STRANGERS_NAMED))
    margin = next(
        m for m in np.arange(0, 1, 0.005) if strangers_named(others, threshold, m) <= STRANGERS_NAMED
    )
    print(f"threshold {threshold:.3f}, margin {margin:.3f}")
    print(
        f"an unseen studio: {np.mean(own >= np.maximum(threshold, others[:, -1] + margin)):.1%} named rightly"
    )
    return threshold, float(margin)


def validate(people: list[Person], wild: tuple[Array, Array], threshold: float, margin: float) -> None:
    results = defaultdict(list)
    for fold in range(FOLDS):
        held = people[fold::FOLDS]
        metric = fit_metric([person for index, person in enumerate(people) if index % FOLDS != fold], wild)
        for spoiled in (False, True):
            own, others, frontal = trials(metric, held, spoiled)
            named = own >= np.maximum(threshold, others[:, -1] + margin)
            wrong = others[:, -1] >= np.maximum(threshold, others[:, -2] + margin)
            outcomes = np.column_stack([own > others[:, -1], named, wrong])
            for name, chosen in (("frontal", frontal), ("three-quarter", ~frontal)):
                results[f"{name}, spoiled" if spoiled else name] += [*outcomes[chosen]]
    for name, outcomes in results.items():
        first, named, wrong = np.mean(outcomes, axis=0)
        print(f"held out, {name}: rank-1 {first:.1%}, named rightly {named:.1%}, strangers named {wrong:.1%}")


def learn_flows(people: list[Person]) -> FlowModel:
    """The prior's centres are each expression's mean flow in each set, at full and half strength."""
    resting = [Sketch.of(view_of(person.examples[0].crop)) for person in people]
    neutral, groups = universal_face(resting), defaultdict(list)
    for person, rest in zip(people, resting, strict=True):
        frontal = [example for example in person.examples[1:] if example.view == "front"]
        frontal = frontal[:: max(len(frontal) // FLOWS_EACH, 1)]
        flows = intra_person_flows(neutral, rest, [Sketch.of(view_of(example.crop)) for example in frontal])
        for example, flow in zip(frontal, flows, strict=True):
            groups[person.source, example.target.argmax()].append(flow)
    means = np.array([np.mean(flows, axis=0) for flows in groups.values()])
    model = fit_flow_model(neutral, np.concatenate(list(groups.values())))
    return replace(model, centres=np.vstack([means, means / 2, 0 * means[0]]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    people, examples = gather(arguments.data), tracked(SOURCES["ferplus"](arguments.data), trusting_tracker())
    chosen = [each for each in examples if each.split == "train" and each.status == "ok"][::WILD_STEP]
    textures = (texture(example.crop) for example in chosen)
    wild = moments(np.concatenate([each.halves for each in textures if each.shares.min() > 0.15]))
    threshold, margin = limits(people, wild)
    validate(people, wild, threshold, margin)
    metric = replace(fit_metric(people, wild), threshold=threshold, margin=margin)
    np.savez(WEIGHTS, **metric.arrays(), **learn_flows(people).arrays())
    print(f"{WEIGHTS.name}: {WEIGHTS.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
