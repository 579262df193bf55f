"""The dashboard's routes."""

import asyncio
import itertools
import json
import math
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp import web

from edge.client import control as client
from edge.errors import UsageError, unknown
from edge.web.dashboard.live import Live
from edge.web.server.serving import add_pages, read_body

_SHARED_SECONDS = 0.08  # browsers that ask within this time share one answer, which bounds the cost
_SHARED_WHEN_STRAINED = 0.45  # a rig that drops frames needs the CPU more than the page does

Request = Callable[..., Awaitable[dict[str, Any]]]


def requester(control: str) -> Request:
    """Sends control requests to that endpoint without blocking the server."""
    return lambda command, **arguments: asyncio.to_thread(client.request, control, command, **arguments)


class _Dashboard:
    def __init__(self, live: Live, request: Request, recordings: Path) -> None:
        self._live, self._request, self._recordings = live, request, recordings
        self._making = asyncio.Lock()
        self._answer, self._made = b"", -math.inf

    async def live(self, _: web.Request) -> web.Response:
        async with self._making:
            shared = _SHARED_WHEN_STRAINED if self._live.strained else _SHARED_SECONDS
            if time.monotonic() - self._made > shared:
                self._made = time.monotonic()
                self._answer = json.dumps(await asyncio.to_thread(self._live.snapshot)).encode()
        return web.Response(body=self._answer, content_type="application/json")

    async def control(self, request: web.Request) -> web.Response:
        """A browser names only the command and a marker's text, never a path."""
        match body := await read_body(request):
            case {"command": "mark"}:
                await self._request("mark", text=body.get("text"))
                message = f"Marker added: {body['text']}"
            case {"command": "record"}:
                await self._request("record", path=str(path := self._new_recording()))
                message = f"Recording to {path}"
            case {"command": "stop_recording"}:
                message = f"Saved {', '.join((await self._request('stop_recording'))['paths'])}"
            case {"command": "calibrate"}:
                await self._request("calibrate")
                message = "Calibrating: keep the face at rest for one second."
            case {"command": "zero_imu"}:
                await self._request("zero_imu")
                message = "This pose is now the IMU's zero."
            case _:
                commands = ("mark", "record", "stop_recording", "calibrate", "zero_imu")
                raise UsageError(unknown("command", str(body.get("command"))[:40], commands))
        return web.json_response({"message": message})

    def _new_recording(self) -> Path:
        self._recordings.mkdir(0o700, parents=True, exist_ok=True)
        stem = time.strftime("%Y-%m-%d_%H-%M-%S")
        names = (f"{stem}_{number}" if number > 1 else stem for number in itertools.count(1))
        return next(path for name in names if not (path := self._recordings / f"{name}.mcap").exists())


def add_dashboard(
    app: web.Application, live: Live, request: Request, recordings: Path, at: str = "/"
) -> None:
    """`at` is the address of the page."""
    dashboard = _Dashboard(live, request, recordings)
    add_pages(app, Path(__file__).parent, {at: "dashboard.html"})
    app.router.add_get("/api/live", dashboard.live)
    app.router.add_post("/api/control", dashboard.control)
