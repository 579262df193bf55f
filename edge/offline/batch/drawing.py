"""Draws a frame's rows on its picture."""

import cv2
import numpy as np

from edge.face import points
from edge.face.pose import rotation
from edge.messages import Array, Face, Row, Scene

Colour = tuple[int, int, int]

_COLOURS: dict[str | None, Colour] = {  # BGR
    "neutral": (235, 235, 235),
    "happiness": (66, 228, 240),
    "sadness": (233, 180, 86),
    "anger": (70, 100, 255),
    "fear": (220, 140, 215),
    "surprise": (0, 170, 255),
    "disgust": (130, 210, 60),
    None: (150, 150, 150),
}
_BLACK = (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4
_OUTLINES = [
    list(outline) for outline in (points.LEFT_EYE, points.RIGHT_EYE, points.OUTER_LIPS, points.INNER_LIPS)
]
_BROWS = [list(points.LEFT_BROW), list(points.RIGHT_BROW)]


def annotate(picture: Array, scene: Scene, rows: list[Row], scale: float) -> None:
    """`picture` is the frame at `scale` times its size."""
    unit = max(max(picture.shape[:2]) / 1000, 0.8)
    by_id = {row["face"]: row for row in rows}
    for face in scene.faces:
        _draw_face(picture, face, by_id[face.id], scale, unit)
    stamp = scene.stamp
    place = stamp.source[-48:] if stamp.still else f"frame {stamp.frame}  {stamp.time:.2f} s"
    camera = "" if stamp.camera == "main" else f"{stamp.camera}  "
    caption = camera + place + ("" if scene.faces else "  no face")
    _label(picture, caption, (0, picture.shape[0]), _COLOURS["neutral"], _BLACK, unit)


def _draw_face(picture: Array, face: Face, row: Row, scale: float, unit: float) -> None:
    expression = row["expression"]
    colour = _COLOURS[expression]
    thickness = max(1, round(2 * unit))
    x, y, width, height = (round(value * scale) for value in face.box)
    cv2.rectangle(picture, (x, y), (x + width, y + height), colour, thickness)

    def lines(paths: list[Array], closed: bool, thickness: int) -> None:
        fixed = [np.rint(path * 2**_SUBPIXEL_BITS).astype(np.int32) for path in paths]
        cv2.polylines(picture, fixed, closed, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    flat = (face.landmarks[:, :2] + 0.5) * scale - 0.5
    lines([flat[outline] for outline in _OUTLINES], True, 1)
    lines([flat[brow] for brow in _BROWS], False, 1)
    nose, forward = flat[points.NOSE_TIP], -rotation(*face.pose)[:2, 2]
    lines([np.array([nose, nose + forward * 0.6 * height])], False, thickness)

    answer = f"{expression} {row[expression]:.0%}" if expression else row["status"]
    _label(picture, f"{row.get('identity') or f'#{face.id}'} {answer}", (x - 1, y), _BLACK, colour, unit)


def _label(
    picture: Array, text: str, corner: tuple[int, int], ink: Colour, paper: Colour, unit: float
) -> None:
    """Text on a plate whose lower left is `corner`, moved inside the picture if need be."""
    size, margin = 0.6 * unit, round(4 * unit)
    (width, height), descent = cv2.getTextSize(text, _FONT, size, 1)
    width, height = width + 2 * margin, height + descent + margin
    left = max(0, min(corner[0], picture.shape[1] - width))
    bottom = max(height, min(corner[1], picture.shape[0]))
    cv2.rectangle(picture, (left, bottom - height), (left + width, bottom), paper, cv2.FILLED)
    cv2.putText(
        picture, text, (left + margin, bottom - descent - margin // 2), _FONT, size, ink, 1, cv2.LINE_AA
    )
