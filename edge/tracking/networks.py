"""Google's face detector and landmark network, with their outputs turned into frame pixels."""

import math
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from edge.messages import Array
from edge.model import weights
from edge.tracking.picture import Picture, Square

INPUT_SIZE = 192
_AROUND_FACE = 1.5  # the landmark network's input, in face sizes
_BELOW_CHIN = 0.42  # of that input, from its middle; the neck further down does not matter
_ANCHORS_ACROSS, _ANCHOR_STRIDE = 48, 4
_MIN_DETECTION_LOGIT = -0.4  # generous, since the landmark network has the last word
_OUTER_EYE_CORNERS = [33, 263]


_STDERR = threading.Lock()


@contextmanager
def _without_announcement() -> Iterator[None]:
    """LiteRT announces its delegate on stderr from C++, and has no switch for it.

    What other threads write there meanwhile is passed on.
    """
    with _STDERR, tempfile.TemporaryFile() as caught, open(os.dup(2), "wb") as stderr:
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            caught.seek(0)
            stderr.writelines(line for line in caught if b"XNNPACK delegate" not in line)


class _Network:
    def __init__(self, name: str, folder: str | Path | None) -> None:
        self._interpreter = Interpreter(model_content=weights.load(name, folder), num_threads=1)
        with _without_announcement():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.tensor(self._interpreter.get_input_details()[0]["index"])
        self._outputs = [self._interpreter.tensor(d["index"]) for d in self._interpreter.get_output_details()]

    def _run(self, rgb: Array, low: float) -> list[Array]:
        """The outputs for pixels scaled to [low, 1]."""
        cv2.addWeighted(rgb, (1 - low) / 255, rgb, 0, low, self._input()[0], cv2.CV_32F)
        self._interpreter.invoke()
        return [output().copy() for output in self._outputs]


class Detector(_Network):
    def __init__(self, folder: str | Path | None) -> None:
        super().__init__(weights.DETECTOR, folder)

    def find(self, picture: Picture, square: Square) -> list[Square]:
        """Where to look for landmarks, for each face in `square`."""
        return self.find_in(self.view(picture, square), square)

    @staticmethod
    def view(picture: Picture, square: Square) -> Array:
        return picture.sample(square, INPUT_SIZE, cv2.BORDER_CONSTANT)

    def find_in(self, view: Array, square: Square) -> list[Square]:
        found, logits = self._run(view, -1)
        anchors = np.flatnonzero(logits.ravel() > _MIN_DETECTION_LOGIT)
        found, logits = found[0, anchors], logits.ravel()[anchors]
        found[:, 0] += (anchors % _ANCHORS_ACROSS + 0.5) * _ANCHOR_STRIDE - INPUT_SIZE / 2
        found[:, 1] += (anchors // _ANCHORS_ACROSS + 0.5) * _ANCHOR_STRIDE - INPUT_SIZE / 2
        found *= square.side / INPUT_SIZE
        faces, cos, sin = [], math.cos(square.angle), math.sin(square.angle)
        while len(logits):
            best = found[logits.argmax()]
            same = np.hypot(*(found[:, :2] - best[:2]).T) <= 0.4 * abs(best[2])
            x, y, width, height, left_x, left_y, right_x, right_y = found[same, :8].mean(0).tolist()
            angle = math.atan2(right_y - left_y, right_x - left_x)
            x, y = square.x + cos * x - sin * y, square.y + sin * x + cos * y
            faces.append(Square(x, y, _AROUND_FACE * max(width, height), square.angle + angle))
            found, logits = found[~same], logits[~same]
        return faces


class Landmarker(_Network):
    def __init__(self, folder: str | Path | None) -> None:
        super().__init__(weights.LANDMARKER, folder)

    def locate(self, picture: Picture, square: Square) -> tuple[Array, float]:
        """The landmarks of the face in `square`, and the logit of there being one."""
        view = picture.sample(square, INPUT_SIZE, cv2.BORDER_REPLICATE, square.y + _BELOW_CHIN * square.side)
        points, presence = self._run(view, 0)
        mapping = square.from_input(INPUT_SIZE)
        linear = np.zeros((3, 3), np.float32)
        linear[:2, :2], linear[2, 2] = mapping[:, :2].T, square.side / INPUT_SIZE
        # The network counts from a pixel's corner, and we from its centre.
        offset = np.append(mapping @ (-0.5, -0.5, 1), 0).astype(np.float32)
        return points.reshape(-1, 3) @ linear + offset, float(presence.item())


def square_around(landmarks: Array) -> Square:
    """The upright view of a face that the landmark network was trained on."""
    (left_x, left_y), (right_x, right_y) = landmarks[_OUTER_EYE_CORNERS, :2].tolist()
    angle = math.atan2(right_y - left_y, right_x - left_x)
    cos, sin = math.cos(angle), math.sin(angle)
    upright = np.array([[cos, sin, 0], [-sin, cos, 0]], np.float32) @ landmarks.T
    (left, top), (right, bottom) = upright.min(1).tolist(), upright.max(1).tolist()
    across, down = (left + right) / 2, (top + bottom) / 2
    side = _AROUND_FACE * max(right - left, bottom - top)
    return Square(cos * across - sin * down, sin * across + cos * down, side, angle)
