"""The two ways to launch a run: as the command's own work, or beside it."""

import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TextIO

from edge.capture.rig import Rig
from edge.live.discovery import RunInfo
from edge.live.options import RunOptions
from edge.live.plan import Plan
from edge.live.supervisor.loop import Supervisor
from edge.live.supervisor.preflight import make_plan
from edge.settings import Settings


def run_in_foreground(plan: Plan, summary_to: TextIO) -> None:
    """For a command, which ends with the run. Ctrl-C, SIGTERM and a closed terminal stop it cleanly."""
    supervisor = Supervisor(plan)
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda *_: supervisor.stop())
    try:
        supervisor.run()
    finally:
        for line in supervisor.summary:
            print(line, file=summary_to)


@contextmanager
def background_run(
    options: RunOptions, settings: Settings, rig: Rig | None = None, simulated: bool = False
) -> Iterator[RunInfo]:
    """A run on a thread, for the length of the block. Its failure is raised at the start or at the end."""
    begun: list[RunInfo] = []
    settled = threading.Event()

    def on_begin(info: RunInfo) -> None:
        begun.append(info)
        settled.set()

    supervisor = Supervisor(make_plan(options, settings, rig, simulated), on_begin)
    with ThreadPoolExecutor(1, "supervisor") as thread:
        outcome: Future[None] = thread.submit(supervisor.run)
        outcome.add_done_callback(lambda _: settled.set())
        try:
            settled.wait()
            if begun:
                yield begun[0]
        finally:
            supervisor.stop()
        outcome.result()
