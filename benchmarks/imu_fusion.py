"""The worst angle error on each simulated board: the median over ten runs, and the worst run."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from edge.simulation.devices.boards import BOARDS
from tests.support.imu_boards import follow, head, lines

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seconds", type=float, default=600)
parser.add_argument("--runs", type=int, default=10)
given = parser.parse_args()

for firmware in BOARDS:
    fused = firmware in ("factory", "m0", "artemis")
    worst = []
    for seed in range(given.runs if fused else 1):
        poses = follow(firmware, lines(firmware, given.seconds if fused else 60, seed=seed))
        errors = np.abs([pose - head(at) for at, pose in poses])
        minute = errors[: np.searchsorted([at for at, _ in poses], 60)]
        worst.append([minute[:, 0].max(), errors[:, 0].max(), errors[:, 1:].max()])
    names = ("yaw in the first minute", "yaw in all", "pitch and roll")
    figures = zip(names, np.median(worst, axis=0), np.max(worst, axis=0), strict=True)
    print(
        f"{firmware:<14}", "; ".join(f"{name} {median:.2f}° ({most:.2f}°)" for name, median, most in figures)
    )
