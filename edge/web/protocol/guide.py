"""A whole session: serve the pages and follow the rig, through its restarts, until the operator ends it."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from edge.errors import EdgeError
from edge.live.options import RunOptions
from edge.settings import Settings
from edge.web.protocol.folder import TakeFolder
from edge.web.protocol.rig import STOPPED, SessionRig, open_rig
from edge.web.protocol.routes import protocol_app
from edge.web.protocol.script import Pace
from edge.web.protocol.session import Session
from edge.web.server.serving import serving
from edge.web.server.site import Site


def guide(
    folder: TakeFolder,
    pace: Pace,
    site: Site,
    options: RunOptions,
    settings: Settings,
    ready: Callable[[int], None],
    say: Callable[[str], None],
) -> None:
    """Runs until interrupted. `ready` is given the port on which the pages are."""
    with ExitStack() as own_rig:
        rig = SessionRig(own_rig.enter_context(open_rig(options, settings, say)))
        app, listener = (
            protocol_app(site, rig.link, Session(folder, pace, rig), settings.models),
            site.listen(),
        )
        # Ctrl-C stops here, so that a rig of our own still ends in order and reports any failure.
        with suppress(KeyboardInterrupt), serving(app, site, listener):
            ready(listener.getsockname()[1])
            while True:
                rig.follow()
                try:
                    own_rig.close()
                except EdgeError as failure:
                    say(str(failure))
                say(STOPPED)
                say(f"Joined the rig again ({rig.rejoin().source}).")
