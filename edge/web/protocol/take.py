"""One take: the requests that record it, and the verdict on the file that they leave."""

import asyncio
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from edge.errors import EdgeError
from edge.messages import Frame, ImuSample
from edge.recording.header import TakeLabel
from edge.recording.reader import Recording, marker_text
from edge.recording.topics import PREDICTION
from edge.web.protocol.checks import Check, ModelHint, check_gaps, check_take, read_expression
from edge.web.protocol.folder import prompt_of
from edge.web.protocol.script import Schedule

MARKERS = ("start", "cue", "release", "end")
_TAIL = 0.3  # for the last frames' rows to reach the recorder
_CHECK_RIG = 0.25
_ABANDONED = 5  # seconds past the end, when the rig stops recording by itself


class RigControl(Protocol):
    """What a session needs of its rig."""

    @property
    def imu(self) -> bool: ...

    @property
    def running(self) -> bool: ...

    def now(self) -> float:
        """The time on the run's clock."""

    async def request(self, command: str, **arguments: Any) -> dict[str, Any]:
        """Send a control request. Raises EdgeError if it is refused."""


async def record(path: Path, subject: str, timeline: Schedule, rig: RigControl, stop: asyncio.Event) -> None:
    """Raises EdgeError unless the take ran to its end. No recording is left running."""

    async def reach(moment: float) -> None:
        while rig.running and not stop.is_set() and (left := moment - rig.now()) > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), min(left, _CHECK_RIG))
        if stop.is_set():
            raise EdgeError("It was stopped before its end.")
        if not rig.running:
            raise EdgeError("The rig had stopped.")

    await reach(timeline.zero)
    if rig.imu:
        await rig.request("zero_imu")
    take = TakeLabel(subject, *prompt_of(path), timeline.held, timeline.release, name=path.stem)
    await rig.request("record", path=str(path), take=asdict(take), until=timeline.end + _ABANDONED)
    try:
        for marker in MARKERS:
            await reach(moment := getattr(timeline, marker))
            await rig.request("mark", text=f"{marker} {path.stem}", time=moment)
        await asyncio.sleep(_TAIL)
    finally:
        await rig.request("stop_recording")


def judge(path: Path, timeline: Schedule) -> tuple[list[Check], ModelHint | None]:
    """Reads what really reached the disk. A file that lacks a marker is no take at all."""
    recording = Recording(path)
    times: dict[str, list[float]] = {camera: [] for camera in recording.header.cameras}
    imu = []
    missing = {f"{marker} {path.stem}" for marker in MARKERS}
    for message in recording.messages():
        if isinstance(message, Frame):
            times[message.stamp.camera].append(message.stamp.time)
        elif isinstance(message, ImuSample):
            imu.append(message)
        elif text := marker_text(message):
            missing.discard(text)
    if missing:
        raise EdgeError("Its recording was interrupted.")
    rows = {camera: list(recording.json(PREDICTION + camera)) for camera in times}
    expression, motion = prompt_of(path)
    checks = check_take(rows, imu, motion, timeline) + check_gaps(times, timeline)
    return checks, read_expression(rows, expression, timeline)
