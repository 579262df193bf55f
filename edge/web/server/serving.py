"""The guarded application that each command adds its pages to, and a thread to serve it on."""

import asyncio
import json
import logging
import socket
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from edge.errors import EdgeError, UsageError
from edge.support.files import explain
from edge.web.server.guard import ASSETS, STATIC, guard
from edge.web.server.site import Site

_MAX_BODY = 2**14
_FAREWELL_SECONDS = 1.0


def guarded_app(site: Site) -> web.Application:
    """Serves only the shared scripts and styles, until routes are added."""
    app = web.Application(middlewares=[guard(site), _plain_errors], client_max_size=_MAX_BODY)
    app.router.add_static(ASSETS, STATIC)
    return app


def add_pages(app: web.Application, package: Path, pages: dict[str, str]) -> None:
    """Serve the `static` folder of that package. `pages` maps each address to an HTML file in it."""

    def sender(path: Path) -> Handler:
        async def send(_: web.Request) -> web.StreamResponse:
            return web.FileResponse(path)

        return send

    app.router.add_static(f"{ASSETS}/{package.name}", package / "static")
    for address, name in pages.items():
        app.router.add_get(address, sender(package / "static" / name))


async def read_body(request: web.Request) -> dict[str, Any]:
    try:
        body = json.loads(await request.read())
    except ValueError, RecursionError:
        body = None
    if not isinstance(body, dict):
        raise UsageError("The request's body must be a JSON object.")
    return body


def plain_words(error: EdgeError | OSError) -> str:
    return explain(error) if isinstance(error, OSError) else str(error)


@web.middleware
async def _plain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (EdgeError, OSError) as error:
        return web.Response(status=400 if isinstance(error, UsageError) else 409, text=plain_words(error))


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
