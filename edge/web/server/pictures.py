"""Small pictures for a browser. Only frames that a browser asks for are decoded."""

import base64

import cv2
import numpy as np

from edge.face import points
from edge.messages import Array, Frame

WIDTH = 640
_QUALITY = 75
_REDUCED = ((8, cv2.IMREAD_REDUCED_COLOR_8), (4, cv2.IMREAD_REDUCED_COLOR_4), (2, cv2.IMREAD_REDUCED_COLOR_2))
_OUTLINES = (
    *((*loop, loop[0]) for loop in (points.OVAL, points.LEFT_EYE, points.RIGHT_EYE, points.OUTER_LIPS)),
    points.LEFT_BROW,
    points.RIGHT_BROW,
)


def encode(pixels: Array) -> str:
    """A JPEG in base64."""
    _, jpeg = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, _QUALITY))
    return base64.b64encode(jpeg.tobytes()).decode()


def preview(frame: Frame, width: int = 0) -> str | None:
    """The frame at under twice WIDTH, or None if it is unreadable. Its `width` speeds up decoding."""
    pixels = frame.pixels
    if frame.jpeg:
        flag = next((flag for factor, flag in _REDUCED if width >= factor * WIDTH), cv2.IMREAD_COLOR)
        pixels = cv2.imdecode(np.frombuffer(frame.jpeg, np.uint8), flag)
    if pixels is None:
        return None
    if (factor := min(pixels.shape[1] // WIDTH, pixels.shape[0])) > 1:
        pixels = cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return encode(pixels)


def outlines(landmarks: Array) -> list[list[list[int]]]:
    """The lines to draw on a face, in pixels of its frame."""
    places = np.rint(landmarks[:, :2]).astype(int)
    return [places.take(line, 0).tolist() for line in _OUTLINES]
