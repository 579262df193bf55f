"""Rank-1 and the open set on the test people, with one neutral frontal picture of all 95 people enrolled."""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.capture.files import read_image
from edge.face.flow_model import Sketch, load_flow_model
from edge.identity import hsieh
from edge.identity.gallery import UNKNOWN, Gallery
from edge.identity.matching import FaceEncoder
from edge.messages import Frame, Scene, Stamp
from edge.pipeline import Stages
from edge.registration.mesh import Mesh
from edge.settings import Settings
from edge.study.datasets.labels import read_labels
from edge.tracking.stage import TrackingStage

EXPRESSIVE, SMILES, TURNED = (
    "expressive RAVDESS frames",
    "London frontal smiles",
    "London three-quarter views",
)
NEUTRAL = "neutral RAVDESS frames"
FLOW_SAMPLE = 10  # the paper's methods are tried on every tenth RAVDESS frame


@dataclass
class Probe:
    person: str
    kind: str
    scene: Scene

    @property
    def crop(self):
        return next((face.crop for face in self.scene.faces if face.status == "ok"), None)


def pictures(data):
    """Person, whether a test person, kind (None for the one to enroll) and path."""
    enrolled = set()
    for label in read_labels(data / "ravdess/labels.csv"):
        tested = int(label.subject.removeprefix("actor")) > 12
        frames = sorted(label.path.iterdir(), key=lambda path: int(path.stem))
        if label.expression == "neutral" and label.subject not in enrolled:
            enrolled.add(label.subject)
            yield label.subject, tested, None, frames[0]
        else:
            kind = NEUTRAL if label.expression == "neutral" else EXPRESSIVE
            yield from ((label.subject, tested, kind, path) for path in frames)
    for label in read_labels(data / "london/labels.csv"):
        if "profile" not in (view := label.other["view"]):
            kind = TURNED if view != "front" else None if label.expression == "neutral" else SMILES
            yield label.subject, int(label.subject) % 3 == 0, kind, label.path


def share(flags):
    return f"{sum(flags)}/{len(flags)} = {np.mean(flags):.1%}"


def by_kind(title, probes, flags):
    print(title)
    for kind in (EXPRESSIVE, NEUTRAL, SMILES, TURNED):
        if chosen := [flag for probe, flag in zip(probes, flags, strict=True) if probe.kind == kind]:
            print(f"  {kind}: {share(chosen)}")


def closed_set(resting, probes, describer):
    names = np.array(list(resting))
    rows = np.array([describer.row(crop) for crop in resting.values()])
    likeness = np.array([rows @ describer.query(p.crop) if p.crop else np.zeros(len(rows)) for p in probes])
    people, seen = np.array([probe.person for probe in probes]), likeness.any(1)
    by_kind(f"Rank-1 among {len(names)}", probes, seen & (names[likeness.argmax(1)] == people))
    tested = np.isin(names, people)
    right = seen & (names[tested][likeness[:, tested].argmax(1)] == people)
    by_kind(f"Rank-1 among the {tested.sum()} test people alone", probes, right)

    same_set = np.char.startswith(names, "actor") == np.char.startswith(people, "actor")[:, None]
    pairs = likeness[same_set & tested & (names != people[:, None])]
    print(
        f"Strangers from one studio named by a gallery of one: {share(pairs >= describer.metric.threshold)}"
    )
    return likeness


def with_flow(resting, probes, likeness, describer):
    model, names = load_flow_model(), list(resting)
    subjects = [hsieh.Subject.of(Sketch.of(describer.view(crop)), model) for crop in resting.values()]
    sample = [at for at, p in enumerate(probes) if p.kind in (SMILES, TURNED) or at % FLOW_SAMPLE == 0]
    right = {method: [] for method in ("default", *hsieh.METHODS, "default fused with image")}
    for at in (sample := [at for at in sample if probes[at].crop and probes[at].kind != NEUTRAL]):
        shortlist = np.argsort(-likeness[at])[: hsieh.RANKED]
        face = Sketch.of(describer.view(probes[at].crop))
        evidence = hsieh.procedure_2(face, [subjects[each] for each in shortlist], model)
        scores = [likeness[at, shortlist], *map(evidence.by, hsieh.METHODS)]
        scores.append(hsieh.Evidence(scores[0], evidence.image).integrated())
        for flags, each in zip(right.values(), scores, strict=True):
            flags.append(names[shortlist[each.argmax()]] == probes[at].person)
    for method, flags in right.items():
        by_kind(f"Rank-1 in the shortlist of ten, {method}", [probes[at] for at in sample], flags)


def open_set(resting, probes, describer, start):
    left_out = sorted({probe.person for probe in probes})[start::2]
    with tempfile.TemporaryDirectory() as folder:
        for name in resting.keys() - left_out:
            Gallery(folder).enroll(name, (resting[name],), describer.row)
        stage = Stages(Settings(gallery=folder)).identity()
        answers = [next((each.name for each in stage.step(probe.scene)), UNKNOWN) for probe in probes]
    pairs = list(zip(probes, answers, strict=True))
    strangers = [(probe, answer != UNKNOWN) for probe, answer in pairs if probe.person in left_out]
    enrolled = [(probe, answer == probe.person) for probe, answer in pairs if probe.person not in left_out]
    print(f"Left out: every second test person, from {left_out[0]}")
    by_kind(f"Strangers named: {share([flag for _, flag in strangers])}", *zip(*strangers, strict=True))
    frontal = [flag for probe, flag in enrolled if probe.kind != TURNED]
    by_kind(
        f"Enrolled people's frontal pictures named rightly: {share(frontal)}", *zip(*enrolled, strict=True)
    )
    wrong = [answer not in (probe.person, UNKNOWN) for probe, answer in pairs if probe.person not in left_out]
    print(f"Enrolled people given another's name: {share(wrong)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--flow", action="store_true", help="also try the paper's methods on the shortlist")
    arguments = parser.parse_args()
    tracking, describer = TrackingStage(Settings(faces=1)), FaceEncoder(Mesh)
    resting, probes = {}, []
    for person, tested, kind, path in pictures(arguments.data):
        if tested or kind is None:
            scene = tracking.step(Frame(Stamp(str(path), "main", 0, 0.0, True), pixels=read_image(path)))
            if kind is None:
                resting[person] = scene.faces[0].crop
            else:
                probes.append(Probe(person, kind, scene))
    print(f"{sum(probe.crop is None for probe in probes)} of {len(probes)} show no face to trust: wrong.")
    likeness = closed_set(resting, probes, describer)
    for start in (1, 0):
        open_set(resting, probes, describer, start)
    if arguments.flow:
        with_flow(resting, probes, likeness, describer)


if __name__ == "__main__":
    main()
