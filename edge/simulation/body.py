"""The parts that no frontal picture shows in depth: skull, ears, neck and shoulders.

Millimetres, in the axes of `edge.face.pose`, from the point midway between the ears.
Each part is a stack of rings, (rings, points in a ring, 3).
"""

import numpy as np

from edge.messages import Array

SKULL_STEPS = np.array([0, 0.04, 0.1, 0.18, 0.28, 0.4, 0.55, 0.75, 1])
_CRANIUM_CENTRE = np.array([0, -20, -5])
_CRANIUM_RADII = np.array([77, 98, 100])
_AROUND = np.linspace(0, 2 * np.pi, 20, endpoint=False)

# Height, half width, half depth, how far it follows the head, and brightness.
TRUNK = np.array(
    [
        (20, 58, 52, 1, 0.6),
        (70, 56, 54, 0.8, 0.62),
        (98, 54, 54, 0.4, 0.72),
        (118, 57, 56, 0.1, 0.9),
        (130, 68, 62, 0, 0.95),
        (131, 72, 66, 0, 1),
        (150, 135, 80, 0, 1),
        (180, 195, 95, 0, 1),
        (250, 220, 110, 0, 0.95),
        (480, 215, 115, 0, 0.85),
    ]
)
COLLAR = 5  # the first ring of the shirt

# Size, distance from the skull, and brightness: from the root, over the rim, into the hollow.
EAR = np.array([(0.6, -12, 0.6), (1, 5, 0.85), (0.9, 9, 1), (0.68, 5, 0.7), (0.5, 6, 0.9), (0, 1, 0.35)])


def skull(oval: Array) -> Array:
    """From the face's edge round to the back of the head."""
    rays = oval - _CRANIUM_CENTRE
    radius = np.linalg.norm(rays, axis=1)
    steps = SKULL_STEPS[:, None]
    from_back = np.arccos(rays[:, 2] / radius) * (1 - steps)
    outward = rays[:, :2] / np.linalg.norm(rays[:, :2], axis=1, keepdims=True)
    directions = np.dstack([outward * np.sin(from_back)[..., None], np.cos(from_back)])
    cranium = 1 / np.linalg.norm(directions / _CRANIUM_RADII, axis=2)
    blend = np.minimum(steps / 0.3, 1)
    rings: Array = _CRANIUM_CENTRE + directions * (radius + (cranium - radius) * blend)[..., None]
    return rings


def ear(temple_x: float) -> Array:
    size, out = EAR[:, :1], EAR[:, 1:2]
    back = size * (15 - 3 * np.sin(_AROUND)) * np.cos(_AROUND)
    down = size * 29 * np.sin(_AROUND)
    return np.dstack([temple_x + np.sign(temple_x) * (out + 0.45 * back), 10 + down, 10 + back - 0.2 * down])


def trunk() -> Array:
    height, width, depth = TRUNK[:, :1], TRUNK[:, 1:2], TRUNK[:, 2:3]
    dip = np.where(height > 110, -14 * np.sin(_AROUND), 0)  # a collar lies lower in front
    return np.dstack([width * np.cos(_AROUND), height + dip, 18 + depth * np.sin(_AROUND)])


def join_rings(rings: Array) -> Array:
    """Triangles over a stack of rings, clockwise seen from outside."""
    index = np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    beside = np.roll(index, -1, axis=1)
    halves = (index[:-1], beside[:-1], index[1:]), (beside[:-1], beside[1:], index[1:])
    triangles = np.concatenate([np.stack(half, axis=-1).reshape(-1, 3) for half in halves])
    points = rings.reshape(-1, 3)
    volume = np.linalg.det((points - points.mean(0))[triangles]).sum()
    return triangles if volume < 0 else triangles[:, ::-1]


def normals(points: Array, triangles: Array) -> Array:
    """Outward unit normals at the points."""
    a, b, c = points[triangles].transpose(1, 0, 2)
    summed = np.zeros_like(points)
    np.add.at(summed, triangles, np.cross(c - a, b - a)[:, None])
    # Once more over the neighbours: lips and eyelids fold too finely to be lit point by point.
    np.add.at(summed, triangles, summed[triangles].sum(1)[:, None])
    unit: Array = summed / (np.linalg.norm(summed, axis=1, keepdims=True) + 1e-9)
    return unit
