"""Worst angle error of each firmware's synthetic stream, and the drift of fused yaw over ten minutes."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support.imu_boards import RATES, follow, head, lines

for firmware in RATES:
    duration = 600 if firmware in ("factory", "m0", "artemis") else 60
    poses = follow(firmware, lines(firmware, duration))
    errors = np.abs([pose - head(at) for at, pose in poses])
    minute = errors[: np.searchsorted([at for at, _ in poses], 60)]
    print(f"{firmware:<14} first minute {minute.max():.2f}°, worst in {duration} s {errors.max(0).round(2)}°")
