"""Training faces photographed again by the simulator, with the head turned."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.face.pose import rotation
from edge.messages import Frame, Stamp
from edge.settings import Settings
from edge.simulation.camera import MOUNTS, SimulatedCamera
from edge.simulation.head import build_head
from edge.simulation.motion import Posture
from edge.simulation.skin import Portrait
from edge.tracking.stage import TrackingStage
from faces import Example

WILD_FACES = 1000
_REACH = (42, 42, 10)
_NODS = 0.4  # the share of poses that are mainly pitch, which no real picture here has
_CLOSE_UP = replace(MOUNTS["fixed"], distance=600)


@dataclass
class _Held:
    posture: Posture

    def at(self, time: float) -> Posture:
        return self.posture


def _is_clear_and_frontal(example: Example) -> bool:
    yaw, pitch, _ = example.pose
    return example.split == "train" and example.target.max() > 0.65 and max(abs(yaw), abs(pitch + 4)) < 10


def _sitters(examples: list[Example], random: np.random.Generator) -> Iterator[tuple[Example, int]]:
    """The pictures to turn, and in how many poses: each portrait, the middle of each clip, and some FER+."""
    clips: dict[str, list[Example]] = {}
    for example in examples:
        if example.view == "front" and example.source != "ferplus":
            clips.setdefault(example.clip, []).append(example)
    for frames in clips.values():
        acted = frames[0].source == "ravdess"
        for _ in range(3 if acted and frames[0].target[0] else 1):
            yield frames[round((len(frames) - 1) * random.uniform(0.3, 0.7))], 3 if acted else 8
    wild = [each for each in examples if each.source == "ferplus" and _is_clear_and_frontal(each)]
    yield from [(wild[at], 2) for at in random.choice(len(wild), WILD_FACES, replace=False)]


def turned(examples: list[Example]) -> list[Example]:
    random, tracking, made = np.random.default_rng(0), TrackingStage(Settings(faces=1)), []
    for example, poses in list(_sitters(examples, random)):
        portrait = Portrait(cv2.cvtColor(example.crop.pixels, cv2.COLOR_GRAY2BGR), example.crop.points)
        head = build_head(portrait, portrait, random)
        for _ in range(poses):
            yaw, pitch, roll = random.uniform(-1, 1, 3) * _REACH
            if random.random() < _NODS:
                yaw, pitch = yaw / 5, np.sign(pitch) * random.uniform(20, _REACH[1])
            act = _Held(Posture(rotation(yaw, pitch, roll), np.zeros(3), 1.0))
            jpeg = SimulatedCamera(_CLOSE_UP, (320, 320), head, act, random).capture(0.0, random)
            for face in tracking.step(Frame(Stamp("", "main", 0, 0.0, still=True), jpeg=jpeg)).faces:
                seen = {"crop": face.crop, "status": face.status, "turn": (yaw, pitch)}
                made.append(replace(example, view="simulated", **seen))
    return made
