"""The messages that only the live processes exchange, and the one table of topics."""

from dataclasses import dataclass
from typing import Any

from edge.messages import Calibrated, Control, Frame, Identified, ImuSample, Origin, Row, Scene, Stamp
from edge.transport.states import ModelLoaded, Ready, State

RECEIPT_EVERY = 3  # of a camera's results


@dataclass(frozen=True, slots=True)
class Start:
    """The supervisor lets a waiting process begin."""

    process: str
    origin: Origin
    model: ModelLoaded


@dataclass(frozen=True, slots=True)
class Rebased:
    """So many seconds of a pause in the file were `skipped`, which moves the run's origin."""

    origin: Origin
    skipped: float


@dataclass(frozen=True, slots=True)
class Stop:
    """The supervisor asks the sources to end."""


@dataclass(frozen=True, slots=True)
class End:
    """Follows the last message of a process."""

    process: str


@dataclass(frozen=True, slots=True)
class Status:
    """A heartbeat, sent from the loop that does the work.

    `listeners` are the processes whose subscriptions have arrived. The next heartbeat comes within
    `patience` seconds. `saved` is handed to the process that replaces this one. A `failure` makes the run
    end with that message and exit code 1.
    """

    process: str
    pid: int
    state: str
    listeners: tuple[str, ...]
    patience: float
    rate: float
    latency: float | None
    drops: int
    problem: str | None
    failure: str | None
    ready: Ready | None
    saved: State | None


@dataclass(frozen=True, slots=True)
class Result:
    """One frame's rows. Those sent with their camera as the key are receipts: tracking may send more."""

    stamp: Stamp
    rows: tuple[Row, ...]


@dataclass(frozen=True, slots=True)
class Done:
    """With --fast, `process` has taken so many frames in all, so the source may read on."""

    process: str
    frames: int


@dataclass(frozen=True, slots=True)
class IdentityResult:
    """What identity made of one frame."""

    camera: str
    frame: int
    identified: tuple[Identified, ...]


@dataclass(frozen=True, slots=True)
class Postponed:
    """An event stamped `time` reached classification after a later frame, so it counts from `until`."""

    time: float
    until: float


@dataclass(frozen=True, slots=True)
class RestingFace:
    """A Calibrated with its crops packed as a recording stores them, so that holding it needs no numpy."""

    time: float
    camera: str
    crops: tuple[dict[str, Any], ...]
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class StartRecording:
    """To the recorder: begin recording `number`, asked for at `time`. With `resume`, add a part to it."""

    number: int
    time: float
    path: str
    take: dict[str, Any] | None = None
    resume: bool = False


@dataclass(frozen=True, slots=True)
class StopRecording:
    """To the recorder: finish the file."""


@dataclass(frozen=True, slots=True)
class Marker:
    """To the recorder, which confirms the `number` once the marker is on the disk."""

    number: int
    mark: Control


@dataclass(frozen=True, slots=True)
class Health:
    body: dict[str, Any]


TOPICS: dict[type, bytes] = {
    Frame: b"frame/",
    Stamp: b"stamp/",
    Scene: b"scene/",
    Result: b"result/",
    ImuSample: b"imu/",
    Control: b"control/",
    IdentityResult: b"identity/",
    Postponed: b"postponed/",
    Done: b"done/",
    Calibrated: b"calibrated/",
    RestingFace: b"resting_face/",
    StartRecording: b"start_recording/",
    StopRecording: b"stop_recording/",
    Marker: b"marker/",
    Rebased: b"rebased/",
    Health: b"health/",
    Status: b"status/",
    Start: b"start/",
    Stop: b"stop/",
    End: b"end/",
}
