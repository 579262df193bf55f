"""The rig of a session: which one to join, and finding it again after it has stopped."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import fields, replace
from typing import Any

from edge.client.endpoints import PUBLISH, checked
from edge.errors import EdgeError, UsageError
from edge.live.discovery import RunInfo, running_rigs
from edge.live.node import HEARTBEAT
from edge.live.options import RunOptions
from edge.live.supervisor.launch import background_run
from edge.settings import Settings
from edge.transport.links import Subscriber
from edge.web.dashboard.controls import RigLink, requester
from edge.web.dashboard.live import ALWAYS, Live

STOPPED = "The rig has stopped. Start it again, and this session will go on by itself."
_QUEUED_MESSAGES = 32
_HEALTH_OVERDUE = 1.5


def rig_to_join(options: RunOptions, settings: Settings) -> RunInfo | None:
    """With no source named, the rig that is running. Among several, `--publish` or `--control` says which."""
    if options.source is not None or options.config:
        return None
    rigs = running_rigs()
    named = [rig for rig in rigs if rig.publish == checked(options.publish)]
    marked = [rig for rig in rigs if options.control and rig.marks == checked(options.control)]
    rigs = named if options.publish != PUBLISH else marked or named or rigs
    if len(rigs) > 1:
        endpoints = " or ".join(rig.publish for rig in rigs)
        raise UsageError(f"Several rigs are running. Name one with --publish {endpoints}.")
    if not rigs:
        return None
    own = replace(options, publish=PUBLISH, control=None if rigs[0] in marked else options.control)
    if flags := _flags_given(own, RunOptions()) + _flags_given(settings, Settings()):
        raise UsageError(
            "A rig is already running, and keeps the flags that it was started with. "
            f"Leave out {' and '.join(flags)} to join it, or name a SOURCE or --config to start another."
        )
    return rigs[0]


def _flags_given[T: (RunOptions, Settings)](given: T, defaults: T) -> list[str]:
    names = (field.name for field in fields(given))
    return [
        f"--{name.replace('_', '-')}" for name in names if getattr(given, name) != getattr(defaults, name)
    ]


def open_rig(
    options: RunOptions, settings: Settings, say: Callable[[str], None]
) -> AbstractContextManager[RunInfo]:
    if rig := rig_to_join(options, settings):
        say(f"Joined the running rig ({rig.source}).")
        return nullcontext(rig)
    return background_run(options, settings)


class SessionRig:
    """`link` stays the same for the pages, while the run behind it may change."""

    def __init__(self, run: RunInfo) -> None:
        self._run = run
        self.link = RigLink(_live(run), self.request)

    @property
    def imu(self) -> bool:
        return self._run.imu

    @property
    def running(self) -> bool:
        return not self.link.live.ended

    def now(self) -> float:
        return time.monotonic() - self._run.origin.monotonic

    async def request(self, command: str, **arguments: Any) -> dict[str, Any]:
        """Gives up as soon as the rig is gone, and does not wait out the request's own timeout."""
        run = self._run
        if _is_running(run):
            reply = asyncio.ensure_future(requester(run.control)(command, **arguments))
            while _is_running(run) and not reply.done():
                await asyncio.wait([reply], timeout=HEARTBEAT)
            if not reply.cancel():
                return reply.result()
        raise EdgeError("The rig had stopped.")

    def follow(self) -> None:
        """Feed the pages until the rig stops."""
        with closing(Subscriber(self._run.links, _QUEUED_MESSAGES)) as link:
            link.listen(*ALWAYS)
            self.link.live.follow(self._batches(link), link.listen, link.mute)
        self.link.live.ended = STOPPED

    def rejoin(self) -> RunInfo:
        """Wait for the same rig to be started again. Another one, such as a demo, is not taken for it."""
        while not (run := next(filter(self._is_successor, running_rigs()), None)):
            time.sleep(HEARTBEAT)
        self._run, self.link.live = run, _live(run)
        return run

    def _is_successor(self, run: RunInfo) -> bool:
        old = self._run
        alike = (run.cameras, run.simulated) == (old.cameras, old.simulated)
        return alike and (run.source == old.source or run.publish == old.publish)

    def _batches(self, link: Subscriber) -> Iterator[list[Any]]:
        """A silence alone is not the end: a busy machine recovers, and the page reports it meanwhile."""
        while self.link.live.silence < _HEALTH_OVERDUE or _is_running(self._run):
            yield link.receive(HEARTBEAT)


def _live(run: RunInfo) -> Live:
    return Live(run.cameras, run.imu, run.simulated, run.origin)


def _is_running(run: RunInfo) -> bool:
    return any(other.control == run.control for other in running_rigs())
