"""What the operator reads on stderr: a line for each event and, on a terminal, a status line."""

import shutil
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from edge.live.spool import Spool
from edge.live.supervisor.health import Monitor

_CLEAR_LINE = "\r\x1b[K"
_CLOCK_JUMP = 5.0


class Console:
    """It writes on a thread: stderr may be a file on a stalled disk, or a terminal stopped by Ctrl-S."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._spool = Spool[None]("console")
        self._problems: list[str] = []
        self._troubled: set[str] = set()
        self._clock_shift = 0.0

    def say(self, text: str) -> None:
        self._write(f"{text}\n")

    def report(self, health: dict[str, Any], monitor: Monitor) -> None:
        """Says each problem once, and says when it is over."""
        processes = health["processes"]
        crashes = {process["problem"] for process in processes.values() if process["state"] == "restarting"}
        for problem in health["problems"]:
            if problem not in self._problems and problem not in crashes:
                self.say(problem)
        self._problems = health["problems"]
        for name, process in processes.items():
            if process["state"] in ("lost", "restarting"):
                self._troubled.add(name)
            elif process["state"] == "running" and name in self._troubled:
                self._troubled.remove(name)
                self.say(f"{name} is running again.")
        if abs((shift := health["clock_shift"] or 0) - self._clock_shift) > _CLOCK_JUMP:
            self._clock_shift = shift
            self.say(f"The date was set. `unix_time` keeps the old clock: add {shift:.1f} s for the new one.")
        self._spool.collect()
        if self._terminal and self._spool.is_idle:
            self._write(status_line(health, monitor)[: shutil.get_terminal_size().columns - 1])

    def close(self) -> None:
        self._write("")
        self._spool.close()

    def _write(self, text: str) -> None:
        self._spool.submit(partial(_print, _CLEAR_LINE * self._terminal + text))


def _print(text: str) -> None:
    with suppress(OSError):  # A closed terminal must not end a recording.
        print(text, end="", file=sys.stderr, flush=True)


def status_line(health: dict[str, Any], monitor: Monitor) -> str:
    if health["state"] != "running":
        return f"{health['state'].capitalize()}..."
    processes = health["processes"]
    parts = [f"{health['time']:.0f} s"]
    for camera, result in sorted(monitor.latest.items()):
        tracking, row = processes[f"tracking/{camera}"], result.rows[0]
        answer = row["expression"] or row["status"].replace("_", " ")
        parts.append(f"{camera} {tracking['rate']:.0f}/s {answer if tracking['rate'] else 'silent'}")
    parts.append(f"{monitor.dropped.total()} dropped")
    return " | ".join([*parts, "recording"] if health["recording"] else parts)
