"""Faces of nobody: a random texture on the mean shape."""

import cv2
import numpy as np

from edge.face.shape import load_shape
from edge.messages import Crop, Face, Scene, Stamp

SIDE = 80


def invented(person, shot=0):
    """Each `shot` of a person has its own exposure and noise."""
    mean = load_shape().mean
    points = (mean - mean.mean(0)) * (0.7 * SIDE / np.ptp(mean[:, 1])) + [SIDE / 2, SIDE / 2, 0]
    skin = cv2.GaussianBlur(np.random.default_rng(person).normal(0, 120, (SIDE, SIDE)), (0, 0), 1.2)
    noise = np.random.default_rng([person, shot]).normal(0, 3, skin.shape)
    pixels = (128 + skin + noise) * (1 - 0.1 * (shot % 4))
    return Crop(pixels.clip(0, 255).astype(np.uint8), points.astype(np.float32))


def scene_of(crops, time=None, status="ok", camera="main"):
    """`crops` by track id. With no time, it is a still."""
    faces = tuple(
        Face(id_, status, (0, 0, 1, 1), (0, 0, 0), crop.points, crop) for id_, crop in crops.items()
    )
    return Scene(Stamp("", camera, 0, time or 0.0, still=time is None), (SIDE, SIDE), faces, tuple(crops))
