"""The one table of processes, and the plan that each of them is given."""

from dataclasses import dataclass, field

from edge.capture.rig import Rig
from edge.live.flow.dropping import Dropping
from edge.live.flow.policy import Flow
from edge.live.flow.waiting import Waiting
from edge.live.options import RunOptions
from edge.messages import Origin
from edge.rows.columns import Layout
from edge.settings import Settings
from edge.transport.states import State

SUPERVISOR = "supervisor"
_PICTURES = 32
_RECORDED_PICTURES = 300  # ten seconds of each camera


@dataclass(frozen=True)
class Process:
    """It runs `main` of the module `worker` in edge.live.workers, with a Node.

    The process ends when all that it `follows` have, and listens also to those that it `hears`. What
    it `overhears` does not wake it, and is taken with its next work. At most `depth` messages from each
    wait for it.
    """

    name: str
    worker: str
    follows: tuple[str, ...] = ()
    hears: tuple[str, ...] = ()
    overhears: tuple[str, ...] = ()
    camera: str = ""
    depth: int = 1000

    @property
    def senders(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((SUPERVISOR, *self.follows, *self.hears, *self.overhears)))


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

    @property
    def flow(self) -> type[Flow]:
        return Waiting if self.options.fast else Dropping

    def layout(self, origin: Origin, classes: tuple[str, ...]) -> Layout:
        """Out of real time, the very columns that `edge analyze` gives."""
        return Layout(self.settings, origin if self.flow.real_time else self.recorded, self.imu, classes)


@dataclass(frozen=True)
class Launch:
    """What a process reads from its standard input when it starts."""

    plan: Plan
    name: str
    restarts: int
    saved: State | None = None


def processes(plan: Plan) -> dict[str, Process]:
    options, real_time = plan.options, plan.flow.real_time
    cameras = {name: f"camera/{name}" if plan.rig else "source" for name in plan.cameras}
    tracking = {name: f"tracking/{name}" for name in plan.cameras}
    trackers = tuple(tracking.values())
    imu = ("imu",) if plan.rig and plan.imu else ()
    events = imu if plan.rig else ("source",)
    sources = tuple(dict.fromkeys((*cameras.values(), *events)))
    recorder = ("recorder",) if options.record or real_time else ()
    identity = ("identity",) if plan.settings.gallery else ()
    # In real time, tracking paces itself by classification's results, and no event is waited for.
    # Otherwise the source paces itself by the writers, and classification waits for everything.
    receipts, writers = (("classification",), ()) if real_time else ((), recorder)
    awaited, heard = ((), events + identity) if real_time else (events + identity, ())

    table = [Process(name, "imu") for name in imu]
    if plan.rig:
        table += [Process(name, "camera", camera=camera) for camera, name in cameras.items()]
    else:
        table += [Process("source", "source", hears=writers)]
    table += [
        Process(name, "tracking", (cameras[camera],), overhears=receipts, camera=camera, depth=_PICTURES)
        for camera, name in tracking.items()
    ]
    table += [Process("features", "features", trackers)]
    table += [Process(name, "identity", trackers, depth=_PICTURES) for name in identity]
    table += [Process("classification", "classification", ("features", *awaited), overhears=heard)]
    # It follows the supervisor too, whose last markers may come after the last frame.
    recorded = (*sources, "classification", SUPERVISOR)
    table += [Process(name, "recorder", recorded, depth=_RECORDED_PICTURES) for name in recorder]
    if options.uses_lsl:
        table += [Process("lsl", "lsl", ("classification",), events)]
    if options.dashboard:
        table += [
            Process("dashboard", "dashboard", ("classification",), (*sources, *trackers), depth=_PICTURES)
        ]
    return {process.name: process for process in table}
