"""The operator's and the participant's pages, served beside a dashboard of the same rig."""

from pathlib import Path

from aiohttp import web

from edge.web.dashboard.live import Live
from edge.web.dashboard.server import Request, dashboard_app, page, read_body
from edge.web.protocol.script import Prompt
from edge.web.protocol.session import Session
from edge.web.server.guard import ASSETS
from edge.web.server.site import Site

STATIC = Path(__file__).with_name("static")


def protocol_app(site: Site, live: Live, request: Request, session: Session) -> web.Application:
    async def prompt(_: web.Request) -> web.Response:
        session.screen_seen()
        return web.json_response(session.prompt_state())

    async def state(_: web.Request) -> web.Response:
        return web.json_response(session.state())

    async def act(request: web.Request) -> web.Response:
        body = await read_body(request)
        chosen = Prompt(body.get("expression", ""), body.get("motion", ""))
        await session.act(body.get("action", ""), body.get("turn", -1), chosen)
        return web.json_response({})

    app = dashboard_app(site, live, request, at="/dashboard")
    app.router.add_get("/", page(STATIC / "operator.html"))
    app.router.add_get("/participant", page(STATIC / "participant.html"))
    app.router.add_get("/api/prompt", prompt)
    app.router.add_get("/api/session", state)
    app.router.add_post("/api/session", act)
    app.router.add_static(f"{ASSETS}/protocol", STATIC)
    app.on_shutdown.append(lambda _: session.stop())
    return app
