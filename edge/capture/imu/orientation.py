"""From any firmware's readings to the wearer's rotation as the fixed camera sees it.

An attitude is the matrix from the board's axes to the world's: x north, y west, z up.
"""

import math
from collections import deque
from collections.abc import Sequence

import imufusion
import numpy as np

from edge.capture.imu.lines import Reading, Vector
from edge.face.pose import angles
from edge.messages import Array

# The fixed camera is level and faces the resting wearer: its x is their left, its z their back.
_CAMERA_AXES = np.array([[0, 0, -1], [1, 0, 0], [0, -1, 0]])
# Gyroscope readings are judged in windows of this many seconds. All limits below are in degrees a second.
_WINDOW = 0.5
_STEADY_SPREAD = 1.0
_MAX_BIAS = 8.0
# A head pauses now and then. A compass column in the gyroscope's place never reads under 22 (microtesla).
_CALM = 20.0
_BIAS_WINDOWS = 120
_LONGEST_STEP = 0.5


class Fusion:
    """Gyroscope and accelerometer to attitude. The compass is left out: uncalibrated, it would bend yaw."""

    def __init__(self) -> None:
        self._filter: imufusion.Ahrs | None = None
        self._window: list[Vector] = []
        self._elapsed = 0.0
        self._steady: deque[Array] = deque(maxlen=_BIAS_WINDOWS)
        self._bias = np.zeros(3)
        self._gyro = np.zeros(3)

    def step(self, accel: Vector, gyro: Vector, seconds: float) -> Array | None:
        """None until a calm moment has shown which way is up."""
        before, self._gyro = self._gyro, np.array(gyro)
        self._window.append(gyro)
        self._elapsed += seconds
        if self._filter and seconds:
            self._filter.set_sample_period(seconds)
            # The mean rate over the step: at the Artemis's 10 Hz the newest alone would run degrees ahead.
            self._filter.update_no_magnetometer((before + self._gyro) / 2 - self._bias, np.array(accel))
        if self._elapsed >= _WINDOW:
            self._close_window(accel)
        return imufusion.quaternion_to_matrix(self._filter.get_quaternion()) if self._filter else None

    def _close_window(self, accel: Vector) -> None:
        rates = np.array(self._window)
        self._window, self._elapsed = [], 0.0
        if rates.std(0).max() < _STEADY_SPREAD and np.abs(rates.mean(0)).max() < _MAX_BIAS:
            # The median, because a slow even turn looks steady too.
            self._steady.append(rates.mean(0))
            self._bias = np.median(self._steady, axis=0)
        if (
            not self._filter
            and np.linalg.norm(rates, axis=1).min() < _CALM
            and 0.8 < math.hypot(*accel) < 1.2
        ):
            settings = imufusion.AhrsSettings(
                sample_rate=len(rates) / _WINDOW, gain=0.5, acceleration_rejection=10, rejection_timeout=5
            )
            # The library's own start-up would hold yaw at 0 for three seconds.
            self._filter = (
                imufusion.Ahrs().set_settings(settings).skip_startup().set_quaternion(_level(accel))
            )


class Orientation:
    """`forward` is the board's axis along the nose. Gravity gives the other two, however it is mounted.

    `rest` is the attitude that reads 0, 0, 0, as nine numbers. Without one, the first attitude is taken.
    """

    def __init__(self, forward: str, rest: Sequence[float] | None = None) -> None:
        self._nose = np.eye(3)["xyz".index(forward[-1])] * (-1 if forward.startswith("-") else 1)
        self._fusion = Fusion()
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
            self._turn_to_rest = _about_vertical(lost)
        self.attitude = self._turn_to_rest @ attitude
        if self.rest is None:
            self.zero()
        return angles(self._camera.T @ self.attitude @ self._from_rest)

    def zero(self) -> list[float] | None:
        self.rest = None
        if self.attitude is not None:
            self._set_rest(self.attitude)
        return self.rest

    def nose_elevation(self) -> float:
        """Degrees by which the `forward` axis points above the horizon."""
        assert self.attitude is not None
        return math.degrees(math.asin(np.clip((self.attitude @ self._nose)[2], -1, 1)))

    def _set_rest(self, attitude: Array) -> None:
        self.rest = attitude.ravel().tolist()
        self._camera = _about_vertical(self._heading(attitude)) @ _CAMERA_AXES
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
        return self._fusion.step(reading.accel, reading.gyro, min(waited, _LONGEST_STEP))


def _about_vertical(radians: float) -> Array:
    cos, sin = math.cos(radians), math.sin(radians)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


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


def _level(accel: Vector) -> Array:
    """The quaternion of the pitch and roll at which gravity reads as `accel`."""
    x, y, z = accel
    pitch, roll = math.atan2(-x, math.hypot(y, z)) / 2, math.atan2(y, z) / 2
    cp, sp, cr, sr = math.cos(pitch), math.sin(pitch), math.cos(roll), math.sin(roll)
    return np.array([cp * cr, cp * sr, sp * cr, -sp * sr])
