"""The one state that every open page shows. One thread feeds it, and the server's threads read it."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from edge.errors import UsageError
from edge.messages import Calibrated, Control, Frame, Origin, Scene
from edge.transport.topics import Health, Result
from edge.web.dashboard.camera_feed import CameraFeed, Sight
from edge.web.server.measures import measures_in

ALWAYS = (Health, Control, Calibrated)
WHILE_WATCHED = (Frame, Scene, Result)
WATCHED_SECONDS = 2.0
_SILENT_SECONDS = 4.0
_WAKING_SECONDS = 1.0
_CALIBRATING_SECONDS = 15.0


class Live:
    """`strained` says that tracking dropped frames in the last second. `ended` says why the rig is gone."""

    def __init__(self, cameras: Iterable[str], imu: bool, simulated: bool, origin: Origin) -> None:
        self._about = {"run": origin.monotonic, "imu": imu, "simulated": simulated}
        self._cameras = {name: CameraFeed() for name in cameras}
        self._calibrations: dict[str, Control | Calibrated] = {}  # each camera's last request, or its outcome
        self._markers: deque[tuple[float, str]] = deque(maxlen=40)
        self._measures: dict[str, list[str]] = {}
        self._clock = -origin.monotonic
        self._asked = -math.inf
        self._changed = threading.Condition()
        self._health: dict[str, Any] = {}
        self._health_heard = time.monotonic()
        self.strained = False
        self.ended: str | None = None

    @property
    def silence(self) -> float:
        """Seconds since the supervisor was last heard."""
        return time.monotonic() - self._health_heard

    @property
    def recording(self) -> Path | None:
        """The file that is being written."""
        return Path(path) if (path := self._health.get("recording")) and not self.ended else None

    def follow(
        self, batches: Iterable[list[Any]], listen: Callable[..., None], mute: Callable[..., None]
    ) -> None:
        """Take in the run's messages. Pictures are sent here only while a browser keeps asking."""
        for batch in batches:
            with self._changed:
                watched = time.monotonic() - self._asked < WATCHED_SECONDS
                for message in batch:
                    self.note(message)
                if not watched:
                    for camera in self._cameras.values():
                        camera.forget_pictures()
                self._changed.notify_all()
            (listen if watched else mute)(*WHILE_WATCHED)

    def note(self, message: Any) -> None:
        now = time.monotonic()
        with self._changed:
            match message:
                case Frame(stamp) | Scene(stamp):
                    self._cameras[stamp.camera].note(message, now)
                case Result(stamp, rows):
                    self._cameras[stamp.camera].note(message, now)
                    self._measures = self._measures or measures_in(list(rows[0]))
                    self._clock = stamp.time - now  # a file's time need not keep pace with ours
                case Health(body):
                    self.strained = bool(self._health) and _dropped(body) > _dropped(self._health)
                    self._health, self._health_heard = body, now
                case Control(at, "mark", arguments):
                    self._markers.append((at, arguments["text"]))
                case Control(_, "calibrate", arguments):
                    cameras = [arguments["camera"]] if arguments.get("camera") else self._cameras
                    self._calibrations |= dict.fromkeys(cameras, message)
                case Control(_, "clear_calibration"):
                    self._calibrations.clear()
                case Calibrated(_, camera):
                    self._calibrations[camera] = message

    def sights(self) -> dict[str, Sight]:
        """What each camera shows, after a moment's wait for pictures if nobody was watching."""
        with self._changed:
            waking = time.monotonic() - self._asked >= WATCHED_SECONDS
            self._asked = time.monotonic()
            if waking and not self.ended:
                self._changed.wait_for(self._is_complete, _WAKING_SECONDS)
            return {name: camera.sight(time.monotonic()) for name, camera in self._cameras.items()}

    def choose_face(self, camera: str, face: int) -> None:
        with self._changed:
            sight = self.sights().get(camera, Sight())
            if not sight.scene or face not in (one.id for one in sight.scene.faces):
                raise UsageError("That face is no longer in view.")
            self._cameras[camera].follower.choose(face)

    def snapshot(self) -> dict[str, Any]:
        sights = self.sights()
        with self._changed:
            now, markers, health = time.monotonic() + self._clock, list(self._markers), self._health
        answering = self.silence <= _SILENT_SECONDS and not self.ended
        silent = self.ended or f"The rig has not answered for {self.silence:.0f} seconds."
        cameras = [
            {"name": name, "calibration": self._calibration(name, now), **sight.describe()}
            for name, sight in sights.items()
        ]
        return {
            **self._about,
            "now": now,
            "answering": answering,
            "alerts": health.get("problems", []) if answering else [silent],
            "health": health,
            **self._recordings(health),
            "markers": markers,
            "measures": self._measures,
            "cameras": cameras,
        }

    def _recordings(self, health: dict[str, Any]) -> dict[str, Any]:
        current = last = None
        if path := health.get("recording"):
            seconds = health["time"] + self.silence - health["recording_since"]
            current = {"name": Path(path).name, "seconds": max(seconds, 0)}
        if (ended := health.get("last_recording")) and ended["paths"]:
            last = {
                "name": Path(ended["paths"][0]).name,
                "seconds": ended["seconds"],
                "error": ended["error"],
            }
        return {"recording": current, "last_recording": last}

    def _calibration(self, camera: str, now: float) -> dict[str, Any]:
        """What came of the last request. Whether a resting face applies is in each row."""
        match self._calibrations.get(camera):
            case Control(asked) if now - asked < _CALIBRATING_SECONDS:
                return {"waiting": True}
            case Control():
                return {"problem": "The rig gave no result."}
            case Calibrated(problem=problem, smiling=smiling):
                return {"problem": problem, "smiling": smiling}
        return {}

    def _is_complete(self) -> bool:
        return bool(self._health) and all(camera.is_complete for camera in self._cameras.values())


def _dropped(health: dict[str, Any]) -> int:
    return sum(one["drops"] for name, one in health["processes"].items() if name.startswith("tracking/"))
