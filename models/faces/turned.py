"""Training faces photographed again by the simulator, with the head turned."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.face.pose import rotation
from edge.simulation.camera import Mount, SimulatedCamera
from edge.simulation.head import build_head
from edge.simulation.motion import Posture
from edge.simulation.skin import Portrait
from edge.tracking.stage import TrackingStage
from faces.examples import Example, find_face

_WILD_FACES = {"ferplus": 700, "genki": 500}
_REACH = (42, 42, 10)
_NODS, _STILL = 0.35, 0.15  # the shares of poses that are mainly pitch, and nearly frontal
# In a 288 px frame, these give faces of 55 to 120 px. The fixed camera's side light is 0.45.
_FRAME, _DISTANCES, _SIDE_LIGHTS = (288, 288), (500, 1100), (0.1, 0.7)


@dataclass
class _Held:
    posture: Posture

    def at(self, time: float) -> Posture:
        return self.posture


def _is_clear_and_frontal(example: Example) -> bool:
    yaw, pitch, _ = example.pose
    agreed = example.source == "genki" or example.target.max() > 0.65
    return example.split == "train" and agreed and max(abs(yaw), abs(pitch + 4)) < 10


def _sitters(examples: list[Example], random: np.random.Generator) -> Iterator[tuple[Example, int]]:
    """The pictures to turn, and in how many poses: each portrait, each clip's middle, and some others."""
    clips: dict[str, list[Example]] = {}
    for example in examples:
        if example.view == "front" and example.source in ("ravdess", "london"):
            clips.setdefault(example.clip, []).append(example)
    for frames in clips.values():
        acted = frames[0].source == "ravdess"
        for _ in range(3 if acted and frames[0].target[0] else 1):
            yield frames[round((len(frames) - 1) * random.uniform(0.3, 0.7))], 3 if acted else 6
    for source, count in _WILD_FACES.items():
        wild = [each for each in examples if each.source == source and _is_clear_and_frontal(each)]
        yield from [(wild[at], 2) for at in random.permutation(len(wild))[:count]]


def turned(examples: list[Example], tracking: TrackingStage) -> list[Example]:
    """Each keeps the labels of its frontal `original`."""
    random, made = np.random.default_rng(0), []
    for example, poses in list(_sitters(examples, random)):
        portrait = Portrait(cv2.cvtColor(example.crop.pixels, cv2.COLOR_GRAY2BGR), example.crop.points)
        head = build_head(portrait, portrait, random)
        for _ in range(poses):
            yaw, pitch, roll = random.uniform(-1, 1, 3) * _REACH
            if (kind := random.random()) < _NODS:
                yaw, pitch = yaw / 5, np.sign(pitch) * random.uniform(20, _REACH[1])
            elif kind < _NODS + _STILL:
                yaw, pitch = yaw / 5, pitch / 5
            act = _Held(Posture(rotation(yaw, pitch, roll), np.zeros(3), 1.0))
            mount = Mount(random.uniform(*_DISTANCES), random.uniform(*_SIDE_LIGHTS), on_head=False)
            jpeg = SimulatedCamera(mount, _FRAME, head, act, random).capture(0.0, random)
            if face := find_face(tracking, jpeg=jpeg):
                seen = {"crop": face.crop, "status": face.status, "turn": (yaw, pitch)}
                made.append(replace(example, view="simulated", original=example.name, **seen))
    return made
