"""The session: which take is next, recording it, and what the operator then decides."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edge.errors import EdgeError, UsageError
from edge.web.protocol.checks import Check
from edge.web.protocol.folder import TakeFolder, prompt_of
from edge.web.protocol.progress import SessionProgress
from edge.web.protocol.script import PROMPTS, Pace, Prompt, Schedule
from edge.web.protocol.take import RigControl, judge, record
from edge.web.server.serving import plain_words

SCREEN_SILENCE = 1.5
_ACTIONS = {
    "ready": ("start", "choose", "keep"),
    "recording": ("stop",),
    "checking": (),
    "review": ("accept", "redo"),
    "finished": ("choose",),
}
_SCREEN_OFF = Check("Screen", False, "The participant's screen was off for part or all of it.")


class Session:
    """`turn` grows with each change of phase. An action names the turn that it was meant for."""

    def __init__(self, folder: TakeFolder, pace: Pace, rig: RigControl) -> None:
        self.folder, self._pace, self._rig = folder, pace, rig
        self.turn = time.time_ns() // 10**6  # so a page left open from an earlier session matches none
        self.prompt = PROMPTS[0]
        self._timeline: Schedule | None = None
        self._running: asyncio.Task[None] | None = None
        self._stop = asyncio.Event()
        self._ending = False
        self._problem: str | None = None
        self._last_action: tuple[str, int] | None = None
        self._screen_seen = -math.inf
        self._screen_lost = False
        self._advance()
        self._resume()

    def prompt_state(self) -> dict[str, Any]:
        """All that the participant's page needs."""
        timeline = asdict(self._timeline) if self._timeline else None
        moment = {"timeline": timeline, "now": self._rig.now(), "rig_running": self._rig.running}
        return {"phase": self.phase, **self.prompt._asdict(), **moment}

    def state(self) -> dict[str, Any]:
        recorded = self._progress.recorded[self._take.name] if self.phase == "review" else {}
        return self.prompt_state() | {
            "turn": self.turn,
            "actions": self._actions(),
            "subject": self.folder.subject,
            "folder": str(self.folder.path),
            "problem": self._problem,
            "screen_open": self._screen_open(),
            "replaces": self.prompt in self._progress.accepted,
            "take": recorded.get("take"),
            "checks": recorded.get("checks", []),
            "reading": recorded.get("reading"),
            "takes": [prompt._asdict() | self._progress.standing(prompt) for prompt in PROMPTS],
        }

    def screen_seen(self) -> None:
        """The participant's page asks for its prompt only while it is visible."""
        if self._timeline and self._rig.now() > self._timeline.start and not self._screen_open():
            self._screen_lost = True
        self._screen_seen = self._rig.now()

    async def act(self, action: str, turn: int, prompt: Prompt | None = None) -> None:
        if (action, turn) == self._last_action and action != "choose":
            return  # a second press, of what has just been done
        if turn != self.turn or action not in self._actions():
            raise UsageError("The session has moved on since that was shown. Nothing was changed.")
        decisions: list[tuple[str, Path]] = []
        match action:
            case "choose":
                self._choose(prompt)
            case "start":
                self._start()
            case "stop":
                self._stop.set()
            case "accept":
                replaced = self.folder.accept(self._take)
                decisions = [*([("redo", replaced)] if replaced else []), ("accept", self._take)]
            case "redo":
                decisions = [("redo", self._take)]
            case "keep":
                self.folder.log("keep", self._progress.accepted[self.prompt])
                self._advance()
        self._last_action = action, turn
        if decisions:
            await self._decide(decisions, advance=action == "accept")
        elif action == "stop":
            await self.stop()

    async def stop(self) -> None:
        """End a take that is under way."""
        self._stop.set()
        if self._running:
            await asyncio.shield(self._running)

    async def end(self) -> None:
        self._ending = True
        await self.stop()

    def _actions(self) -> list[str]:
        applies = {"start": self._rig.running, "keep": self._progress.is_being_redone(self.prompt)}
        return [action for action in _ACTIONS[self.phase] if applies.get(action, True)]

    def _resume(self) -> None:
        """Go back to the attempt with which the last sitting ended, unless that was settled."""
        if not (entry := self._progress.latest):
            return
        self._take = self.folder.redone / entry["take"]
        if entry["event"] == "recorded" and self._take.is_file():  # only the operator's word is missing
            self.prompt = prompt_of(self._take)
            self._enter("review")
        elif entry["event"] == "recorded" and (self.folder.path / entry["take"]).is_file():
            self.folder.log("accept", self._take)  # the power went between the move and its entry
            self._advance()
        elif entry["event"] == "started" or "problem" in entry:
            self.prompt = prompt_of(self._take)
            self._enter("ready", "The last attempt at this take was interrupted, and does not count.")

    def _choose(self, prompt: Prompt | None) -> None:
        if prompt is None or prompt not in PROMPTS:
            raise UsageError(f"The session has no take {prompt}.")
        if (self.phase, self.prompt) != ("ready", prompt):  # or a Start right after it would be stale
            self.prompt = prompt
            self._enter("ready")

    def _start(self) -> None:
        self._take = self.folder.next_attempt(self.prompt)
        self.folder.log("started", self._take)
        self._stop.clear()
        self._screen_lost = False
        self._enter("recording")
        self._timeline = self._pace.timeline(self._rig.now())
        self._running = asyncio.create_task(self._run(self._take, self._timeline))

    async def _run(self, take: Path, timeline: Schedule) -> None:
        try:
            await record(take, self.folder.subject, timeline, self._rig, self._stop)
            shown = self._screen_open() and not self._screen_lost
            self._enter("checking")
            checks, reading = await asyncio.to_thread(judge, take, timeline)
            checks += [] if shown else [_SCREEN_OFF]
            self.folder.log(
                "recorded", take, checks=list(map(asdict, checks)), reading=reading and asdict(reading)
            )
        except (EdgeError, OSError) as error:
            cause = "The session was ended during it." if self._ending else plain_words(error)
            with suppress(OSError):  # most likely the same fault again
                self.folder.log("redo", take, problem=cause)
            self._enter("ready", f"That take does not count. {cause}")
            with suppress(EdgeError):
                await self._rig.request("mark", text=f"redo {take.stem}")
        else:
            self._enter("review")

    async def _decide(self, decisions: list[tuple[str, Path]], advance: bool) -> None:
        """The log comes first: a decision stands even if the rig is not there to announce it."""
        try:
            for decision, take in decisions:
                self.folder.log(decision, take)
        finally:
            self._advance() if advance else self._enter("ready")
        for decision, take in decisions:
            try:
                await self._rig.request("mark", text=f"{decision} {take.stem}")
            except EdgeError as error:
                self._problem = f"Your decision is saved, but its marker is not in the stream. {error}"

    def _enter(self, phase: str, problem: str | None = None) -> None:
        self.phase, self._problem, self._timeline = phase, problem, None
        self._progress = SessionProgress(self.folder)
        self.turn += 1

    def _advance(self) -> None:
        waiting = SessionProgress(self.folder).waiting(self.prompt)
        self.prompt = waiting[0] if waiting else self.prompt
        room, warning = self.folder.room(), None
        if room is not None and room < len(waiting):
            warning = f"The disk has room for about {room} more takes, and {len(waiting)} are left to do."
        self._enter("ready" if waiting else "finished", warning)

    def _screen_open(self) -> bool:
        # A restarted rig's clock starts again, which leaves the last sighting in its future.
        return 0 <= self._rig.now() - self._screen_seen < SCREEN_SILENCE
