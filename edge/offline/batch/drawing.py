"""Draws a frame's rows on its picture."""

import cv2
import numpy as np

from edge.face import points
from edge.face.pose import rotation
from edge.face.shape import load_shape
from edge.messages import Array, Face, Row, Scene
from edge.rows.columns import classes_in
from edge.settings import ACTIONS

Colour = tuple[int, int, int]

_PALETTE: tuple[Colour, ...] = (  # BGR, for the classes in their order
    *((235, 235, 235), (66, 228, 240), (233, 180, 86), (70, 100, 255)),
    *((220, 140, 215), (0, 170, 255), (130, 210, 60)),
)
_WHITE, _GREY = _PALETTE[0], (150, 150, 150)
_ACTIONS_SHOWN, _LEAST_ACTION = 3, 0.3
_BLACK = (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4
_OUTLINES = [
    list(outline) for outline in (points.LEFT_EYE, points.RIGHT_EYE, points.OUTER_LIPS, points.INNER_LIPS)
]
_BROWS = [list(points.LEFT_BROW), list(points.RIGHT_BROW)]


def annotate(picture: Array, scene: Scene, rows: list[Row], scale: float, mesh_only: bool = False) -> None:
    """`picture` is the frame at `scale` times its size. `mesh_only` adds each mesh, and names nobody."""
    unit = max(max(picture.shape[:2]) / 1000, 0.8)
    by_id = {row["face"]: row for row in rows}
    for face in scene.faces:
        _draw_face(picture, face, by_id[face.id], scale, unit, mesh_only)
    stamp = scene.stamp
    is_named = stamp.still and not mesh_only
    place = stamp.source[-48:] if is_named else f"frame {stamp.frame}  {stamp.time:.2f} s"
    camera = "" if stamp.camera == "main" else f"{stamp.camera}  "
    caption = camera + place + ("" if scene.faces else "  no face")
    _label(picture, caption, (0, picture.shape[0]), _WHITE, _BLACK, unit)


def _draw_face(picture: Array, face: Face, row: Row, scale: float, unit: float, mesh_only: bool) -> None:
    expression = row["expression"]
    colour = _PALETTE[classes_in(list(row)).index(expression) % len(_PALETTE)] if expression else _GREY
    thickness = max(1, round(2 * unit))
    x, y, width, height = (round(value * scale) for value in face.box)
    cv2.rectangle(picture, (x, y), (x + width, y + height), colour, thickness)

    def lines(paths: list[Array], closed: bool, thickness: int, ink: Colour = colour) -> None:
        fixed = [np.rint(path * 2**_SUBPIXEL_BITS).astype(np.int32) for path in paths]
        cv2.polylines(picture, fixed, closed, ink, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    flat = (face.landmarks[:, :2] + 0.5) * scale - 0.5
    if mesh_only:
        dimmed = (colour[0] // 3, colour[1] // 3, colour[2] // 3)
        lines(list(flat[load_shape().triangles]), True, 1, dimmed)
    lines([flat[outline] for outline in _OUTLINES], True, 1)
    lines([flat[brow] for brow in _BROWS], False, 1)
    nose, forward = flat[points.NOSE_TIP], -rotation(*face.pose)[:2, 2]
    lines([np.array([nose, nose + forward * 0.6 * height])], False, thickness)

    name = (not mesh_only and row.get("identity")) or f"#{face.id}"
    answer = f"{expression} {row[expression]:.0%}" if expression else row["status"]
    reason = f": {row['reason']}" if row["reason"] else ""
    _label(picture, f"{name} {answer}{reason}", (x - 1, y), _BLACK, colour, unit)
    bottom = y + round(20 * unit)
    for measure in _strongest(row):
        bottom += _label(
            picture,
            f"{measure} {row[measure]:.2f}",
            (x + width + thickness, bottom),
            colour,
            _BLACK,
            0.8 * unit,
        )


def _strongest(row: Row) -> list[str]:
    """The intensity, and the few facial actions that stand out."""
    actions = sorted((name for name in ACTIONS if (row[name] or 0) >= _LEAST_ACTION), key=row.__getitem__)
    return ["intensity"] * (row["intensity"] is not None) + actions[::-1][:_ACTIONS_SHOWN]


def _label(
    picture: Array, text: str, corner: tuple[int, int], ink: Colour, paper: Colour, unit: float
) -> int:
    """Text on a plate whose lower left is `corner`, moved inside the picture if need be. Gives its height."""
    size, margin = 0.6 * unit, round(4 * unit)
    (width, _), _ = cv2.getTextSize(text, _FONT, size, 1)
    (_, height), descent = cv2.getTextSize("Ág", _FONT, size, 1)  # so that all plates are equally tall
    width, height = width + 2 * margin, height + descent + margin
    left = max(0, min(corner[0], picture.shape[1] - width))
    bottom = max(height, min(corner[1], picture.shape[0]))
    cv2.rectangle(picture, (left, bottom - height), (left + width, bottom), paper, cv2.FILLED)
    cv2.putText(
        picture, text, (left + margin, bottom - descent - margin // 2), _FONT, size, ink, 1, cv2.LINE_AA
    )
    return height
