"""One query against a gallery of 1,000 and one of 10. Needs no data: the other people are random textures."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from skimage.data import astronaut

from edge.identity.gallery import Gallery, entry_file
from edge.identity.matching import FaceEncoder
from edge.messages import Frame, Stamp
from edge.model.calibration import Calibration
from edge.pipeline import Stages
from edge.registration.mesh import Mesh
from edge.settings import IDENTITY_METHODS, Settings
from edge.tracking.stage import TrackingStage

SIZES = (10, 1000)


def fill(folder, crop, size):
    random = np.random.default_rng(0)
    for number in range(1, size):
        pixels = cv2.GaussianBlur(random.integers(0, 256, crop.pixels.shape, np.uint8), (0, 0), 1.5)
        Calibration((replace(crop, pixels=pixels),), str(number)).save(folder / entry_file(str(number)))
    Gallery(folder).enroll("Eileen", (crop,), FaceEncoder(Mesh).row)


def compare(title, works, rounds, clock=time.process_time):
    """The two sizes take turns, so that a noisy machine slows both."""
    times = np.zeros((rounds + 1, len(works)))
    for row in times:
        for column, work in enumerate(works):
            began = clock()
            work()
            row[column] = clock() - began
    small, large = 1000 * np.median(times[1:], axis=0)
    print(f"{title}: {small:.2f} ms against 10, {large:.2f} ms against 1,000, {large / small:.2f} times")


def main():
    portrait = astronaut()[..., ::-1].copy()
    scene = TrackingStage(Settings()).step(Frame(Stamp("", "main", 0, 0.0, still=True), pixels=portrait))
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(size)) for size in SIZES]
        for folder, size in zip(folders, SIZES, strict=True):
            fill(folder, scene.faces[0].crop, size)
        for method in IDENTITY_METHODS:
            stages = [
                Stages(Settings(gallery=folder, identity_method=method)).identity() for folder in folders
            ]
            assert all(stage.step(scene)[0].name == "Eileen" for stage in stages)
            queries = [lambda stage=stage: stage.step(scene) for stage in stages]
            compare(f"a tracked face, {method}", queries, 200 if method == "default" else 10)
        cv2.imwrite(picture := f"{scratch}/portrait.png", portrait)
        command = [sys.executable, "-m", "edge", "analyze", picture, "--gallery"]
        runs = [
            lambda at=at: subprocess.run([*command, at], check=True, capture_output=True) for at in folders
        ]
        compare("all of `edge analyze` on one picture", runs, 3, time.perf_counter)


if __name__ == "__main__":
    main()
