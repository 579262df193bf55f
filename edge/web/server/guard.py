"""Who may ask: every request passes the Host, Origin and token checks."""

import secrets
import socket
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from edge.web.server.site import Site, is_loopback, user_token

# Scripts and styles are the same for everyone, and a module import cannot carry a token.
ASSETS = "/assets"
STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(site: Site) -> Middleware:
    """No cookie is used: a browser would send it to every other port of this host."""
    token = user_token().encode()
    machine = socket.gethostname().lower()
    names = {site.host, machine, f"{machine}.local"} if site.certificate else set()

    def is_ours(request: web.Request) -> bool:
        """Any port will do, since an SSH tunnel may use another."""
        try:
            host = urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
        except ValueError:
            return False
        return is_loopback(host) or host in names or host == request.get_extra_info("sockname", [None])[0]

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not is_ours(request):
            raise web.HTTPForbidden(text="The rig does not answer to this name. Use the address it printed.")
        own_origin = f"{request.scheme}://{request.host}"
        if request.headers.get("Origin", own_origin) != own_origin:
            raise web.HTTPForbidden(text="The rig answers only its own pages.")
        given = request.query.get("token", "").encode(errors="replace")
        if not request.path.startswith(f"{ASSETS}/") and not secrets.compare_digest(given, token):
            if "text/html" in request.headers.get("Accept", ""):
                return web.FileResponse(STATIC / "refused.html", status=403, headers=_HEADERS)
            raise web.HTTPForbidden(text="Open the whole address that the rig printed, with its token.")
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    return check
