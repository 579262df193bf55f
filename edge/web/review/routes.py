"""The player's routes. Its work is done on one thread of its own, in the order in which it was asked for."""

import asyncio
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aiohttp import web

from edge.errors import UsageError
from edge.web.server.serving import add_pages

if TYPE_CHECKING:
    from edge.web.review.review import Review

_KEPT_OPEN = 3
_MAX_BINS = 2000
_LARGEST_NUMBER = 1e12
_FACE = "face."  # followed by a camera's name


def open_review(path: Path, **options: Any) -> Review:
    from edge.web.review.review import Review  # a rig that nobody reviews on never loads these networks

    return Review(path, **options)


class Player:
    """`find` gives the file that a page calls by that name, or raises EdgeError."""

    def __init__(self, find: Callable[[str], Path], **options: Any) -> None:
        self._find, self._options = find, options
        self._reviews: dict[tuple[Path, int], Review] = {}
        self._thread = ThreadPoolExecutor(1, "review")

    def add_to(self, app: web.Application, at: str = "/review") -> None:
        """`at` is the address of the page."""
        add_pages(app, Path(__file__).parent, {at: "review.html"})
        app.router.add_get("/api/review/about", self._about)
        app.router.add_get("/api/review/moment", self._moment)
        app.router.add_get("/api/review/timeline", self._timeline)
        app.on_cleanup.append(lambda _: asyncio.wrap_future(self._thread.submit(self._keep_only, 0)))

    def open(self, name: str) -> None:
        """Ahead of the first request, so that a fault is raised here."""
        self._thread.submit(self._review, name).result()

    async def _about(self, request: web.Request) -> web.Response:
        return await self._answer(request, lambda review: review.about())

    async def _moment(self, request: web.Request) -> web.Response:
        camera, faces, refit = request.query.get("camera", ""), _faces(request), "plain" not in request.query
        time, step = _number(request, "time"), int(_number(request, "step"))
        return await self._answer(request, lambda review: review.moment(camera, time, step, faces, refit))

    async def _timeline(self, request: web.Request) -> web.Response:
        camera = request.query.get("camera", "")
        start, end, bins = (_number(request, name) for name in ("start", "end", "bins"))
        if not (end - start > 1e-3 and 1 <= bins <= _MAX_BINS):
            raise UsageError(f"A timeline ends after its start, and has 1 to {_MAX_BINS} bins.")
        face = _faces(request).get(camera)
        return await self._answer(
            request, lambda review: review.timeline(camera, face, start, end, int(bins))
        )

    async def _answer(self, request: web.Request, ask: Callable[[Review], Any]) -> web.Response:
        work = self._thread.submit(lambda: ask(self._review(request.query.get("name", ""))))
        return web.json_response(await asyncio.wrap_future(work))

    def _review(self, name: str) -> Review:
        path = self._find(name)
        key = (path, path.stat().st_size if path.exists() else 0)  # a file that has grown is opened again
        if not (review := self._reviews.pop(key, None)):
            review = open_review(path, **self._options)
            self._read_on(review)
        self._reviews[key] = review
        self._keep_only(_KEPT_OPEN)
        return review

    def _read_on(self, review: Review) -> None:
        if review.reading:
            review.read_more()
            self._thread.submit(self._read_on, review)

    def _keep_only(self, count: int) -> None:
        while len(self._reviews) > count:
            self._reviews.pop(next(iter(self._reviews))).close()


def _number(request: web.Request, name: str) -> float:
    try:
        number = float(request.query.get(name, 0))
    except ValueError:
        number = math.nan
    if not abs(number) < _LARGEST_NUMBER:
        raise UsageError(f"`{name[:40]}` must be a number.")
    return number


def _faces(request: web.Request) -> dict[str, int]:
    return {
        key.removeprefix(_FACE): int(_number(request, key)) for key in request.query if key.startswith(_FACE)
    }
