"""What the dashboard's buttons ask of the rig, and an honest account of what came of it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from edge.client import control as client
from edge.errors import EdgeError, UsageError, unknown
from edge.messages import Calibrated
from edge.web.dashboard.live import Live
from edge.web.dashboard.recordings import RecordingsFolder

_COMMANDS = ("mark", "record", "stop_recording", "calibrate", "clear_calibration", "zero_imu", "follow")

type Request = Callable[..., Awaitable[dict[str, Any]]]


@dataclass
class RigLink:
    """The rig behind the pages: what it shows, and how to send it a control request."""

    live: Live
    request: Request


def requester(control: str) -> Request:
    """Sends control requests to that endpoint without blocking the server."""
    return lambda command, **arguments: asyncio.to_thread(client.request, control, command, **arguments)


async def carry_out(body: dict[str, Any], rig: RigLink, recordings: RecordingsFolder) -> dict[str, str]:
    """Gives a `message` for the page that asked, unless the shared state says it all. It names no path."""
    match body:
        case {"command": "mark"}:
            if (await rig.request("mark", text=body.get("text")))["kept"]:
                return {"message": f"Marker added: {body['text']}"}
            message = f"Nothing is being recorded, so this marker went to the stream only: {body['text']}"
            return {"message": message, "tone": "warning"}
        case {"command": "record"}:
            await rig.request("record", path=str(recordings.new_path()))
        case {"command": "stop_recording" | "clear_calibration" as command}:
            await rig.request(command)
        case {"command": "calibrate"}:
            await _calibrate(rig, allow_smile=body.get("allow_smile") is True)
        case {"command": "zero_imu"}:
            await rig.request("zero_imu")
            return {"message": "This pose is now the IMU's zero."}
        case {"command": "follow", "camera": str(camera), "face": int(face)}:
            await asyncio.to_thread(rig.live.choose_face, camera, face)
        case {"command": "follow"}:
            raise UsageError("`follow` needs a camera's name and a face's number.")
        case _:
            raise UsageError(unknown("command", str(body.get("command"))[:40], _COMMANDS))
    return {}


async def _calibrate(rig: RigLink, allow_smile: bool) -> None:
    """Takes the followed face of each camera. The outcomes come later, one for each camera."""
    sights = await asyncio.to_thread(rig.live.sights)
    # While tracking lags there is no scene to judge by, so the rig is asked and has the last word.
    possible = [name for name, sight in sights.items() if sight.face or (sight.frame and not sight.scene)]
    if not possible:
        raise EdgeError("No face is in view, so nothing was calibrated.")
    for camera, sight in sights.items():
        if camera in possible:
            await rig.request("calibrate", camera=camera, face=sight.followed, allow_smile=allow_smile)
        else:
            rig.live.note(Calibrated(0, camera, None, (), "No face was in view."))
