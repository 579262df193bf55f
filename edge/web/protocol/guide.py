"""A whole session: start or join a rig, serve the pages, and follow the rig until one of them stops."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from typing import Any

from edge.client.endpoints import PUBLISH
from edge.errors import EdgeError, UsageError
from edge.live.discovery import RunInfo, running_rigs
from edge.live.node import HEARTBEAT
from edge.live.options import RunOptions
from edge.live.supervisor.loop import background_run
from edge.settings import Settings
from edge.transport.links import Subscriber
from edge.web.dashboard.live import ALWAYS, Live
from edge.web.dashboard.routes import requester
from edge.web.protocol.folder import TakeFolder
from edge.web.protocol.routes import protocol_app
from edge.web.protocol.script import Pace
from edge.web.protocol.session import Session
from edge.web.server.serving import serving
from edge.web.server.site import Site

_QUEUED_MESSAGES = 32
_HEALTH_OVERDUE = 2.0


def rig_to_join(options: RunOptions, settings: Settings) -> RunInfo | None:
    """With no source named, the rig that is running. Among several, `--publish` says which."""
    if options.source is not None or options.config:
        return None
    running = running_rigs()
    named = [rig for rig in running if rig.publish == options.publish]
    rigs = named if named or options.publish != PUBLISH else running
    if len(rigs) > 1:
        endpoints = " or ".join(rig.publish for rig in rigs)
        raise UsageError(f"Several rigs are running. Name one with --publish {endpoints}.")
    if rigs and (replace(options, publish=PUBLISH) != RunOptions() or settings != Settings()):
        raise UsageError(
            "A rig is already running, and keeps the flags that it was started with. "
            "Leave those flags out to join it, or name a SOURCE or --config to start another."
        )
    return rigs[0] if rigs else None


def open_rig(
    options: RunOptions, settings: Settings, say: Callable[[str], None]
) -> AbstractContextManager[RunInfo]:
    if rig := rig_to_join(options, settings):
        say(f"Joined the running rig ({rig.source}).")
        return nullcontext(rig)
    return background_run(options, settings)


def guide(folder: TakeFolder, pace: Pace, site: Site, rig: RunInfo, ready: Callable[[int], None]) -> None:
    """Runs until interrupted. `ready` is given the port on which the pages are."""

    async def request(command: str, **arguments: Any) -> dict[str, Any]:
        _require_running(rig)  # or each request of a take would wait out its timeout
        return await requester(rig.control)(command, **arguments)

    live = Live(rig.cameras, rig.imu, rig.simulated, rig.origin)
    session = Session(folder, pace, request, lambda: time.monotonic() - rig.origin.monotonic, rig.imu)
    listener = site.listen()
    with (
        closing(Subscriber(rig.links, _QUEUED_MESSAGES)) as link,
        serving(protocol_app(site, live, request, session), site, listener),
    ):
        link.listen(*ALWAYS)
        ready(listener.getsockname()[1])
        live.follow(_batches(link, live, rig), link.listen, link.mute)


def _batches(link: Subscriber, live: Live, rig: RunInfo) -> Iterator[list[Any]]:
    """A silence alone is not the end: a busy machine recovers, and the page reports it meanwhile."""
    while True:
        if live.silence > _HEALTH_OVERDUE:
            _require_running(rig)
        yield link.receive(HEARTBEAT)


def _require_running(rig: RunInfo) -> None:
    if all(other.control != rig.control for other in running_rigs()):
        raise EdgeError("The rig has stopped. Once it runs again, the same command resumes the session.")
