"""The routes of the dashboard and of its list of recordings."""

import asyncio
import json
import math
import time
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from edge.web.dashboard.controls import RigLink, carry_out
from edge.web.dashboard.recordings import RecordingsFolder
from edge.web.server.serving import add_pages, read_body

_SHARED_SECONDS = 0.08  # browsers that ask within this time share one answer, which bounds the cost
_SHARED_WHEN_STRAINED = 0.45  # a rig that drops frames needs the CPU more than the page does


class Dashboard:
    """Its Review links need a Player that finds the files of `recordings`."""

    def __init__(self, rig: RigLink, recordings: Path) -> None:
        self._rig = rig
        self.recordings = RecordingsFolder(recordings, lambda: rig.live.recording)
        self._making = asyncio.Lock()
        self._answer, self._made = b"", -math.inf

    def add_to(self, app: web.Application, at: str = "/") -> None:
        """`at` is the address of the page."""
        pages = {at: "dashboard.html", "/dashboard": "dashboard.html", "/recordings": "recordings.html"}
        add_pages(app, Path(__file__).parent, pages)
        app.router.add_get("/api/live", self._live)
        app.router.add_post("/api/control", self._control)
        app.router.add_get("/api/recordings", self._listing)
        app.router.add_get("/download/recording", self._download)
        app.router.add_get("/download/results", self._download_results)

    async def _live(self, _: web.Request) -> web.Response:
        async with self._making:
            shared = _SHARED_WHEN_STRAINED if self._rig.live.strained else _SHARED_SECONDS
            if time.monotonic() - self._made > shared:
                self._made = time.monotonic()
                self._answer = json.dumps(await asyncio.to_thread(self._rig.live.snapshot)).encode()
        return web.Response(body=self._answer, content_type="application/json")

    async def _control(self, request: web.Request) -> web.Response:
        reply = await carry_out(await read_body(request), self._rig, self.recordings)
        self._made = -math.inf
        return web.json_response(reply)

    async def _listing(self, _: web.Request) -> web.Response:
        listing = await asyncio.to_thread(self.recordings.listing)
        return web.json_response({"folder": str(self.recordings.path), "recordings": listing})

    async def _download(self, request: web.Request) -> web.FileResponse:
        file = self.recordings.find(request.query.get("name", ""))
        return web.FileResponse(file, headers=_attachment(file.name))

    async def _download_results(self, request: web.Request) -> web.Response:
        name = request.query.get("name", "")
        archive = await asyncio.to_thread(self.recordings.zipped_results, name)
        headers = _attachment(f"{Path(name).stem}-results.zip")
        return web.Response(body=archive, headers=headers, content_type="application/zip")


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, errors='replace')}"}
