"""Paints a head's texture: the picture's own face, carried on into skin and hair where the picture ends."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.face.points import LEFT_EYE, OUTER_LIPS, OVAL, RIGHT_EYE
from edge.face.render import rasterize
from edge.face.shape import load_shape
from edge.messages import Array

TEXELS_PER_MM = 1.6
SIZE = (448, 576)  # width, height
FACE_CENTRE = np.array([224, 250])
# Flat colours along the bottom, side by side so that a triangle between them meets nothing else.
SKIN_SWATCH, SHIRT_SWATCH = (214, 566), (234, 566)
_SWATCH_ROWS = 24


@dataclass(frozen=True)
class Portrait:
    """A BGR picture of a face, and its 468 3D landmarks in those pixels."""

    pixels: Array
    points: Array


def spread(points: Array, triangles: Array, values: Array) -> tuple[Array, Array]:
    """Per-point `values` over the texture, and where there are any."""
    flat = np.column_stack([points, np.zeros(len(points))]).astype(np.float32)
    drawn, depth = rasterize(flat, triangles, np.ascontiguousarray(values, np.float32), SIZE[1], SIZE[0])
    return drawn, np.isfinite(depth)


def hair_colour(portrait: Portrait) -> Array:
    """The darker of what lies just outside the forehead and temples."""
    upper = portrait.points[[*OVAL[-8:], *OVAL[:9]], :2]
    centre = portrait.points[:, :2].mean(0)
    around = np.concatenate([centre + (upper - centre) * reach for reach in (1.08, 1.16, 1.24, 1.32)])
    x, y = np.clip(around, 0, np.array(portrait.pixels.shape[1::-1]) - 1).astype(int).T
    colours = portrait.pixels[y, x]
    darker: Array = colours[np.argsort(colours.sum(1))[: len(colours) // 3]].mean(0)
    return darker


def unwrap(portrait: Portrait, places: Array) -> Array:
    """The face with its landmarks at `places`, as float32, in a field of its own skin."""
    where, inside = spread(places, load_shape().triangles, portrait.points[:, :2])
    face = cv2.remap(portrait.pixels, where, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    in_picture = np.minimum(where, np.array(portrait.pixels.shape[1::-1]) - 1 - where).min(2)
    # Landmarks on the face's edge often lie on the wall behind it.
    margin = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 3)
    plain = ((margin > 12) & (in_picture > 0)).astype(np.uint8)
    for outline in (OUTER_LIPS, LEFT_EYE, RIGHT_EYE):
        polygon = [places[list(outline)].astype(np.int32)]
        cv2.polylines(cv2.fillPoly(plain, polygon, (0,)), polygon, True, (0,), 12)
    real = np.minimum((margin - 4) / 10, in_picture / 4).clip(0, 1)[..., None]
    skin: Array = face * real + _extend(face.astype(np.float32), plain.astype(np.float32)) * (1 - real)
    return skin


def _extend(colours: Array, known: Array) -> Array:
    """Fill the unknown pixels smoothly from the known ones, through an image pyramid."""
    weighted = colours * known[..., None]
    if min(known.shape) < 3:
        return np.broadcast_to(weighted.sum((0, 1)) / max(known.sum(), 1e-6), colours.shape).copy()
    share = cv2.pyrDown(known)
    coarse = _extend(cv2.pyrDown(weighted) / np.maximum(share, 1e-6)[..., None], np.minimum(share * 2, 1))
    filled: Array = weighted + cv2.pyrUp(coarse, dstsize=known.shape[::-1]) * (1 - known[..., None])
    return filled


def dress(skins: list[Array], hairline: Array, hair: Array, random: np.random.Generator) -> list[Array]:
    """Finish one person's textures alike. `hairline` (height, width) is millimetres into the hair."""
    grain = cv2.GaussianBlur(random.standard_normal(SIZE[::-1], np.float32), (0, 0), 1.5)
    grain = grain / grain.std()
    covered = np.clip((hairline + 2 * grain) / 8 + 0.5, 0, 1)[..., None]
    locks = hair * (1 + 0.15 * grain[..., None])
    shirt = random.uniform(40, 130, 3)
    textures = []
    for skin in skins:
        texture = skin * (1 - covered) + locks * covered
        x, y = FACE_CENTRE
        texture[-_SWATCH_ROWS:, :x] = np.median(skins[0][y : y + 120, x - 90 : x + 90], axis=(0, 1))
        texture[-_SWATCH_ROWS:, x:] = shirt
        textures.append(texture.clip(0, 255).astype(np.uint8))
    return textures
