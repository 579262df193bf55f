"""A small network that tells a clear face from a covered one, and from a mesh that lies on something else."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import cv2
import numpy as np

from edge.messages import Array, Crop
from edge.model.classifier import open_session
from edge.model.weights import SHIPPED
from edge.tracking.networks import square_around

WEIGHTS = SHIPPED / "quality.onnx"
SIDE = 64
SPAN = 0.75  # of the landmark network's view: the face and a narrow margin


@dataclass(frozen=True, slots=True)
class Visibility:
    """Probabilities that sum to 1."""

    clear: float = 1.0
    covered: float = 0.0
    no_face: float = 0.0


def upright_view(crop: Crop, side: int, span: float) -> tuple[Array, Array]:
    """The face with level eyes in `side` pixels, and the map (2, 3) from those to the crop's."""
    square = square_around(crop.points)
    mapping = replace(square, side=span * square.side).from_input(side)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(crop.pixels, mapping, (side, side), None, flags, cv2.BORDER_REPLICATE), mapping


@cache
def _session() -> Any:
    return open_session(WEIGHTS.read_bytes())


def judge(crop: Crop) -> Visibility:
    view = cv2.resize(upright_view(crop, 2 * SIDE, SPAN)[0], (SIDE, SIDE))
    return Visibility(*_session().run(None, {"view": view.astype(np.float32)[None, None]})[0][0].tolist())
