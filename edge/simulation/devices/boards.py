"""What each Razor firmware would print for a head whose true angles are known."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from edge.face.pose import rotation
from edge.messages import Array

type Motion = Callable[[float], Iterable[float]]
"""Yaw, pitch and roll in degrees at a time in seconds, as the fixed camera sees them."""

# Columns: the image's axes in a world (north, west, up) where the wearer faces north and the camera south.
_IMAGE_TO_WORLD = np.array([[0, 0, -1], [1, 0, 0], [0, -1, 0]])
_INSTANT = 1e-4  # seconds over which a rate is taken
_ACCEL_NOISE = 0.01  # g
_COMPASS = (21.5, -8.1, 40.2)


@dataclass(frozen=True)
class Board:
    """A board and its flaws. `rate` is lines a second, `offset` is in g, and the rest in degrees a second."""

    firmware: str
    rate: float
    noise: float = 0.2
    bias: tuple[float, float, float] = (-1.4, 1.0, 0.8)
    gyro_limit: float = 2000.0
    offset: tuple[float, float, float] = (0, 0, 0)


BOARDS = {
    "razor-ahrs": Board("razor-ahrs", 50),
    "ros": Board("ros", 50),
    # Published SEN-10736 boards read as little as 185 of 256 counts lying flat, and have a bias of 7°/s.
    "factory": Board("factory", 40, noise=0.4, bias=(-3.0, 7.0, -1.3), offset=(0, 0, -0.28)),
    "m0": Board("m0", 100),
    "m0-quaternion": Board("m0-quaternion", 100),
    # It is sold with the gyroscope's filter off and its range at the narrowest.
    "artemis": Board("artemis", 10, noise=1.5, gyro_limit=250.13),
}


def board_lines(
    board: Board,
    motion: Motion,
    seconds: float,
    mount: tuple[float, float, float] = (0, 0, 0),
    heading: float = 170,
    seed: int = 0,
) -> Iterator[tuple[float, str]]:
    """Each line with its time. `mount` turns a board (z up) on the helmet, by yaw, pitch and roll."""
    times = np.arange(0, seconds, 1 / board.rate)

    def attitudes(times: Array) -> Rotation:
        turns = np.array([rotation(*motion(time)) for time in times])
        turned = Rotation.from_matrix(_IMAGE_TO_WORLD @ turns @ _IMAGE_TO_WORLD.T)
        return Rotation.from_euler("z", heading, True) * turned * Rotation.from_euler("ZYX", mount, True)

    now, soon = attitudes(times), attitudes(times + _INSTANT)
    noise = np.random.default_rng(seed).normal(size=(len(times), 2, 3))
    gyros = (now.inv() * soon).as_rotvec(degrees=True) / _INSTANT + board.bias + board.noise * noise[:, 0]
    gyros = gyros.clip(-board.gyro_limit, board.gyro_limit)
    accels = now.inv().apply([0, 0, 1]) + board.offset + _ACCEL_NOISE * noise[:, 1]
    flip = Rotation.from_euler("x", 180, True)  # The boards that send angles count y to the right and z down.
    quaternions, angles = np.roll(now.as_quat(), 1, axis=1), (flip * now * flip).as_euler("ZYX", True)
    for time, *sensed in zip(times.tolist(), accels, gyros, quaternions, angles, strict=True):
        yield time, _line(board.firmware, time, *sensed)


def _line(firmware: str, time: float, accel: Array, gyro: Array, quaternion: Array, angles: Array) -> str:
    if firmware == "factory":
        return f"${_joined([*accel * 256, *gyro * 14.375], decimals=0)},110,-95,310#"
    if firmware.startswith("m0"):
        line = f"{round(time * 1000)}, {_joined([*accel, *gyro, *_COMPASS], ', ')}"
        return line if firmware == "m0" else f"{line}, {_joined(quaternion, ', ', 4)}"
    if firmware == "artemis":
        clock = f"00:{int(time // 60):02}:{time % 60:05.2f}"
        return f"01/01/2000,{clock},{_joined([*accel * 1000, *gyro, *_COMPASS, 30.5, 10])},"
    if firmware == "razor-ahrs":
        return f"#YPR={_joined(angles)}"
    return f"#YPRAG={_joined(angles)},13.8,3.6,255.1,0.01,0.00,-0.02"


def _joined(values: Iterable[float], separator: str = ",", decimals: int = 2) -> str:
    return separator.join(f"{value:.{decimals}f}" for value in values)
