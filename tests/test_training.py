"""The scripts that make the shipped weights, on a handful of pictures. They need the `train` extra."""

from importlib import import_module
from itertools import islice

import cv2
import numpy as np
import pytest

import edge
from edge.model.actions import ActionHead
from edge.model.classifier import open_session
from edge.settings import ACTIONS
from edge.tracking.quality import judge
from tests.conftest import ROOT


class RandomTeacher:
    def blendshapes(self, pixels, box):
        return np.random.default_rng(int(pixels.sum())).random(16, np.float32)


def test_one_run_makes_every_weight(data, portrait, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(ROOT / "models")
    train = import_module("train")
    monkeypatch.setattr("faces.turned._WILD_FACES", {"ferplus": 2, "genki": 2})
    parts = {
        "london": (0, 12, 1),
        "ravdess": (0, 560, 40),
        "pointing": (0, 93, 3),
        "genki": (0, 12, 1),
        "ferplus": (28000, 29000, 12),
    }
    sources = {
        name: lambda data, name=name: islice(train.SOURCES[name](data), *parts[name]) for name in parts
    }
    train.train_all(train.Run(data, sources, RandomTeacher(), tmp_path, tmp_path, 2, 2, 5))

    (row,) = edge.Pipeline(model=tmp_path / "default-3.model.onnx").process(portrait)
    assert sum(row[name] for name in edge.settings.EXPRESSIONS) == pytest.approx(1, abs=1e-5)
    head = ActionHead(**np.load(tmp_path / "actions.npz"))
    assert np.isfinite(head.read(np.ones(head.first.shape[1]))[: len(ACTIONS)]).all()
    quality = open_session((tmp_path / "quality.onnx").read_bytes())
    assert quality.run(None, {"view": np.ones((1, 1, 64, 64), np.float32)})[0].sum() == pytest.approx(
        1, abs=1e-3
    )


def test_a_mesh_on_half_a_face_is_not_learnt_from(data, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "models")
    examples = import_module("faces.examples")
    clip = "actor07/01-01-03-01-01-01-07"
    pictures = [
        (examples.Example("ravdess", "train", "actor07", clip, np.zeros(7)), cv2.imread(str(path)))
        for path in (data / "ravdess" / clip).iterdir()
    ]
    kept = examples.tracked(pictures, examples.trusting_tracker())
    assert len(kept) > len(pictures) / 2
    assert all(judge(example.crop).clear > 0.5 for example in kept)
