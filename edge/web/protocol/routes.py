"""The operator's and the participant's pages, served beside a dashboard of the same rig."""

from pathlib import Path

from aiohttp import web

from edge.web.dashboard.live import Live
from edge.web.dashboard.routes import Request, add_dashboard
from edge.web.protocol.script import Prompt
from edge.web.protocol.session import Session
from edge.web.server.serving import add_pages, guarded_app, read_body
from edge.web.server.site import Site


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

    app = guarded_app(site)
    add_dashboard(app, live, request, Path(site.recordings), at="/dashboard")
    add_pages(app, Path(__file__).parent, {"/": "operator.html", "/participant": "participant.html"})
    app.router.add_get("/api/prompt", prompt)
    app.router.add_get("/api/session", state)
    app.router.add_post("/api/session", act)
    app.on_shutdown.append(lambda _: session.stop())
    return app
