"""From any firmware's readings to the wearer's rotation as the fixed camera sees it.

An attitude is the matrix from the board's axes to the world's: x north, y west, z up.
"""

import math
from collections.abc import Sequence

import imufusion
import numpy as np

from edge.capture.imu.fusion import Fusion, about_vertical
from edge.capture.imu.lines import Reading
from edge.face.pose import angles
from edge.messages import Array

# The fixed camera is level and faces the resting wearer: its x is their left, its z their back.
_CAMERA_AXES = np.array([[0, 0, -1], [1, 0, 0], [0, -1, 0]])
_LONGEST_STEP = 0.5  # seconds
# In degrees a second. The M0's columns have no names, and a compass in the gyroscope's place would look like
# a bias of 22 (microtesla) or more. The factory board's gyroscope is specified to 40.
_LARGEST_BIAS, _LARGEST_M0_BIAS = 45.0, 12.0


class Orientation:
    """`forward` is the board's axis along the nose. Gravity gives the other two, however it is mounted.

    `rest` is the attitude that reads 0, 0, 0, as nine numbers. Without one, the first attitude is taken.
    """

    def __init__(self, forward: str, rest: Sequence[float] | None = None) -> None:
        self._nose = np.eye(3)["xyz".index(forward[-1])] * (-1 if forward.startswith("-") else 1)
        self._fusion: Fusion | None = None
        self._clock: float | None = None
        self._turn_to_rest = np.eye(3)
        self.attitude: Array | None = None
        self.rest: list[float] | None = None
        if rest is not None:
            self._set_rest(np.reshape(rest, (3, 3)))

    def step(self, reading: Reading, waited: float) -> tuple[float, float, float] | None:
        """Yaw, pitch and roll. `waited` is the time since the last reading, for a board with no clock."""
        if (attitude := self._attitude(reading, waited)) is None:
            return None
        if self.attitude is None and self.rest is not None and reading.angles is None:
            # Without a compass the heading was lost with the connection: take the wearer to face ahead.
            lost = self._heading(np.reshape(self.rest, (3, 3))) - self._heading(attitude)
            self._turn_to_rest = about_vertical(lost)
        self.attitude = self._turn_to_rest @ attitude
        if self.rest is None:
            self.zero()
        return angles(self._camera.T @ self.attitude @ self._from_rest)

    def zero(self) -> list[float] | None:
        self.rest = None
        if self._fusion:
            self._fusion.zero()
        if self.attitude is not None:
            self._set_rest(self.attitude)
        return self.rest

    def nose_elevation(self) -> float:
        """Degrees by which the `forward` axis points above the horizon."""
        assert self.attitude is not None
        return math.degrees(math.asin(np.clip((self.attitude @ self._nose)[2], -1, 1)))

    def _set_rest(self, attitude: Array) -> None:
        self.rest = attitude.ravel().tolist()
        self._camera = about_vertical(self._heading(attitude)) @ _CAMERA_AXES
        self._from_rest = attitude.T @ self._camera

    def _heading(self, attitude: Array) -> float:
        north, west, _ = attitude @ self._nose
        return math.atan2(west, north)

    def _attitude(self, reading: Reading, waited: float) -> Array | None:
        if reading.angles:
            return _from_angles(*reading.angles)
        if reading.quaternion:
            return imufusion.quaternion_to_matrix(
                np.array(reading.quaternion) / math.hypot(*reading.quaternion)
            )
        assert reading.accel and reading.gyro
        before, self._clock = self._clock, reading.clock
        if before is not None and reading.clock is not None and 0 <= reading.clock - before <= _LONGEST_STEP:
            waited = reading.clock - before
        self._fusion = self._fusion or Fusion(_LARGEST_M0_BIAS if reading.firmware == "m0" else _LARGEST_BIAS)
        return self._fusion.step(reading.accel, reading.gyro, min(waited, _LONGEST_STEP))


def _from_angles(*degrees: float) -> Array:
    """The attitude of a yaw, pitch and roll from north, east, down."""
    (cy, sy), (cp, sp), (cr, sr) = [(math.cos(a), math.sin(a)) for a in map(math.radians, degrees)]
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [-sy * cp, -sy * sp * sr - cy * cr, cy * sr - sy * sp * cr],
            [sp, -cp * sr, -cp * cr],
        ]
    )
