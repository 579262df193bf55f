"""Head pose: the angles' convention, and the rigid fit of the mean face to landmarks.

Axes are the image's: x right, y down, z away from the camera. The nose points along -z at rest.
"""

import math
from dataclasses import dataclass

import numpy as np

from edge.face.points import RIGID
from edge.messages import Array

_RIGID = np.array(RIGID)
_AVERAGE = np.full(len(RIGID), 1 / len(RIGID))


def rotation(yaw: float, pitch: float, roll: float) -> Array:
    """The head turns by yaw (nose right), then about its own axes by pitch (nose up) and roll (clockwise)."""
    (cy, sy), (cp, sp), (cr, sr) = ((math.cos(a), math.sin(a)) for a in map(math.radians, (yaw, pitch, roll)))
    turn = np.array([[cy, 0, -sy], [0, 1, 0], [sy, 0, cy]])
    nod = np.array([[1, 0, 0], [0, cp, sp], [0, -sp, cp]])
    tilt = np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])
    matrix: Array = turn @ nod @ tilt
    return matrix


def angles(matrix: Array) -> tuple[float, float, float]:
    """Yaw, pitch and roll in degrees: the inverse of `rotation`."""
    (_, _, xz), (yx, yy, yz), (_, _, zz) = matrix.tolist()
    yaw, pitch, roll = math.atan2(-xz, zz), math.atan2(yz, math.hypot(yx, yy)), math.atan2(yx, yy)
    return math.degrees(yaw), math.degrees(pitch), math.degrees(roll)


def turn_from_camera(matrix: Array) -> tuple[float, float]:
    """How far the head is turned to its own side and tipped, in degrees, however it lies in the picture."""
    sideways, down, away = matrix[2].tolist()
    return math.degrees(math.atan2(sideways, math.hypot(down, away))), math.degrees(math.atan2(-down, away))


@dataclass(frozen=True, slots=True)
class Rigid:
    """Takes the head's own millimetres to pixels: rotate, scale, then shift."""

    rotation: Array
    scale: float
    offset: Array

    def apply(self, points: Array) -> Array:
        placed: Array = points @ (self.scale * self.rotation.T) + self.offset
        return placed

    def undo(self, points: Array) -> Array:
        frontal: Array = (points - self.offset) @ (self.rotation / self.scale)
        return frontal


def fit_rigid(points: Array, mean: Array) -> Rigid:
    """The least-squares placing of `mean` on 3D `points`, by those that expressions do not move."""
    import cv2  # here, so that the IMU's process gets the angles without it; numpy's SVD is ten times slower

    source, target = mean.take(_RIGID, 0), points.take(_RIGID, 0)
    source_centre, target_centre = _AVERAGE @ source, _AVERAGE @ target
    source = source - source_centre
    strengths, left, right = cv2.SVDecomp(target.T @ source)
    if cv2.determinant(matrix := left @ right) < 0:
        left[:, 2], strengths[2] = -left[:, 2], -strengths[2]
        matrix = left @ right
    scale = float(strengths.sum() / np.vdot(source, source))
    return Rigid(matrix, scale, target_centre - matrix @ source_centre * scale)
