"""The training data: every picture's crop and landmarks, tracked once and kept in a scratch folder."""

import csv
import pickle
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.face.pose import angles, fit_rigid
from edge.face.shape import load_shape
from edge.messages import Array, Crop, Frame, Stamp
from edge.settings import EXPRESSIONS, Settings
from edge.tracking.stage import TrackingStage

VALIDATION_ACTORS = ("actor09", "actor10", "actor11", "actor12")


@dataclass
class Example:
    """`split` is train or validation; test people are never loaded. `target` holds vote shares.

    `turn` is the yaw and pitch that the simulator gave a picture whose `view` is "simulated".
    """

    source: str
    split: str
    subject: str
    clip: str
    target: Array
    view: str = "front"
    crop: Crop | None = None
    status: str = "no_face"
    turn: tuple[float, float] = (0.0, 0.0)

    @property
    def pose(self) -> tuple[float, float, float]:
        return angles(fit_rigid(self.crop.points, load_shape().mean).rotation)

    @property
    def kind(self) -> str:
        return self.source + " turned" * (self.view == "simulated")


def _table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def _one_hot(expression: str) -> Array:
    return np.eye(len(EXPRESSIONS), dtype=np.float32)[EXPRESSIONS.index(expression)]


def london(data: Path) -> Iterator[tuple[Example, Array]]:
    for row in _table(data / "london/labels.csv"):
        number = int(row["subject"])
        if number % 3 and "profile" not in row["view"]:
            split = "validation" if number % 4 == 0 else "train"
            expression = _one_hot(row["expression"])
            example = Example("london", split, row["subject"], row["path"], expression, row["view"])
            yield example, cv2.imread(str(data / "london" / row["path"]))


def ravdess(data: Path) -> Iterator[tuple[Example, Array]]:
    for row in _table(data / "ravdess/labels.csv"):
        if int(row["subject"].removeprefix("actor")) <= 12:
            split = "validation" if row["subject"] in VALIDATION_ACTORS else "train"
            for path in sorted((data / "ravdess" / row["path"]).iterdir(), key=lambda path: int(path.stem)):
                example = Example("ravdess", split, row["subject"], row["path"], _one_hot(row["expression"]))
                yield example, cv2.imread(str(path))


def ferplus(data: Path) -> Iterator[tuple[Example, Array]]:
    with zipfile.ZipFile(data / "ferplus/images.zip") as images:
        for row in _table(data / "ferplus/votes.csv"):
            votes = np.array([int(row[name]) for name in EXPRESSIONS], np.float32)
            if row["split"] != "test" and votes.sum() > 5:
                example = Example("ferplus", row["split"], row["path"], row["path"], votes / 10)
                yield (
                    example,
                    cv2.imdecode(np.frombuffer(images.read(row["path"]), np.uint8), cv2.IMREAD_COLOR),
                )


SOURCES = {"london": london, "ravdess": ravdess, "ferplus": ferplus}


def tracked(source: str, data: Path, scratch: Path) -> list[Example]:
    """One set's examples with their crops."""
    kept = scratch / f"{source}.pickle"
    if not kept.exists():
        tracking = TrackingStage(Settings(faces=1))
        examples = []
        for example, pixels in SOURCES[source](data):
            for face in tracking.step(Frame(Stamp("", "main", 0, 0.0, still=True), pixels=pixels)).faces:
                example.crop, example.status = face.crop, face.status
            examples.append(example)
        kept.write_bytes(pickle.dumps(examples))
    return list(pickle.loads(kept.read_bytes()))
