"""The training data: every picture's crop and landmarks, tracked once and kept in a scratch folder."""

import csv
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.face.pose import angles, fit_rigid
from edge.face.shape import load_shape
from edge.messages import Array, Crop, Face, Frame, Stamp
from edge.settings import EXPRESSIONS, Settings
from edge.tracking.quality import Visibility
from edge.tracking.stage import TrackingStage
from faces.teacher import Teacher

VALIDATION_ACTORS = ("actor09", "actor10", "actor11", "actor12")
VALIDATION_SITTER = "person05"
_UPRIGHT = 70  # every training face is, so more roll than this is a wrong fit
_FRONTAL = 22  # degrees within which the teacher is believed
_FILLS_CROP = 0.8  # every RAVDESS face is taller than this share of its picture


@dataclass
class Example:
    """`split` is train or validation; test people are never loaded. `target` holds vote shares.

    `target` is all zero for a face of which it is only known that it does not smile. `turn` is the yaw and
    pitch that the simulator or a marker asked for. `blendshapes` are the teacher's, where it saw the face.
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
    blendshapes: Array | None = None
    original: str | None = None

    @property
    def name(self) -> str:
        """Tells pictures apart, so that a simulated one can name its `original`."""
        return f"{self.clip} {zlib.crc32(self.crop.pixels.tobytes())}"

    @property
    def pose(self) -> tuple[float, float, float]:
        return angles(fit_rigid(self.crop.points, load_shape().mean).rotation)

    @property
    def kind(self) -> str:
        return self.source + " turned" * (self.view == "simulated")

    @property
    def is_posed(self) -> bool:
        """Whether it is from a set that has several pictures of each person."""
        return self.source in ("london", "ravdess", "pointing")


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


def pointing(data: Path) -> Iterator[tuple[Example, Array]]:
    """The set has no expression labels, so `neutral` is our assumption."""
    for row in _table(data / "pointing/labels.csv"):
        if row["split"] == "train":
            turn = float(row["target_yaw"]), float(row["target_pitch"])
            view = "front" if max(map(abs, turn)) <= 15 else "turned"
            split = "validation" if row["subject"] == VALIDATION_SITTER else "train"
            sitting = f"{row['subject']}/{row['series']}"
            example = Example(
                "pointing", split, row["subject"], sitting, _one_hot("neutral"), view, turn=turn
            )
            yield example, cv2.imread(str(data / "pointing" / row["path"]))


def genki(data: Path) -> Iterator[tuple[Example, Array]]:
    with zipfile.ZipFile(data / "genki/images.zip") as images:
        rows = [row for row in _table(data / "genki/labels.csv") if row["split"] == "train"]
        for number, row in enumerate(rows):
            target = _one_hot("happiness") * int(row["smile"])
            split, turn = "train" if number % 5 else "validation", (float(row["yaw"]), float(row["pitch"]))
            yield (
                Example("genki", split, row["path"], row["path"], target, turn=turn),
                cv2.imdecode(np.frombuffer(images.read(row["path"]), np.uint8), cv2.IMREAD_COLOR),
            )


SOURCES = {"london": london, "ravdess": ravdess, "pointing": pointing, "genki": genki, "ferplus": ferplus}


def trusting_tracker() -> TrackingStage:
    """The product's tracker without the quality network, which is learnt from what this one finds."""
    return TrackingStage(Settings(faces=1), judge=lambda crop: Visibility())


def surroundings(
    pictures: Iterable[tuple[Example, Array]], tracking: TrackingStage
) -> list[tuple[Array, tuple[float, ...]]]:
    """The training photographs in grey, with the box of each face."""
    return [
        (cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), face.box)
        for example, pixels in pictures
        if example.split == "train" and (face := find_face(tracking, pixels=pixels))
    ]


def find_face(tracking: TrackingStage, **picture: Array | bytes) -> Face | None:
    faces = tracking.step(Frame(Stamp("", "main", 0, 0.0, still=True), **picture)).faces
    return faces[0] if faces and abs(faces[0].pose[2]) < _UPRIGHT else None


def _is_misfitted(example: Example, face: Face, pixels: Array) -> bool:
    """With no quality network yet, the mesh lands on one eye and cheek in about 1% of tight crops.

    A quality network that is shown those as clear faces lets the tracker make the same mistake.
    """
    return example.source == "ravdess" and face.box[3] < _FILLS_CROP * len(pixels)


def tracked(
    pictures: Iterable[tuple[Example, Array]], tracking: TrackingStage, teacher: Teacher | None = None
) -> list[Example]:
    """The examples that show a face, with their crops and what the teacher makes of the frontal ones."""
    examples = []
    for example, pixels in pictures:
        if (face := find_face(tracking, pixels=pixels)) and not _is_misfitted(example, face, pixels):
            example.crop, example.status = face.crop, face.status
            if teacher and example.view == "front" and max(map(abs, face.pose[:2])) < _FRONTAL:
                example.blendshapes = teacher.blendshapes(pixels, face.box)
            examples.append(example)
    return examples
