"""Webcams through OpenCV: a UVC camera's own JPEGs on Linux, and any other camera's pixels, compressed."""

import os
import sys
import time
from contextlib import suppress

import cv2

from edge.capture.cameras.camera import START_UP, Shot
from edge.capture.device import DeviceLost, why_closed
from edge.capture.rig import CameraSettings
from edge.messages import Array
from edge.support.jpeg import END_OF_IMAGE, START_OF_IMAGE

_MJPG = cv2.VideoWriter.fourcc(*"MJPG")
_QUALITY = 90
_WAIT_NANOSECONDS = 100_000_000
_SHORTEST_WAIT = 0.02


class Webcam:
    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        linux = sys.platform == "linux"
        # OpenCV's wait for the first frame. It cannot try again after one that ran out.
        os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = f"{START_UP:.0f}"
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self._capture = cv2.VideoCapture(settings.device, cv2.CAP_V4L2 if linux else cv2.CAP_ANY)
        if not self._capture.isOpened():
            raise DeviceLost(self._why_closed())
        self._v4l2 = linux
        self._undecoded = linux and settings.driver != "opencv" and self._choose_jpeg()
        self._ends_frames = False
        if settings.driver == "uvc" and not self._undecoded:
            self.close()
            raise DeviceLost(f'{settings.label} is busy, or offers no MJPEG: then set driver = "auto".')
        # Uncompressed 1080p would crawl over USB 2, so such a camera keeps its own size unless one is given.
        if self._undecoded or settings.width:
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.size[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.size[1])
        self._capture.set(cv2.CAP_PROP_FPS, settings.fps)
        if linux:
            from edge.capture.cameras.v4l2 import hold_frame_rate

            with suppress(OSError):  # Not every camera has the control.
                hold_frame_rate(str(settings.device))

    def _choose_jpeg(self) -> bool:
        self._capture.set(cv2.CAP_PROP_FOURCC, _MJPG)
        chosen = self._capture.get(cv2.CAP_PROP_FOURCC) == _MJPG
        return chosen and self._capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)

    def _why_closed(self) -> str:
        if isinstance(self._settings.device, str):
            return why_closed(self._settings.device, "video")
        return f"{self._settings.label} did not open. Plug it in, and allow this program to use the camera."

    def grab(self) -> list[Shot]:
        asked = time.monotonic()
        picture = self._next_picture()
        now = time.monotonic()
        if picture is None:
            if isinstance(self._settings.device, str) and not os.path.exists(self._settings.device):
                raise DeviceLost(f"{self._settings.label} was unplugged.")
            time.sleep(max(0, asked + _SHORTEST_WAIT - now))
            return []
        stamped = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if self._v4l2 else 0.0
        # A driver on another clock gives 0 or Unix time.
        captured = stamped if now - 60 < stamped <= now and stamped else now
        jpeg = self._whole(picture.tobytes()) if self._undecoded else _compress(picture)
        return [(jpeg, captured)] if jpeg else []

    def _next_picture(self) -> Array | None:
        try:
            if not self._v4l2:
                delivered, picture = self._capture.read()
            elif len(cv2.VideoCapture.waitAny([self._capture], _WAIT_NANOSECONDS)[1]):
                delivered, picture = self._capture.retrieve()
            else:
                return None
        except cv2.error:  # A camera that failed, or a damaged frame that came empty.
            return None
        return picture if delivered else None

    def _whole(self, buffer: bytes) -> bytes:
        """The JPEG without its padding, or nothing if USB lost its start or its end."""
        if not buffer.startswith(START_OF_IMAGE):
            return b""
        if (end := buffer.rfind(END_OF_IMAGE)) >= 0:
            self._ends_frames = True
            return buffer[: end + 2]
        return b"" if self._ends_frames else buffer + END_OF_IMAGE  # Some cameras never write the end marker.

    def close(self) -> None:
        self._capture.release()


def _compress(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
