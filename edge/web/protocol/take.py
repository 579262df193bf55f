"""One take: the requests that record it, and the verdict on the file that they leave."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from edge.errors import EdgeError
from edge.messages import Frame, ImuSample
from edge.recording.header import TakeLabel
from edge.recording.reader import Recording
from edge.recording.topics import PREDICTION
from edge.web.dashboard.routes import Request
from edge.web.protocol.checks import Check, check_gaps, check_take
from edge.web.protocol.folder import prompt_of
from edge.web.protocol.script import Schedule

MARKERS = ("start", "cue", "release", "end")
_TAIL = 0.3  # for the last frames' rows to reach the recorder
_ABANDONED = 5  # seconds past the end, when the rig stops recording by itself


async def record(
    path: Path,
    subject: str,
    timeline: Schedule,
    imu: bool,
    request: Request,
    now: Callable[[], float],
    stop: asyncio.Event,
) -> None:
    """Raises EdgeError unless the take ran to its end. No recording is left running."""

    async def reach(moment: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), moment - now())
        if stop.is_set():
            raise EdgeError("It was stopped before its end.")

    await reach(timeline.zero)
    if imu:
        await request("zero_imu")
    take = TakeLabel(subject, *prompt_of(path), timeline.held, timeline.release, name=path.stem)
    await request("record", path=str(path), take=asdict(take), until=timeline.end + _ABANDONED)
    try:
        for marker in MARKERS:
            await reach(moment := getattr(timeline, marker))
            await request("mark", text=f"{marker} {path.stem}", time=moment)
        await asyncio.sleep(_TAIL)
    finally:
        await request("stop_recording")


def judge(path: Path, timeline: Schedule) -> list[Check]:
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
        elif message.command == "mark":
            missing.discard(message.arguments["text"])
    if missing:
        raise EdgeError("Its recording was interrupted.")
    rows = {camera: recording.json(PREDICTION + camera) for camera in times}
    return check_take(rows, imu, prompt_of(path).motion, timeline) + check_gaps(times, timeline)
