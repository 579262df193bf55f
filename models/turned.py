"""Training faces photographed again by the simulator, with the head turned."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from faces import Example

from edge.face.pose import rotation
from edge.messages import Frame, Stamp
from edge.settings import Settings
from edge.simulation.camera import MOUNTS, Camera
from edge.simulation.head import build_head
from edge.simulation.motion import Posture
from edge.simulation.skin import Portrait
from edge.tracking.stage import TrackingStage

POSES = 3
_CLOSE_UP = replace(MOUNTS["fixed"], distance=600)


@dataclass
class _Held:
    posture: Posture

    def at(self, time: float) -> Posture:
        return self.posture


def turned(examples: list[Example]) -> list[Example]:
    """For one frame from the middle of each clip, and each frontal portrait, a few random poses."""
    random, tracking = np.random.default_rng(0), TrackingStage(Settings(faces=1))
    clips: dict[str, list[Example]] = {}
    for example in examples:
        if example.crop and example.view == "front":
            clips.setdefault(example.clip, []).append(example)
    made = []
    for frames in clips.values():
        example = frames[round((len(frames) - 1) * random.uniform(0.3, 0.7))]
        portrait = Portrait(cv2.cvtColor(example.crop.pixels, cv2.COLOR_GRAY2BGR), example.crop.points)
        head = build_head(portrait, portrait, random)
        for _ in range(POSES):
            act = _Held(Posture(rotation(*random.uniform(-1, 1, 3) * (42, 40, 10)), np.zeros(3), 1.0))
            jpeg = Camera(_CLOSE_UP, (320, 320), head, act, random).capture(0.0, random)
            for face in tracking.step(Frame(Stamp("", "main", 0, 0.0, still=True), jpeg=jpeg)).faces:
                made.append(replace(example, view="simulated", crop=face.crop, status=face.status))
    return made
