"""MediaPipe's Face Landmarker doing our job. Runs in the peer's own environment; see speed.py."""

import sys
import time

import cv2
import mediapipe
from mediapipe.tasks.python import BaseOptions, vision


def landmarker(task, mode):
    options = vision.FaceLandmarkerOptions(
        base_options=BaseOptions(model_asset_path=task),
        running_mode=mode,
        num_faces=1,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    return vision.FaceLandmarker.create_from_options(options)


def image(frame):
    return mediapipe.Image(mediapipe.ImageFormat.SRGB, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))


def read(path):
    video = cv2.VideoCapture(path)
    while (frame := video.read()[1]) is not None:
        yield frame


def track(task, frames, fps):
    """The seconds that the frames took, without loading the model."""
    with landmarker(task, vision.RunningMode.VIDEO) as peer:
        start = time.perf_counter()
        found = sum(
            len(peer.detect_for_video(image(frame), round(1000 * index / fps)).face_landmarks)
            for index, frame in enumerate(frames)
        )
        assert found, "the peer saw no face"
        return time.perf_counter() - start


if __name__ == "__main__":
    job, task, path = sys.argv[1:]
    if job == "photo":
        with landmarker(task, vision.RunningMode.IMAGE) as peer:
            print(peer.detect(image(cv2.imread(path))).face_blendshapes[0][0])
    else:
        fps = cv2.VideoCapture(path).get(cv2.CAP_PROP_FPS)
        print(track(task, list(read(path)) if job == "frames" else read(path), fps))
