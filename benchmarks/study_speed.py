"""The study's speed: `lbp` beside scikit-image, every pair of methods live, and a rerun from the cache.

python benchmarks/study_speed.py takes

`takes` is a folder from `edge simulate` with at least two people.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import local_binary_pattern
from sklearn.linear_model import LogisticRegression

import edge
from edge.face.lbp import BINS, lbp_histogram
from edge.features import FEATURES
from edge.messages import Frame
from edge.model.classifier import Recipe, save_model
from edge.recording.reader import Recording
from edge.registration import REGISTRATIONS
from edge.resting import resting_features
from edge.settings import EXPRESSIONS
from edge.study.datasets.dataset import FIXED, load_dataset
from edge.study.training.fitting import DEFAULT_WINDOW


def cpu(function, repeats=1):
    function()
    start = time.process_time()
    for _ in range(repeats):
        function()
    return (time.process_time() - start) / repeats


def lbp(image):
    def theirs():
        codes = local_binary_pattern(image, 8, 1, "nri_uniform").astype(np.uint8)
        cells = (cell for row in np.array_split(codes, 5) for cell in np.array_split(row, 5, axis=1))
        return [np.bincount(cell.ravel(), minlength=BINS) for cell in cells]

    ours, whole = cpu(lambda: lbp_histogram(image), 2000), cpu(theirs, 200)
    codes = cpu(lambda: local_binary_pattern(image, 8, 1, "nri_uniform"), 200)
    print(
        f"lbp with its histograms: {1000 * ours:.3f} ms, {whole / ours:.1f} times scikit-image's speed",
        end="",
    )
    print(f" ({codes / ours:.1f} times that of its codes alone)", flush=True)


def current(family):
    """Not the methods that are kept for stored models."""
    return [name for name in family.names() if not name[-1].isdigit()]


def pairs(frames, crop, folder):
    """Each pair through the whole pipeline from JPEG, with a head of the right size."""
    print(
        "\nMilliseconds a frame; 33 keeps up with 30 fps\n",
        " " * 13,
        *(f"{n:>6}" for n in current(REGISTRATIONS)),
    )
    for features in current(FEATURES):
        row = []
        for registration in current(REGISTRATIONS):
            recipe = Recipe(
                registration, features, EXPRESSIONS, DEFAULT_WINDOW * FEATURES[features]().dynamic
            )
            head = LogisticRegression().fit(np.tile(resting_features(recipe, [crop]), (7, 1)), range(7))
            save_model(folder / "pair.onnx", recipe, head)
            pipeline = edge.Pipeline(model=folder / "pair.onnx")
            for frame in frames[:3]:  # compiles
                pipeline.step(frame)
            pipeline.reset()
            start = time.perf_counter()
            rows = [row for frame in frames for row in pipeline.step(frame)]
            row.append(1000 * (time.perf_counter() - start) / len(frames))
            assert rows[-1]["status"] == "ok"
        print(f"{features:14}", *(f"{milliseconds:6.1f}" for milliseconds in row), flush=True)


def commands(takes, folder):
    listed = folder / "labels.csv"
    rows = (f'"{take.clips[FIXED].path}",{take.subject},{take.expression}\n' for take in takes)
    listed.write_text("path,subject,expression\n" + "".join(rows), encoding="utf-8")

    def run(*arguments):
        before = os.times()
        command = [sys.executable, "-m", "edge", *arguments, listed, "--cache", folder / "cache", "--force"]
        subprocess.run(command, check=True, capture_output=True)
        spent = np.subtract(os.times(), before)
        return spent[4], spent[2] + spent[3]

    first, second = (run("evaluate", "--out", folder / "report") for _ in range(2))
    trained = run("train", "--out", folder / "model.onnx")
    print(f"\n{len(takes)} takes")
    for name, (wall, used) in {"evaluate": first, "evaluate again": second, "then train": trained}.items():
        print(f"  {name}: {wall:.1f} s, {used:.1f} s of CPU")
    print(
        f"  The rerun took {second[0] / first[0]:.2f} of the time and {second[1] / first[1]:.2f} of the CPU",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("takes", type=Path)
    parser.add_argument("--people", type=int, nargs="*", default=[2], help="the sizes of study to time")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    takes = load_dataset(arguments.takes)
    turning = next(take for take in takes if take.motion == "yaw")
    messages = Recording(turning.clips[FIXED].path).messages()
    frames = [message for message in messages if isinstance(message, Frame) and message.stamp.camera == FIXED]
    pipeline = edge.Pipeline(model="eyes-lbp")
    pipeline.step(frames[0])
    lbp(pipeline.scene.faces[0].view.image)
    with tempfile.TemporaryDirectory() as folder:
        pairs(frames, pipeline.scene.faces[0].crop, Path(folder))
    people = sorted({take.subject for take in takes})
    for count in arguments.people:
        with tempfile.TemporaryDirectory() as folder:
            commands([take for take in takes if take.subject in people[:count]], Path(folder))


if __name__ == "__main__":
    main()
