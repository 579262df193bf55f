"""The session: which take is next, recording it, and what the operator then decides."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edge.errors import EdgeError, UsageError
from edge.web.dashboard.routes import Request
from edge.web.protocol.checks import Check
from edge.web.protocol.folder import TakeFolder, prompt_of
from edge.web.protocol.script import PROMPTS, Pace, Prompt, Schedule
from edge.web.protocol.take import judge, record

SCREEN_SILENCE = 1.5
_ACTIONS = {
    "ready": ("start", "choose"),
    "recording": ("stop",),
    "checking": (),
    "review": ("accept", "redo"),
    "finished": ("choose",),
}


class Session:
    """`request` sends a control request to the rig, and `now` reads the run's clock.

    `turn` grows with each change of phase. An action names the turn that it was meant for.
    """

    def __init__(
        self,
        folder: TakeFolder,
        pace: Pace,
        request: Request,
        now: Callable[[], float],
        imu: bool,
    ) -> None:
        self.folder, self._pace, self._request, self._now, self._imu = folder, pace, request, now, imu
        self.turn = time.time_ns() // 10**6  # so a page left open from an earlier session matches none
        self.prompt = PROMPTS[0]
        self._timeline: Schedule | None = None
        self._running: asyncio.Task[None] | None = None
        self._stop = asyncio.Event()
        self._screen_seen = -math.inf
        self._screen_lost = False
        history = folder.history()
        self._checks = {
            entry["take"]: [Check(**check) for check in entry["checks"]]
            for entry in history
            if entry["event"] == "recorded"
        }
        self._advance()
        if history and history[-1]["event"] == "recorded":
            self._take = folder.redone / history[-1]["take"]
            if self._take.is_file():  # it was complete, and only the operator's word is missing
                self.prompt = prompt_of(self._take)
                self._enter("review")

    def prompt_state(self) -> dict[str, Any]:
        """All that the participant's page needs."""
        timeline = asdict(self._timeline) if self._timeline else None
        return {"phase": self.phase, **self.prompt._asdict(), "timeline": timeline, "now": self._now()}

    def state(self) -> dict[str, Any]:
        checks = self._checks[self._take.name] if self.phase == "review" else []
        return self.prompt_state() | {
            "turn": self.turn,
            "subject": self.folder.subject,
            "folder": str(self.folder.path),
            "problem": self._problem,
            "screen_open": self._screen_open(),
            "replaces": self.prompt in self._accepted,
            "checks": [asdict(check) for check in checks],
            "takes": [{**prompt._asdict(), "state": self._standing(prompt)} for prompt in PROMPTS],
        }

    def screen_seen(self) -> None:
        """The participant's page asks for its prompt only while it is visible."""
        if self._timeline and self._now() > self._timeline.start and not self._screen_open():
            self._screen_lost = True
        self._screen_seen = self._now()

    async def act(self, action: str, turn: int, prompt: Prompt | None = None) -> None:
        if turn != self.turn or action not in _ACTIONS[self.phase]:
            raise UsageError("The session has moved on since that was shown. Nothing was changed.")
        if action == "choose":
            if prompt is None or prompt not in PROMPTS:
                raise UsageError(f"The session has no take {prompt}.")
            if (self.phase, self.prompt) != ("ready", prompt):  # or a Start right after it would be stale
                self.prompt = prompt
                self._enter("ready")
        elif action == "start":
            self._take = self.folder.next_attempt(self.prompt)
            self.folder.log("started", self._take)
            self._stop.clear()
            self._screen_lost = False
            self._enter("recording")
            self._timeline = self._pace.timeline(self._now())
            self._running = asyncio.create_task(self._run(self._timeline))
        elif action == "stop":
            await self.stop()
        elif action == "accept":
            replaced = self.folder.accept(self._take)
            self._advance()
            if replaced:
                await self._announce("redo", replaced)
            await self._announce("accept", self._take)
        else:
            self._enter("ready")
            await self._announce("redo", self._take)

    async def stop(self) -> None:
        """End a take that is under way."""
        self._stop.set()
        if self._running:
            await asyncio.shield(self._running)

    async def _run(self, timeline: Schedule) -> None:
        take, subject = self._take, self.folder.subject
        try:
            await record(take, subject, timeline, self._imu, self._request, self._now, self._stop)
            shown = self._screen_open() and not self._screen_lost
            self._enter("checking")
            checks = await asyncio.to_thread(judge, take, timeline)
            if not shown:
                checks.append(
                    Check("Screen", None, "The participant's screen was off for part or all of it.")
                )
            self.folder.log("recorded", take, checks=[asdict(check) for check in checks])
        except (EdgeError, OSError) as error:
            self._enter("ready", f"That take does not count. {error}")
            with suppress(EdgeError, OSError):  # most likely the same fault again
                await self._announce("redo", take, problem=str(error))
        else:
            self._checks[take.name] = checks
            self._enter("review")

    async def _announce(self, decision: str, take: Path, **details: Any) -> None:
        self.folder.log(decision, take, **details)
        await self._request("mark", text=f"{decision} {take.stem}")

    def _enter(self, phase: str, problem: str | None = None) -> None:
        self.phase, self._problem, self._timeline = phase, problem, None
        self.turn += 1

    def _advance(self) -> None:
        """On to the next open take after this one, and then round to those that were skipped."""
        self._accepted = self.folder.accepted()
        at = PROMPTS.index(self.prompt)
        waiting = [prompt for prompt in PROMPTS[at:] + PROMPTS[:at] if prompt not in self._accepted]
        self.prompt = waiting[0] if waiting else self.prompt
        room, warning = self.folder.room(), None
        if room is not None and room < len(waiting):
            warning = f"The disk has room for about {room} more takes, and {len(waiting)} are left to do."
        self._enter("ready" if waiting else "finished", warning)

    def _standing(self, prompt: Prompt) -> str:
        if prompt not in self._accepted:
            return "open"
        checks = self._checks.get(self._accepted[prompt].name, [])
        return "warning" if any(check.passed is False for check in checks) else "ok"

    def _screen_open(self) -> bool:
        return self._now() - self._screen_seen < SCREEN_SILENCE
