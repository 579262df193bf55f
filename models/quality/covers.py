"""Draws what hides a face, and what only seems to: beards, glasses and headscarves.

Each takes a SIDE-pixel face and its landmarks, and gives a picture and how opaque it is.
"""

import cv2
import numpy as np

from edge.face import points as parts
from edge.messages import Array
from quality.things import SIDE, Things, smooth_noise

type Layer = tuple[Array, Array]

_DOWN, _ACROSS = np.indices((SIDE, SIDE), np.float32)
_JAW = list(parts.OVAL[8:29])
_PARTS = [list(part) for part in (parts.OUTER_LIPS, parts.LEFT_EYE, parts.RIGHT_EYE)]


def hidden_share(opacity: Array, points: Array) -> float:
    """Of the mouth, or of the eye that is hidden most."""
    across, down = points.clip(0, SIDE - 1).astype(int).T
    return max(float(opacity[down[part], across[part]].mean()) for part in _PARTS)


def overlaid(image: Array, layer: Layer, random: np.random.Generator) -> Array:
    picture, opacity = layer
    shadow = cv2.blur(np.roll(opacity, random.integers(-3, 4, 2), (0, 1)), (5, 5))
    image = image * (1 - np.float32(random.uniform(0, 0.5)) * shadow)
    return image + opacity * (picture - image)


def _filled(outline: Array) -> Array:
    return cv2.fillPoly(
        np.zeros((SIDE, SIDE), np.uint8), [outline.round().astype(np.int32)], 255, cv2.LINE_AA
    ) / np.float32(255)


def _capsule(start: Array, end: Array, radius: float) -> Array:
    """Each pixel's distance from a line, in radii."""
    (x, y), (dx, dy) = start.astype(np.float32), (end - start).astype(np.float32)
    along = (((_ACROSS - x) * dx + (_DOWN - y) * dy) / (dx * dx + dy * dy + 1e-3)).clip(0, 1)
    return cv2.magnitude(_ACROSS - x - along * dx, _DOWN - y - along * dy) / np.float32(radius)


def _direction(angle: float) -> Array:
    return np.array([np.sin(angle), -np.cos(angle)])


def _place(points: Array, random: np.random.Generator) -> Array:
    """On the mouth, the nose, an eye, or beside them."""
    return points[random.choice([13, 13, 13, 1, 159, 386, 168, 152, 132, 361])] + random.normal(0, 7, 2)


def hand(image: Array, points: Array, things: Things, random: np.random.Generator) -> Layer:
    skin = np.percentile(image[36:66:3, 28:68:3], 60) * np.exp(random.normal(0.03, 0.17))
    picture, opacity = np.zeros((2, SIDE, SIDE), np.float32)
    angle, size = random.normal(0, 1.1), random.uniform(0.8, 1.45)
    up, aside = _direction(angle), _direction(angle + np.pi / 2)
    length, spread = size * random.choice([14, 30, 34, 38]), abs(random.normal(0, 0.07))
    knuckles = _place(points, random) - up * length * random.uniform(-0.3, 0.9)
    roundness, groove = random.uniform(0.1, 0.55), random.uniform(0.05, 0.5)
    limbs = [(knuckles - up * 14 * size, knuckles - up * 90, 15.5 * size)]
    thumb = random.choice([-1, 1])
    limbs += [
        (
            root := knuckles - up * 24 * size + aside * thumb * 11 * size,
            root + _direction(angle + thumb * random.uniform(0.2, 0.9)) * 28 * size,
            4.6 * size,
        )
    ]
    for finger in random.permutation([-1.5, -0.5, 0.5, 1.5]):
        root = knuckles + aside * finger * 7.6 * size - up * abs(finger) * 2
        heading = _direction(angle + finger * spread + random.normal(0, 0.05))
        limbs += [
            (
                root - up * 6,
                root + heading * length * (1 - 0.13 * abs(finger)) * random.normal(1, 0.08),
                size * random.uniform(3.7, 4.6),
            )
        ]
    fade = (
        (((_ACROSS - knuckles[0]) * up[0] + (_DOWN - knuckles[1]) * up[1]) / 8 + 0.5)
        .clip(0, 1)
        .astype(np.float32)
    )
    for number, (start, end, radius) in enumerate(limbs):
        distance = _capsule(start, end, radius)
        inside, squared = ((1 - distance) * radius + 0.5).clip(0, 1), np.minimum(distance * distance, 1)
        shade = 1 - (roundness * 0.6 * squared + groove * squared**3) * (fade if number > 1 else 1)
        picture += inside * (shade * np.float32(random.normal(1, 0.03)) - picture)
        opacity = np.maximum(opacity, inside)
    texture = random.uniform(0.03, 0.16) * smooth_noise(random, 5) + random.uniform(0, 0.05) * smooth_noise(
        random, 26
    )
    return (picture / np.maximum(opacity, 0.05) * np.exp(texture) * skin).astype(
        np.float32
    ), cv2.GaussianBlur(opacity, (3, 3), random.uniform(0.3, 1.2))


def mask(image: Array, points: Array, things: Things, random: np.random.Generator) -> Layer:
    top = points[random.choice([6, 197, 195, 5, 2])]
    jaw = points[_JAW[(skipped := random.integers(4)) : len(_JAW) - skipped]]
    opacity = _filled(np.vstack([top, top + (jaw - top) * random.uniform(0.85, 1.1)]))
    pleats = 1 + random.choice([0, 0.05, 0.12]) * np.sin(
        _DOWN * random.uniform(0.5, 1) - ((_ACROSS - SIDE / 2) / 20) ** 2 * random.normal(0, 1)
    )
    bulge = 1 - random.uniform(0, 0.3) * ((_ACROSS - top[0]) / 30).clip(-1, 1) ** 2
    return (things.surface(random) * pleats * bulge).astype(np.float32), opacity


def held_thing(image: Array, points: Array, things: Things, random: np.random.Generator) -> Layer:
    """A cup, a microphone, or anything with corners or with none."""
    centre, angle = _place(points, random), random.normal(0, 0.6)
    up, aside = _direction(angle), _direction(angle + np.pi / 2)
    picture = things.detailed(random) if random.random() < 0.55 else things.surface(random)
    if (kind := random.random()) < 0.3:
        width, rim = random.uniform(13, 24), centre + up * random.uniform(3, 14)
        foot = rim - up * random.uniform(28, 55)
        opacity = _filled(
            np.array(
                [
                    rim - aside * width,
                    rim + aside * width,
                    foot + aside * width * 0.8,
                    foot - aside * width * 0.8,
                ]
            )
        )
        picture = picture * (1 - 0.4 * _capsule(rim, foot, width).clip(0, 1) ** 2)
    elif kind < 0.55:
        head = _capsule(centre, centre - up * random.uniform(0, 10), random.uniform(9, 17))
        opacity = ((1 - np.minimum(head, _capsule(centre, centre - up * 90, 6))) * 8).clip(0, 1)
        picture = (
            picture
            * random.uniform(0.15, 1)
            * (1 - 0.5 * head.clip(0, 1) ** 2 + 0.15 * smooth_noise(random, 48))
        )
    else:
        turns = np.linspace(0, 2 * np.pi, random.choice([4, 4, 5, 7, 14]), endpoint=False) + random.uniform(
            0, 7
        )
        radii = random.uniform(14, 40, 2) * random.normal(1, 0.15, (len(turns), 1))
        opacity = _filled(centre + _direction(turns).T * radii)
    return picture.astype(np.float32), opacity


def beard(image: Array, points: Array, things: Things, random: np.random.Generator) -> Layer:
    jaw = points[_JAW[2:-2]]
    jaw = jaw + np.outer(np.hanning(len(jaw)), (0, random.uniform(0, 16)))
    opacity = cv2.blur(_filled(np.vstack([jaw, points[[206, 2, 426]]])), (6, 6))
    opacity *= 1 - cv2.blur(_filled(points[list(parts.OUTER_LIPS)]), (2, 2))
    hair = cv2.resize(random.standard_normal((30, 80), np.float32), (SIDE, SIDE))
    tone = image[36:66, 28:68].mean() * random.choice([0.15, 0.25, 0.4, 0.6, 1.25])
    return (tone * (1 + 0.2 * hair + 0.15 * smooth_noise(random, 8))).astype(
        np.float32
    ), opacity * np.float32(random.uniform(0.6, 1))


def glasses(image: Array, points: Array, things: Things, random: np.random.Generator) -> Layer:
    eyes = [points[list(eye)].mean(0) for eye in (parts.LEFT_EYE, parts.RIGHT_EYE)]
    width, power = np.hypot(*(eyes[1] - eyes[0])) * random.uniform(0.38, 0.46), random.uniform(2, 5)
    height, rim = random.uniform(7, 12), random.uniform(0.05, 0.2)
    lens = np.minimum(
        *(
            (np.abs((_ACROSS - x) / width) ** power + np.abs((_DOWN - y - 1) / height) ** power)
            ** (1 / power)
            for x, y in eyes
        )
    )
    frame = np.maximum(
        (1.5 - np.abs(lens - 1) / rim).clip(0, 1), (1.5 - _capsule(*eyes, 1)).clip(0, 1) * (lens > 1)
    )
    opacity = np.maximum(frame, (lens < 1) * random.choice([0, 0, 0.15, 0.3]))
    return np.full_like(image, random.choice([10, 30, 60, 200])), opacity.astype(np.float32)


def headscarf(image: Array, points: Array, things: Things, random: np.random.Generator) -> Layer:
    outline = points[list(parts.OVAL)]
    outline = points[1] + (outline - points[1]) * random.uniform((0.82, 0.88), 1.02)
    return things.surface(random), 1 - _filled(outline)
