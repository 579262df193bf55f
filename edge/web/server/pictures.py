"""Small pictures for a browser. Only frames that a browser asks for are decoded."""

import base64

import cv2
import numpy as np

from edge.capture.images import pixels_of
from edge.face import points
from edge.messages import Array, Frame
from edge.support.jpeg_decoding import DamagedJpeg, Jpeg

WIDTH = 640
_QUALITY = 75
_OUTLINES = (
    *((*loop, loop[0]) for loop in (points.OVAL, points.LEFT_EYE, points.RIGHT_EYE, points.OUTER_LIPS)),
    points.LEFT_BROW,
    points.RIGHT_BROW,
)


def preview(frame: Frame) -> str | None:
    """The frame for a browser, or None if it is unreadable. A JPEG is decoded no larger than needed."""
    if not frame.jpeg:
        return encode(pixels_of(frame))
    try:
        jpeg = Jpeg(frame.jpeg)
        return encode(jpeg.decode(next((step for step in (8, 4, 2) if jpeg.header.width >= step * WIDTH), 1)))
    except DamagedJpeg:
        return None


def encode(pixels: Array | None) -> str | None:
    """A JPEG in base64, at under twice WIDTH."""
    if pixels is None:
        return None
    if (factor := min(pixels.shape[1] // WIDTH, pixels.shape[0])) > 1:
        pixels = cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, _QUALITY))
    return base64.b64encode(jpeg.tobytes()).decode()


def outlines(landmarks: Array) -> list[list[list[int]]]:
    """The lines to draw on a face, in pixels of its frame."""
    places = np.rint(landmarks[:, :2]).astype(int)
    return [places.take(line, 0).tolist() for line in _OUTLINES]
