"""The operator's and the participant's pages, served beside a dashboard of the same rig."""

from pathlib import Path

from aiohttp import web

from edge.web.dashboard.controls import RigLink
from edge.web.dashboard.routes import Dashboard
from edge.web.protocol.script import Prompt
from edge.web.protocol.session import Session
from edge.web.review.routes import Player
from edge.web.server.serving import add_pages, guarded_app, read_body
from edge.web.server.site import Site

_TAKE = "take/"  # starts the player's name for a take, which no file of the recordings folder can have


def protocol_app(site: Site, rig: RigLink, session: Session, models: str | Path | None) -> web.Application:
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

    def find(name: str) -> Path:
        if name.startswith(_TAKE):
            return session.folder.find(name.removeprefix(_TAKE))
        return dashboard.recordings.find(name)

    app, dashboard = guarded_app(site), Dashboard(rig, Path(site.recordings))
    dashboard.add_to(app, at="/dashboard")
    Player(find, models=models).add_to(app)
    add_pages(app, Path(__file__).parent, {"/": "operator.html", "/participant": "participant.html"})
    app.router.add_get("/api/prompt", prompt)
    app.router.add_get("/api/session", state)
    app.router.add_post("/api/session", act)
    app.on_shutdown.append(lambda _: session.end())
    return app
