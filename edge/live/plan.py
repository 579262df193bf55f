"""The one table of processes, and the plan that each of them is given."""

from dataclasses import dataclass, field
from typing import Any

from edge.capture.rig import Rig
from edge.live.options import RunOptions
from edge.messages import Origin
from edge.rows.columns import Layout
from edge.settings import Settings

SUPERVISOR = "supervisor"
_PICTURES = 32
_SLOW_DISK = 300  # ten seconds of each camera


@dataclass(frozen=True)
class Process:
    """`main` is called with a Node.

    The process ends when all that it `follows` have, and listens also to those that it `hears`. At most
    `depth` messages from each wait for it.
    """

    name: str
    main: str
    follows: tuple[str, ...] = ()
    hears: tuple[str, ...] = ()
    camera: str = ""
    depth: int = 1000

    @property
    def senders(self) -> tuple[str, ...]:
        return (SUPERVISOR, *self.follows, *self.hears)


@dataclass(frozen=True)
class Plan:
    """A run of a `rig`, or with none, of the file `source`. A recording brings its `recorded` origin."""

    settings: Settings
    options: RunOptions
    source: str
    cameras: tuple[str, ...]
    imu: bool
    rig: Rig | None = None
    recorded: Origin | None = None
    simulated: bool = False
    folder: str = ""
    links: dict[str, str] = field(default_factory=dict)
    control: str = ""
    stream: str = ""

    def layout(self, origin: Origin) -> Layout:
        """With --fast, the very columns that `edge analyze` gives."""
        clocks = self.recorded if self.options.fast else origin
        return Layout(self.settings, clocks, self.imu)


@dataclass(frozen=True)
class Launch:
    """What a process reads from its standard input when it starts."""

    plan: Plan
    name: str
    restarts: int
    memory: dict[str, Any]


def processes(plan: Plan) -> dict[str, Process]:
    options, fast = plan.options, plan.options.fast
    cameras = {name: f"camera/{name}" if plan.rig else "source" for name in plan.cameras}
    tracking = {name: f"tracking/{name}" for name in plan.cameras}
    trackers = tuple(tracking.values())
    imu = ("imu",) if plan.rig and plan.imu else ()
    events = imu if plan.rig else ("source",)
    sources = tuple(dict.fromkeys((*cameras.values(), *events)))
    recorder = ("recorder",) if options.record or not fast else ()
    identity = ("identity",) if plan.settings.gallery else ()

    table = [Process(name, "edge.live.workers.devices:imu") for name in imu]
    if plan.rig:
        table += [
            Process(name, "edge.live.workers.devices:camera", camera=cam) for cam, name in cameras.items()
        ]
    else:
        table += [Process("source", "edge.live.workers.playback:play", hears=recorder if fast else ())]
    receipts = () if fast else ("classification",)
    table += [
        Process(name, "edge.live.workers.stages:track", (cameras[camera],), receipts, camera, depth=_PICTURES)
        for camera, name in tracking.items()
    ]
    table += [Process("features", "edge.live.workers.stages:describe", trackers)]
    table += [
        Process(name, "edge.live.workers.identity:serve", trackers, depth=_PICTURES) for name in identity
    ]
    follows, hears = (("features", *events, *identity), ()) if fast else (("features",), events + identity)
    table += [Process("classification", "edge.live.workers.classification:classify", follows, hears)]
    if recorder:
        everything = (*sources, "classification")
        table += [Process("recorder", "edge.live.workers.recorder:record", everything, depth=_SLOW_DISK)]
    if options.lsl or options.lsl_markers:
        table += [Process("lsl", "edge.live.workers.lsl:serve", ("classification",), events)]
    if options.dashboard:
        shown = (*sources, *trackers)
        table += [
            Process(
                "dashboard", "edge.live.workers.dashboard:serve", ("classification",), shown, depth=_PICTURES
            )
        ]
    return {process.name: process for process in table}
