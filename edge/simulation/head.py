"""A textured head and shoulders in 3D, made from a resting and an expressive picture of one person."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edge.face.points import COUNT, OVAL, RIGID
from edge.face.pose import fit_rigid
from edge.face.shape import load_shape
from edge.messages import Array
from edge.simulation import body, skin
from edge.simulation.motion import Posture
from edge.simulation.skin import Portrait

_TEMPLES = [234, 454]
_PORTRAIT_DISTANCE = 1500  # millimetres: the perspective assumed to be in a picture already
_DEPTH_SCALE = (0.9, 1.1)
_BUMPS, _BUMP_HEIGHT, _BUMP_WIDTH = 12, 2.5, 22.0


@dataclass(frozen=True)
class Head:
    """`shapes` (2, n, 3) and `textures` are those of rest and apex. The first 468 points are the landmarks.

    Each point has a place in the textures, a brightness, and how far it `follows` the head and not the body.
    """

    shapes: Array
    normals: Array
    triangles: Array
    places: Array
    brightness: Array
    follows: Array
    textures: list[Array]

    @property
    def face_centre(self) -> Array:
        centre: Array = self.shapes[0, list(RIGID)].mean(0)
        return centre

    def posed(self, posture: Posture) -> tuple[Array, Array]:
        """Points and normals in the room."""
        points = self.shapes[0] + posture.expression * (self.shapes[1] - self.shapes[0])
        follows = self.follows[:, None]
        placed = follows * posture.place(points) + (1 - follows) * (points + posture.shift)
        return placed, follows * (self.normals @ posture.turn.T) + (1 - follows) * self.normals


def frontal_shape(points: Array) -> Array:
    """Landmarks with their pose and size taken out, in the mean face's millimetres."""
    return fit_rigid(points, load_shape().mean).undo(points)


def build_head(rest: Portrait, apex: Portrait, random: np.random.Generator) -> Head:
    """`random` decides what the pictures cannot: give each person the same sequence every time."""
    faces = _in_depth(np.stack([frontal_shape(portrait.points) for portrait in (rest, apex)]), random)
    skulls = np.stack([body.skull(face[list(OVAL)]) for face in faces])
    ears = [body.ear(x) for x in faces[0, _TEMPLES, 0]]
    trunk = body.trunk()

    face_places = faces.mean(0)[:, :2] * skin.TEXELS_PER_MM + skin.FACE_CENTRE
    oval = face_places[list(OVAL)] - skin.FACE_CENTRE
    skull_places = skin.FACE_CENTRE + oval * (1 + 0.55 * np.sqrt(body.SKULL_STEPS))[:, None, None]
    in_shirt = np.arange(len(trunk))[:, None, None] >= body.COLLAR
    # Rings at rest and at the apex, places, brightness, how far they follow the head.
    parts: list[tuple[Array, ArrayLike, ArrayLike, ArrayLike]] = [
        (skulls, skull_places, np.interp(body.SKULL_STEPS, (0, 0.2), (1, 0.85))[:, None], 1),
        *((np.stack([ear] * 2), skin.SKIN_SWATCH, body.EAR[:, 2:], 1) for ear in ears),
        (
            np.stack([trunk] * 2),
            np.where(in_shirt, skin.SHIRT_SWATCH, skin.SKIN_SWATCH),
            body.TRUNK[:, 4:],
            body.TRUNK[:, 3:4],
        ),
    ]
    shapes, triangles, places = faces, load_shape().triangles, face_places
    brightness, follows = np.ones(COUNT), np.ones(COUNT)
    for rings, part_places, part_brightness, part_follows in parts:
        grid = rings.shape[1:3]
        triangles = np.vstack([triangles, body.join_rings(rings[0]) + len(places)])
        shapes = np.hstack([shapes, rings.reshape(2, -1, 3)])
        places = np.vstack([places, np.broadcast_to(part_places, (*grid, 2)).reshape(-1, 2)])
        brightness = np.append(brightness, np.broadcast_to(part_brightness, grid))
        follows = np.append(follows, np.broadcast_to(part_follows, grid))
    # The skull's first ring is the face's edge: share its points, so that the light shows no seam.
    welded = np.arange(len(places))
    welded[COUNT : COUNT + len(OVAL)] = OVAL
    triangles = welded[triangles].astype(load_shape().triangles.dtype)

    skins = [skin.unwrap(portrait, face_places) for portrait in (rest, apex)]
    textures = skin.dress(skins, _hairline(skulls[0], skull_places), skin.hair_colour(rest), random)
    return Head(
        shapes, body.normals(shapes.mean(0), triangles), triangles, places, brightness, follows, textures
    )


def _in_depth(faces: Array, random: np.random.Generator) -> Array:
    """Give the person a depth of their own, which neither the tracker nor the mean face knows."""
    faces -= load_shape().mean[_TEMPLES].mean(0)
    depth = faces[..., 2:] - faces[..., 2].mean()
    faces[..., :2] *= 1 + depth / _PORTRAIT_DISTANCE
    centres = faces[0, random.choice(COUNT, _BUMPS), :2]
    nearness = np.exp(-np.square(faces[0, :, None, :2] - centres).sum(2) / (2 * _BUMP_WIDTH**2))
    faces[..., 2] *= random.uniform(*_DEPTH_SCALE)
    faces[..., 2] += nearness @ random.normal(0, _BUMP_HEIGHT, _BUMPS)
    return faces


def _hairline(skull: Array, places: Array) -> Array:
    """For each texel, how many millimetres it lies inside the hair. The face itself has none."""
    lowest_hair = np.interp(skull[..., 2], (-60, -35, -10, 15, 45, 90), (-92, -70, -15, -15, 45, 60))
    inside = lowest_hair - skull[..., 1]
    inside[0] = np.minimum(inside[0], -6)
    drawn, on_skull = skin.spread(
        places.reshape(-1, 2),
        body.join_rings(skull).astype(load_shape().triangles.dtype),
        inside.reshape(-1, 1),
    )
    return np.where(on_skull, drawn[..., 0], -100)
