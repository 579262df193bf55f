"""The dashboard's routes, and a thread to serve them on."""

import asyncio
import itertools
import json
import logging
import math
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from edge.client import control as client
from edge.errors import EdgeError, UsageError, unknown
from edge.web.dashboard.live import Live
from edge.web.server.guard import ASSETS, guard
from edge.web.server.site import Site

STATIC = Path(__file__).with_name("static")
_MAX_BODY = 2**14
_SHARED_SECONDS = 0.08  # browsers that ask within this time share one answer, which bounds the cost
_SHARED_WHEN_STRAINED = 0.45  # a rig that drops frames needs the CPU more than the page does
_FAREWELL_SECONDS = 1.0

Request = Callable[..., Awaitable[dict[str, Any]]]


def requester(control: str) -> Request:
    """Sends control requests to that endpoint without blocking the server."""
    return lambda command, **arguments: asyncio.to_thread(client.request, control, command, **arguments)


def page(path: Path) -> Handler:
    async def send(_: web.Request) -> web.StreamResponse:
        return web.FileResponse(path)

    return send


async def read_body(request: web.Request) -> dict[str, Any]:
    try:
        body = json.loads(await request.read())
    except ValueError, RecursionError:
        body = None
    if not isinstance(body, dict):
        raise UsageError("The request's body must be a JSON object.")
    return body


@web.middleware
async def _plain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (EdgeError, OSError) as error:
        return web.Response(status=400 if isinstance(error, UsageError) else 409, text=str(error))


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


def dashboard_app(site: Site, live: Live, request: Request, at: str = "/") -> web.Application:
    """`at` is the path of the page."""
    dashboard = _Dashboard(live, request, Path(site.recordings))
    app = web.Application(middlewares=[guard(site), _plain_errors], client_max_size=_MAX_BODY)
    app.router.add_get(at, page(STATIC / "dashboard.html"))
    app.router.add_get("/api/live", dashboard.live)
    app.router.add_post("/api/control", dashboard.control)
    app.router.add_static(ASSETS, STATIC)
    return app


@contextmanager
def serving(app: web.Application, site: Site, listener: socket.socket) -> Iterator[None]:
    """Serve on another thread, so that the caller's own loop never waits for a browser."""

    def run(step: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(step, loop).result()

    # aiohttp logs a traceback for each request that is not HTTP, such as https:// typed by mistake.
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_FAREWELL_SECONDS)
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        run(runner.setup())
        run(web.SockSite(runner, listener, ssl_context=site.tls()).start())
        yield
    finally:
        run(runner.cleanup())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def _is_our_fault(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
