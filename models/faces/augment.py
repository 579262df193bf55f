"""Registered views as other people, cameras, lights and head turns would give them."""

import cv2
import numpy as np

from edge.messages import VIEW_SIZE, Array

_SIZE = (VIEW_SIZE, VIEW_SIZE)
_ACROSS = np.linspace(-1, 1, VIEW_SIZE, dtype=np.float32)
_GRID = np.dstack(np.meshgrid(np.arange(VIEW_SIZE), np.arange(VIEW_SIZE))).astype(np.float32)
_NOISE = np.random.default_rng(0).standard_normal((512, 512), np.float32)


def _field(random: np.random.Generator, cells: int, channels: int = 1) -> Array:
    return cv2.resize(random.standard_normal((cells, cells, channels), np.float32), _SIZE)


def reshape(view: Array, random: np.random.Generator) -> Array:
    image = view.astype(np.float32)
    if random.random() < 0.1:  # the frame's edge cuts off the chin
        edge = random.integers(76, 92)
        image[edge:] = image[edge]
    # Other proportions, and the tracker's errors.
    linear = np.eye(2) * random.normal(1, 0.035) + random.normal(0, 0.025, (2, 2))
    shift = (np.eye(2) - linear) @ np.full(2, VIEW_SIZE / 2) + random.normal(0, 1.5, 2)
    places = cv2.transform(_GRID, np.column_stack([linear, shift])) + 0.9 * _field(random, 4, 2)
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def mirror_half(image: Array, side: int) -> Array:
    """As `mesh` draws a turned head: the picture's right (1) or left (-1) half is the other, mirrored."""
    return image + np.clip(_ACROSS * (10 * side), 0, 1) * (cv2.flip(image, 1) - image)


def degrade(view: Array, random: np.random.Generator, covered: float) -> Array:
    """Other light, blur and noise. With the chance `covered`, a part is hidden too."""
    chance = iter(random.random(5))
    image = cv2.pow(view.astype(np.float32) / 255, float(np.exp(random.normal(0, 0.3))))
    image *= 200 * np.exp(random.uniform(0, 0.25) * _field(random, 3))
    if random.random() < 0.3:  # a lamp or a window to one side
        image *= np.exp(
            random.normal(0, 0.3) * np.tanh(2 * _ACROSS) + random.normal(0, 0.15) * _ACROSS[:, None]
        )
    if next(chance) < 0.3:
        image = cv2.GaussianBlur(image, (9, 9), random.uniform(0.5, 1.8), sigmaY=random.uniform(0.5, 1.8))
    elif next(chance) < 0.3:  # most training faces are small, and most users' are sharp
        image += random.uniform(0.5, 2) * (image - cv2.GaussianBlur(image, (7, 7), 1.5))
    if next(chance) < 0.35:
        side = random.integers(40, VIEW_SIZE + 1)
        top, left = random.integers(0, len(_NOISE) - side, 2)
        image += (
            random.uniform(0, 0.25)
            * image.std()
            * cv2.resize(_NOISE[top : top + side, left : left + side], _SIZE)
        )
    if next(chance) < covered:
        left, top = random.integers(0, VIEW_SIZE - 12, 2)
        width, height = random.integers(12, 40, 2)
        image[top : top + height, left : left + width] = image.mean() * random.uniform(0.6, 1.3)
    return image
