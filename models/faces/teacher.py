"""MediaPipe's blendshapes, as labels. It pins other versions of our libraries, so it runs in its own Python.

This file is both ends: `Teacher` starts it again as a script there, and sends it pictures.
"""

import pickle
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

BLENDSHAPES = (
    *("browInnerUp", "browOuterUp", "browDown", "eyeWide", "eyeSquint", "mouthUpperUp", "mouthSmile"),
    *("mouthFrown", "mouthStretch", "mouthLowerDown", "mouthPress", "mouthPucker", "mouthShrugLower"),
    *("jawOpen", "eyeBlinkLeft", "eyeBlinkRight"),
)
# Each teacher's name for an action, and its values at rest and at full strength.
MEDIAPIPE = {
    "brow_inner_raise": ("browInnerUp", 0.02, 0.95),
    "brow_outer_raise": ("browOuterUp", 0.04, 0.9),
    "eye_widen": ("eyeWide", 0.01, 0.35),
    "smile": ("mouthSmile", 0.02, 1.0),
    "lip_stretch": ("mouthStretch", 0.01, 0.5),
    "jaw_drop": ("jawOpen", 0.02, 0.6),
    "eye_closure_left": ("eyeBlinkLeft", 0.12, 0.72),
    "eye_closure_right": ("eyeBlinkRight", 0.12, 0.72),
}
OPENFACE = {
    "brow_lower": ("AU04_r", 0.2, 3.5),
    "cheek_raise": ("AU06_r", 0.1, 3.2),
    "lid_tighten": ("AU07_r", 0.3, 3.8),
    "nose_wrinkle": ("AU09_r", 0.08, 1.2),
    "upper_lip_raise": ("AU10_r", 0.2, 3.4),
    "smile": ("AU12_r", 0.1, 3.2),
    "lip_corner_lower": ("AU15_r", 0.12, 1.2),
}
_SIDE, _AROUND = 256, 1.8  # it is shown so many pixels, which span so many face sizes


class Teacher:
    def __init__(self, python: Path, task: Path) -> None:
        self._process = subprocess.Popen(
            [python, "-P", __file__, task],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def blendshapes(self, pixels: np.ndarray, box: tuple[float, ...]) -> np.ndarray | None:
        """BLENDSHAPES of the face in `box`. A name without a side is the mean of both sides."""
        x, y, width, height = box
        zoom = _SIDE / (_AROUND * max(width, height))
        if zoom < 1:
            pixels = cv2.GaussianBlur(pixels, (0, 0), 0.4 / zoom)
        shift = _SIDE / 2 - zoom * np.array([x + width / 2, y + height / 2])
        mapping = np.column_stack([zoom * np.eye(2), shift])
        shown = cv2.warpAffine(pixels, mapping, (_SIDE, _SIDE), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        self._process.stdin.write(shown[..., ::-1].tobytes())
        self._process.stdin.flush()
        scores = pickle.load(self._process.stdout)
        if not scores:
            return None
        sides = [[score for name, score in scores.items() if name.startswith(start)] for start in BLENDSHAPES]
        return np.array([np.mean(each) for each in sides], np.float32)

    def close(self) -> None:
        self._process.communicate()


def _serve(task: str) -> None:
    import mediapipe
    from mediapipe.tasks.python import BaseOptions, vision

    options = vision.FaceLandmarkerOptions(BaseOptions(model_asset_path=task), output_face_blendshapes=True)
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        while content := sys.stdin.buffer.read(_SIDE * _SIDE * 3):
            pixels = np.frombuffer(content, np.uint8).reshape(_SIDE, _SIDE, 3)
            found = landmarker.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, pixels)).face_blendshapes
            pickle.dump(
                {each.category_name: each.score for each in found[0]} if found else {}, sys.stdout.buffer
            )
            sys.stdout.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
