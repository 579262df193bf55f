"""One simulated take: two cameras and an IMU, each on a clock of its own, and the truth beside them."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.errors import UsageError
from edge.face.pose import angles
from edge.messages import Frame, ImuSample, Stamp
from edge.simulation.camera import MOUNTS, SimulatedCamera
from edge.simulation.head import Head
from edge.simulation.motion import Performance

FPS = 30
IMU_RATE = 50
SECONDS = (1.0, 60.0)
SIDES = (240, 4096)
_RATE_ERROR = 1e-3  # as between 29.97 and 30 frames a second
_STAMP_DELAY = (0.001, 0.004)  # seconds from the middle of an exposure to its timestamp
_IMU_DELAY = 0.01
_IMU_NOISE = 0.05  # degrees
_IMU_DRIFT = 0.05  # degrees of yaw a second


@dataclass(frozen=True)
class Staging:
    """What all takes of a study share. `size` is each camera's width and height."""

    size: tuple[int, int] = (640, 480)
    seconds: float = 1.5
    seed: int = 0

    def __post_init__(self) -> None:
        if not all(SIDES[0] <= side <= SIDES[1] for side in self.size):
            raise UsageError(f"Each side of --size must be from {SIDES[0]} to {SIDES[1]} pixels.")
        if not SECONDS[0] <= self.seconds <= SECONDS[1]:
            raise UsageError(f"--seconds must be from {SECONDS[0]:g} to {SECONDS[1]:g}, not {self.seconds}.")
        if self.seed < 0:
            raise UsageError(f"--seed must be 0 or more, not {self.seed}.")

    def random(self, *names: str) -> np.random.Generator:
        """Depends on the names alone, so that a take is the same whichever others are made with it."""
        return np.random.default_rng([self.seed, *"\0".join(names).encode()])


class SimulatedTake:
    def __init__(self, head: Head, subject: str, expression: str, motion: str, staging: Staging) -> None:
        self.staging, self.names = staging, (subject, expression, motion)
        self.act = Performance(motion, staging.seconds, staging.random(*self.names))
        self.cameras = {
            name: SimulatedCamera(mount, staging.size, head, self.act, staging.random(subject, name))
            for name, mount in MOUNTS.items()
        }
        # Nothing synchronises the cameras: up to half a frame apart, and at slightly different rates.
        clocks, frames = staging.random(*self.names, "clocks"), np.arange(round(staging.seconds * FPS))
        self.exposures = {
            name: (frames + clocks.uniform(0, 0.5)) / FPS * (1 + clocks.uniform(-1, 1) * _RATE_ERROR)
            for name in MOUNTS
        }

    def messages(self) -> Iterator[Frame | ImuSample]:
        """Both cameras' frames and the IMU's samples, in time order."""
        return heapq.merge(self._imu(), *map(self._frames, self.cameras), key=time_of)

    def truth(self, stamp: Stamp) -> dict[str, Any]:
        """The state of things in the middle of a frame's exposure."""
        exposed = float(self.exposures[stamp.camera][stamp.frame])
        posture = self.act.at(exposed)
        return {
            "camera": stamp.camera,
            "frame": stamp.frame,
            "exposed": exposed,
            **dict(zip(("yaw", "pitch", "roll"), self.cameras[stamp.camera].true_pose(exposed), strict=True)),
            **dict(zip(("head_yaw", "head_pitch", "head_roll"), angles(posture.turn), strict=True)),
            **dict(zip(("shift_x", "shift_y", "shift_z"), posture.shift.tolist(), strict=True)),
            "intensity": posture.expression,
        }

    def _frames(self, camera: str) -> Iterator[Frame]:
        random = self.staging.random(*self.names, camera)
        for number, exposed in enumerate(self.exposures[camera].tolist()):
            stamp = Stamp("", camera, number, exposed + random.uniform(*_STAMP_DELAY))
            yield Frame(stamp, jpeg=self.cameras[camera].capture(exposed, random))

    def _imu(self) -> Iterator[ImuSample]:
        random = self.staging.random(*self.names, "imu")
        drift = np.array([random.normal(0, _IMU_DRIFT), 0, 0])
        for number in range(round(self.act.seconds * IMU_RATE)):
            time = number / IMU_RATE
            sensed = angles(self.act.at(time - _IMU_DELAY).turn) + drift * time
            yaw, pitch, roll = (sensed + random.normal(0, _IMU_NOISE, 3)).round(2).tolist()
            yield ImuSample(time, yaw, pitch, roll, razor_line(yaw, pitch, roll))


def time_of(message: Frame | ImuSample) -> float:
    return message.stamp.time if isinstance(message, Frame) else message.time


def razor_line(yaw: float, pitch: float, roll: float) -> str:
    """What Razor-AHRS firmware prints. Its yaw and roll are the wearer's, and so mirror the camera's."""
    return f"#YPR={-yaw:.2f},{pitch:.2f},{-roll:.2f}"
