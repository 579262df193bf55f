"""Gyroscope and accelerometer to attitude, for the boards that send no angles.

An attitude is the matrix from the board's axes to the world's: x north, y west, z up. Rates are in degrees a
second. The compass is left out, because it would bend yaw unless it were calibrated on each helmet.
"""

import math
from collections import deque

import imufusion
import numpy as np

from edge.capture.imu.lines import Vector
from edge.messages import Array

_WINDOW = 0.5  # seconds of readings that are judged together
_BIAS_WINDOWS = 120
_NOISIEST = 3.0  # the spread of a still gyroscope whose filter is off
_QUIET = 0.7  # a spread under this is always steady
_CALM = 20.0  # a head pauses now and then
_GRAVITY = (0.6, 1.4)  # in g. Real accelerometers are off by up to 0.3.


class Bias:
    """What the gyroscope reads when the head is still. `largest` is the most that it can be on any axis."""

    def __init__(self, largest: float) -> None:
        self.value = np.zeros(3)
        self._largest = largest
        self._windows: deque[tuple[float, ...]] = deque(maxlen=_BIAS_WINDOWS)  # spread, then mean

    @property
    def is_settled(self) -> bool:
        return len(self._windows) == _BIAS_WINDOWS

    def learn(self, rates: Array) -> None:
        if len(rates) < 2:
            return
        mean, spread = rates.mean(0), math.sqrt(rates.var(0, ddof=1).mean())
        if spread > _NOISIEST or np.abs(mean).max() > self._largest:
            return
        self._windows.append((spread, *mean))
        # Boards differ tenfold in noise, so the quietest windows say what is steady for this one.
        windows = np.array(self._windows)
        noise = np.quantile(windows[:, 0], 0.25)
        means = windows[windows[:, 0] <= max(1.8 * noise, _QUIET), 1:]
        # A slow even turn looks steady too, so windows far from the median are left out.
        distances = np.abs(means - np.median(means, axis=0)).max(1)
        self.value = means[distances <= max(4 * noise / math.sqrt(len(rates)), distances.min())].mean(0)


class Fusion:
    def __init__(self, largest_bias: float) -> None:
        self._filter: imufusion.Ahrs | None = None
        self._window: list[Vector] = []  # rates, then accelerations
        self._elapsed = 0.0
        self._bias = Bias(largest_bias)
        self._gyro = np.zeros(3)
        self._accel_offset = np.zeros(3)
        self._seconds_vertical = np.zeros(3)  # for how long each axis has pointed up, since zeroing
        self._mended = np.eye(3)

    def step(self, accel: Vector, gyro: Vector, seconds: float) -> Array | None:
        """None until a calm moment has shown which way is up."""
        before, self._gyro = self._gyro, np.array(gyro)
        self._window.append((*gyro, *accel))
        self._elapsed += seconds
        if self._filter and seconds:
            self._filter.set_sample_period(seconds)
            # The mean rate over the step: at the Artemis's 10 Hz the newest alone would run degrees ahead.
            rate = (before + self._gyro) / 2 - self._bias.value
            self._filter.update_no_magnetometer(rate, accel - self._accel_offset)
        if self._elapsed >= _WINDOW:
            self._close_window()
        if not self._filter:
            return None
        attitude: Array = imufusion.quaternion_to_matrix(self._filter.get_quaternion())
        self._seconds_vertical += seconds * attitude[2]
        return self._mended @ attitude

    def zero(self) -> None:
        """The drift so far is now part of the resting pose, and must not be mended any more."""
        self._seconds_vertical = np.zeros(3)

    def _close_window(self) -> None:
        rates, accels = np.hsplit(np.array(self._window), 2)
        self._window, self._elapsed = [], 0.0
        before = self._bias.value
        self._bias.learn(rates)
        if not self._bias.is_settled:
            # A better estimate also says by how much yaw has drifted. Later changes are real ones, from heat.
            drift = self._seconds_vertical @ (self._bias.value - before)
            self._mended = about_vertical(-math.radians(drift)) @ self._mended
        if not self._filter and np.linalg.norm(rates - self._bias.value, axis=1).min() < _CALM:
            self._start(accels[-1], float(np.median(np.linalg.norm(accels, axis=1))), len(rates) / _WINDOW)

    def _start(self, accel: Array, gravity: float, sample_rate: float) -> None:
        length = float(np.linalg.norm(accel))
        if not all(_GRAVITY[0] < value < _GRAVITY[1] for value in (gravity, length)):
            return
        # Whatever gravity lacks is an offset, which would exaggerate every tilt.
        self._accel_offset = accel / length * (gravity - 1)
        settings = imufusion.AhrsSettings(
            sample_rate=sample_rate, gain=0.5, acceleration_rejection=10, rejection_timeout=5
        )
        # The library's own start-up would hold yaw at 0 for three seconds.
        self._filter = imufusion.Ahrs().set_settings(settings).skip_startup().set_quaternion(_level(accel))


def about_vertical(radians: float) -> Array:
    cos, sin = math.cos(radians), math.sin(radians)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _level(accel: Array) -> Array:
    """The quaternion of the pitch and roll at which gravity reads as `accel`."""
    x, y, z = accel
    pitch, roll = math.atan2(-x, math.hypot(y, z)) / 2, math.atan2(y, z) / 2
    cp, sp, cr, sr = math.cos(pitch), math.sin(pitch), math.cos(roll), math.sin(roll)
    return np.array([cp * cr, cp * sr, sp * cr, -sp * sr])
