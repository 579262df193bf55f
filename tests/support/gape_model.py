"""A model that knows the drawn gape of `study_takes.picture`, which the shipped models need not."""

import itertools

import cv2

import edge
from tests.support.study_takes import picture


def train_on_gapes(folder, portrait, closed, gaping, classes=None):
    """Writes mine.onnx, and its pictures: 00.png is person 0 with a closed mouth, and 01.png gapes."""
    labels = ["path,subject,expression"]
    for person, (gape, label) in itertools.product(range(3), enumerate((closed, gaping))):
        cv2.imwrite(folder / f"{person}{gape}.png", picture(portrait, person, gape))
        labels.append(f"{person}{gape}.png,p{person},{label}")
    (folder / "labels.csv").write_text("\n".join(labels))
    edge.train(
        folder / "labels.csv", folder / "mine.onnx", classes=classes, features="hog", cache=folder / "cache"
    )
