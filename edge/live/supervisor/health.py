"""What the supervisor knows of a run: each second's health, and the totals at the end."""

import statistics
import time
from collections import Counter, defaultdict, deque
from typing import Any

from edge import __version__
from edge.live.plan import Plan
from edge.live.supervisor.process_group import ProcessGroup
from edge.live.supervisor.storage.recordings import Recordings
from edge.live.supervisor.watchdog import Child
from edge.messages import Origin
from edge.support.nearest import nearest
from edge.transport.topics import Result

_COMPARED_SECONDS = 10.0
_SAME_MOMENT = 0.1


class Views:
    """How the fixed camera's last seconds compare with the helmet's, by the largest face of each frame."""

    def __init__(self) -> None:
        self._recent: dict[str, deque[tuple[float, str | None]]] = {"helmet": deque(), "fixed": deque()}

    def note(self, result: Result) -> None:
        if (recent := self._recent.get(result.stamp.camera)) is not None:
            largest = max(result.rows, key=lambda row: row["width"] or 0)
            recent.append((result.stamp.time, largest["expression"]))

    def compare(self, now: float) -> dict[str, float | None]:
        """`skew`: the median seconds between paired frames. `agreement`: over pairs that are both `ok`."""
        for recent in self._recent.values():
            while recent and recent[0][0] < now - _COMPARED_SECONDS:
                recent.popleft()
        helmet = list(self._recent["helmet"])
        times = [at for at, _ in helmet]
        gaps, agreed = [], []
        for at, expression in self._recent["fixed"] if helmet else ():
            twin_at, truth = helmet[nearest(times, at)]
            if abs(at - twin_at) <= _SAME_MOMENT:
                gaps.append(abs(at - twin_at))
                agreed += [expression == truth] if expression and truth else []
        return {
            "skew": statistics.median(gaps) if gaps else None,
            "agreement": statistics.fmean(agreed) if agreed else None,
        }


class Monitor:
    def __init__(self, plan: Plan, group: ProcessGroup, recordings: Recordings) -> None:
        self._plan, self._group, self._recordings = plan, group, recordings
        self._views = Views()
        self._frames: Counter[str] = Counter()
        self._answers: dict[str, Counter[str]] = defaultdict(Counter)
        self.latest: dict[str, Result] = {}
        self.dropped: Counter[str] = Counter()

    def note(self, result: Result) -> None:
        camera = result.stamp.camera
        if camera in self.latest:
            self.dropped[camera] += result.stamp.frame - self.latest[camera].stamp.frame - 1
        elif not self._plan.recorded and not self._plan.options.start:
            self.dropped[camera] = result.stamp.frame
        self.latest[camera] = result
        self._frames[camera] += 1
        self._answers[camera].update(row["expression"] or row["status"] for row in result.rows)
        self._views.note(result)

    @property
    def newest_time(self) -> float:
        return max((result.stamp.time for result in self.latest.values()), default=0.0)

    def problems(self) -> list[str]:
        found = [_sentence(child) for child in self._group.children.values() if child.problem]
        found += filter(None, [self._recordings.problem])
        recorded = self._recordings.health()
        if (
            recorded["disk"]
            and recorded["disk"]["low"]
            and (self._plan.options.dashboard or recorded["recording"])
        ):
            found.append("The disk is filling up: it has room for less than 1 GB or 10 minutes of recording.")
        return found

    def health(self, state: str, now: float, origin: Origin | None) -> dict[str, Any]:
        return {
            "version": __version__,
            "time": now,
            "state": state,
            "clock_shift": time.time() - origin.unix - now if origin and self._plan.rig else None,
            "simulated": self._plan.simulated,
            "processes": {name: _describe(child) for name, child in self._group.children.items()},
            **self._views.compare(now),
            **self._recordings.health(),
            "problems": self.problems(),
        }

    def summary(self) -> list[str]:
        lines = []
        for camera in filter(self._frames.get, self._plan.cameras):
            answers = self._answers[camera]
            shares = ", ".join(
                f"{name} {count / answers.total():.0%}" for name, count in answers.most_common()
            )
            lines.append(f"{camera}: {self._frames[camera]} frames, {self.dropped[camera]} dropped; {shares}")
        if (agreement := self._views.compare(self.newest_time)["agreement"]) is not None:
            lines.append(f"The fixed view agreed with the helmet's in {agreement:.0%} of the last frames.")
        return lines


def _sentence(child: Child) -> str:
    problem, camera = str(child.problem), child.process.camera
    if child.state != "lost" or problem.startswith("The IMU"):
        return problem
    return f"The {camera} camera is lost. {problem}" if camera else f"The IMU is lost. {problem}"


def _describe(child: Child) -> dict[str, Any]:
    status = child.status if child.joined else None
    return {
        "state": child.state,
        "rate": status.rate if status else 0.0,
        "latency": status.latency if status else None,
        "drops": child.drops,
        "restarts": child.restarts,
        "problem": child.problem,
        "pid": status.pid if status else None,
    }
