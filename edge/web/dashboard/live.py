"""The newest of everything that the page shows. One thread feeds it, and the server's threads read it."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from edge.live.node import HEARTBEAT
from edge.messages import Control, Frame, Origin, Row, Scene
from edge.rows.columns import IMU, POSE
from edge.settings import EXPRESSIONS
from edge.transport.topics import Health, Result
from edge.web.server import pictures

ALWAYS = (Health, Control)
WHILE_WATCHED = (Frame, Scene, Result)
WATCHED_SECONDS = 2.0
_STALE_SECONDS = 1.5
_LAG_SECONDS = 1.5
_SILENT_SECONDS = 4.0
_WAKING_SECONDS = 1.0
_UNTRACKED_FRAMES = 16
_SHOWN = ("frame", "time", "status", "expression", *EXPRESSIONS, *POSE, *IMU, "calibrated", "identity")


@dataclass
class _Camera:
    """`tracked` is a frame with its own faces, so that the lines drawn on it never trail the picture."""

    untracked: deque[Frame] = field(default_factory=lambda: deque(maxlen=_UNTRACKED_FRAMES))
    tracked: tuple[Frame, Scene] | None = None
    result: Result | None = None
    heard: float = -math.inf

    def current(self, now: float) -> tuple[Frame | None, Scene | None, tuple[Row, ...]]:
        """Nothing old passes for live: a process that has stalled leaves its part empty."""
        frame, scene = self.tracked or (None, None)
        newest = self.untracked[-1] if self.untracked else frame
        if newest is None or now - self.heard > _STALE_SECONDS:
            return None, None, ()
        oldest = newest.stamp.time - _LAG_SECONDS
        if frame is None or frame.stamp.time < oldest:
            return newest, None, ()
        return frame, scene, self.result.rows if self.result and self.result.stamp.time >= oldest else ()


class Live:
    """`strained` says that tracking dropped frames in the last second."""

    def __init__(self, cameras: Iterable[str], imu: bool, simulated: bool, origin: Origin) -> None:
        self._about = {"run": origin.monotonic, "imu": imu, "simulated": simulated}
        self._cameras = {name: _Camera() for name in cameras}
        self._markers: deque[dict[str, Any]] = deque(maxlen=40)
        self._clock = -origin.monotonic
        self._asked = self._recording_asked = -math.inf
        self._changed = threading.Condition()
        self._health: dict[str, Any] = {}
        self._health_heard = time.monotonic()
        self._recording: str | None = None
        self.strained = False

    @property
    def silence(self) -> float:
        """Seconds since the supervisor was last heard."""
        return time.monotonic() - self._health_heard

    def follow(
        self, batches: Iterable[list[Any]], listen: Callable[..., None], mute: Callable[..., None]
    ) -> None:
        """Take in the run's messages. Pictures are sent here only while a browser keeps asking."""
        for batch in batches:
            with self._changed:
                watched = time.monotonic() - self._asked < WATCHED_SECONDS
                for message in batch:
                    self._note(message)
                if not watched:
                    self._cameras = {name: _Camera() for name in self._cameras}
                self._changed.notify_all()
            (listen if watched else mute)(*WHILE_WATCHED)

    def _note(self, message: Any) -> None:
        now = time.monotonic()
        match message:
            case Frame(stamp):
                self._cameras[stamp.camera].untracked.append(message)
                self._cameras[stamp.camera].heard = now
            case Scene(stamp):
                camera = self._cameras[stamp.camera]
                while camera.untracked and camera.untracked[0].stamp.time <= stamp.time:
                    if (frame := camera.untracked.popleft()).stamp == stamp:
                        camera.tracked = frame, message
            case Result(stamp):
                self._cameras[stamp.camera].result = message
                self._clock = stamp.time - now  # a file's time need not keep pace with ours
            case Health(body):
                self.strained = bool(self._health) and _dropped(body) > _dropped(self._health)
                self._health, self._health_heard = body, now
                if now - self._recording_asked > 2 * HEARTBEAT:  # until then, health may not know of it
                    self._recording = body["recording"]
            case Control(at, "mark", arguments):
                self._markers.append({"time": at, "text": arguments["text"]})
            case Control(_, "record" | "stop_recording", arguments):
                self._recording, self._recording_asked = arguments.get("path"), now

    def snapshot(self) -> dict[str, Any]:
        """Encodes the pictures, after a moment's wait for them if nobody was watching."""
        with self._changed:
            waking = time.monotonic() - self._asked >= WATCHED_SECONDS
            self._asked = time.monotonic()
            if waking:
                self._changed.wait_for(self._is_complete, _WAKING_SECONDS)
            now = time.monotonic()
            cameras = {name: camera.current(now) for name, camera in self._cameras.items()}
            state = {"now": now + self._clock, "markers": list(self._markers), "recording": self._recording}
        return {
            **self._about,
            **state,
            "health": self._health,
            "alerts": self._alerts(),
            "cameras": [{"name": name, **_describe(*current)} for name, current in cameras.items()],
        }

    def _is_complete(self) -> bool:
        return bool(self._health) and all(
            camera.tracked and camera.result for camera in self._cameras.values()
        )

    def _alerts(self) -> list[str]:
        if self.silence > _SILENT_SECONDS:
            return [f"The rig has not answered for {self.silence:.0f} seconds."]
        return list(self._health.get("problems", ()))


def _dropped(health: dict[str, Any]) -> int:
    return sum(one["drops"] for name, one in health["processes"].items() if name.startswith("tracking/"))


def _describe(frame: Frame | None, scene: Scene | None, rows: tuple[Row, ...]) -> dict[str, Any]:
    """The picture with all its faces, and the registered face and the row of the largest."""
    if frame is None or scene is None:
        status, picture = ("untracked", pictures.preview(frame)) if frame else ("silent", None)
        return {"status": status, "picture": picture, "faces": [], "view": None, "row": None}
    largest = max(scene.faces, key=lambda face: face.box[2], default=None)
    row = max(rows, key=lambda row: row["width"] or 0, default=None)
    return {
        "status": "error" if scene.error else largest.status if largest else "no_face",
        "picture": None if scene.error else pictures.preview(frame, scene.size[0]),
        "width": scene.size[0],
        "faces": [
            {"status": face.status, "outlines": pictures.outlines(face.landmarks)} for face in scene.faces
        ],
        "view": pictures.encode(largest.view.image) if largest and largest.view else None,
        "row": {name: row.get(name) for name in _SHOWN} if row else None,
    }
