"""A camera of any driver, as a source of fresh JPEGs that says when it is lost."""

import math
import time
from collections import deque
from pkgutil import resolve_name
from typing import Protocol, Self

from edge.capture.device import SILENCE, DeviceLost
from edge.capture.rig import CameraSettings

# Seconds that a camera may take over its first frame.
START_UP = 5.0
MAX_JPEG_BYTES = 2**24
_FROZEN = "is frozen on one frame. Plug it in again."
_SILENT = "sends no frames. Check its cable, and give it a USB controller of its own, with no hub."

Shot = tuple[bytes, float]
"""A JPEG and its capture time on the monotonic clock."""

_DRIVERS = {
    "auto": "edge.capture.cameras.webcam:Webcam",
    "uvc": "edge.capture.cameras.webcam:Webcam",
    "opencv": "edge.capture.cameras.webcam:Webcam",
    "rpicam": "edge.capture.cameras.jpeg_stream:JpegStream",
    "stream": "edge.capture.cameras.jpeg_stream:JpegStream",
}


class Driver(Protocol):
    def grab(self) -> list[Shot]:
        """Wait briefly, and give the frames that came."""

    def close(self) -> None: ...


class Camera:
    def __init__(self, driver: Driver, label: str) -> None:
        self._driver = driver
        self._label = label
        self._fresh: deque[Shot] = deque()
        self._last: Shot = (b"", -math.inf)
        self._count = 0

    def read(self) -> Shot:
        """The next frame. Sensor noise makes all real frames differ, so a repeated one is never given."""
        deadline = time.monotonic() + (SILENCE if self._count else START_UP)
        repeated = False
        # The first frame waits for a second, or a frozen camera would give its stale one at every opening.
        while not self._fresh or self._count < 2:
            if time.monotonic() > deadline:
                raise DeviceLost(f"{self._label} {_FROZEN if repeated else _SILENT}")
            for jpeg, captured in self._driver.grab():
                refuse_oversize(len(jpeg), self._label)
                if jpeg == self._last[0]:
                    repeated = True
                    continue
                self._last = (jpeg, max(captured, self._last[1] + 1e-5))
                self._fresh.append(self._last)
                self._count += 1
                deadline = time.monotonic() + SILENCE
        return self._fresh.popleft()

    def close(self) -> None:
        self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_camera(settings: CameraSettings) -> Camera:
    """Raises DeviceLost at once if the camera is absent."""
    return Camera(resolve_name(_DRIVERS[settings.driver])(settings), settings.label)


def refuse_oversize(length: int, label: str) -> None:
    if length > MAX_JPEG_BYTES:
        raise DeviceLost(
            f"{label} sent a frame over the limit of {MAX_JPEG_BYTES >> 20} MB. Use a smaller size."
        )
