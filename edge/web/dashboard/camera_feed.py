"""The newest picture and rows of one camera, and the face that the pages follow in it."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

from edge.messages import Face, Frame, Row, Scene
from edge.rows.columns import LANDMARKS
from edge.transport.topics import Result
from edge.web.server import pictures
from edge.web.server.following import Follower

_STALE_SECONDS = 1.5
_LAG_SECONDS = 1.5
_UNTRACKED_FRAMES = 16


@dataclass(frozen=True)
class Sight:
    """What a camera shows now. `scene` is that of `frame`, so the lines drawn on it never trail it."""

    frame: Frame | None = None
    scene: Scene | None = None
    rows: tuple[Row, ...] = ()
    followed: int | None = None

    @property
    def face(self) -> Face | None:
        return (
            next((face for face in self.scene.faces if face.id == self.followed), None)
            if self.scene
            else None
        )

    def describe(self) -> dict[str, Any]:
        frame, scene, face = self.frame, self.scene, self.face
        if frame is None or scene is None:
            status, picture = ("untracked", pictures.preview(frame)) if frame else ("silent", None)
            return {
                "status": status,
                "picture": picture,
                "faces": [],
                "view": None,
                "row": None,
            }
        row = next((row for row in self.rows if row["face"] in (self.followed, None)), None)
        without_face = "absent" if scene.faces else "no_face"
        return {
            "status": "error" if scene.error else face.status if face else without_face,
            "picture": None if scene.error else pictures.preview(frame),
            "width": scene.size[0],
            "faces": [
                {
                    "id": one.id,
                    "status": one.status,
                    "box": list(map(float, one.box)),
                    "followed": one is face,
                    "outlines": pictures.outlines(one.landmarks) if one is face else [],
                }
                for one in scene.faces
            ],
            "view": pictures.encode(face.view.image) if face and face.view else None,
            "row": row and {name: row[name] for name in row.keys() - LANDMARKS},
        }


class CameraFeed:
    def __init__(self) -> None:
        self.follower = Follower()
        self._untracked: deque[Frame] = deque(maxlen=_UNTRACKED_FRAMES)
        self._heard = -math.inf
        self._tracked: tuple[Frame, Scene] | None = None
        self._result: Result | None = None

    @property
    def is_complete(self) -> bool:
        return bool(self._tracked and self._result)

    def forget_pictures(self) -> None:
        self._untracked.clear()
        self._tracked = self._result = None

    def note(self, message: Frame | Scene | Result, now: float) -> None:
        match message:
            case Frame():
                self._untracked.append(message)
                self._heard = now
            case Scene(stamp):
                self.follower.step({face.id: face.box[2] for face in message.faces}, stamp.time)
                while self._untracked and self._untracked[0].stamp.time <= stamp.time:
                    if (frame := self._untracked.popleft()).stamp == stamp:
                        self._tracked = frame, message
            case Result():
                self._result = message

    def sight(self, now: float) -> Sight:
        """Nothing old passes for live: a process that has stalled leaves its part empty."""
        frame, scene = self._tracked or (None, None)
        newest = self._untracked[-1] if self._untracked else frame
        if newest is None or now - self._heard > _STALE_SECONDS:
            return Sight()
        oldest = newest.stamp.time - _LAG_SECONDS
        if frame is None or frame.stamp.time < oldest:
            return Sight(newest, followed=self.follower.face)
        rows = self._result.rows if self._result and self._result.stamp.time >= oldest else ()
        return Sight(frame, scene, rows, self.follower.face)
