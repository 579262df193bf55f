"""The messages that only the live processes exchange, and the one table of topics."""

from dataclasses import dataclass
from typing import Any

from edge.messages import Control, Frame, Identified, ImuSample, Origin, Row, Scene, Stamp


@dataclass(frozen=True, slots=True)
class Start:
    """The supervisor lets a waiting process begin. `models` maps the weights in use to their hashes."""

    process: str
    origin: Origin
    models: dict[str, str]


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
    `patience` seconds. `memory` is handed to the process that replaces this one.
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
    memory: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Result:
    """One frame's rows. It is also the receipt that lets tracking send another frame."""

    stamp: Stamp
    rows: tuple[Row, ...]


@dataclass(frozen=True, slots=True)
class Done:
    """With --fast, `process` has stored one more frame, so the source may read one more."""

    process: str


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
class RecordRequest:
    """Request `number` to the recorder: begin `path`, or with None, finish."""

    number: int
    time: float
    path: str | None = None
    take: dict[str, Any] | None = None
    until: float | None = None


@dataclass(frozen=True, slots=True)
class RecordReply:
    """The recorder's reply to a RecordRequest."""

    number: int
    paths: tuple[str, ...]
    error: str | None = None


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
    IdentityResult: b"verdict/",
    Postponed: b"postponed/",
    Done: b"done/",
    RecordRequest: b"record/",
    RecordReply: b"answer/",
    Health: b"health/",
    Status: b"status/",
    Start: b"start/",
    Stop: b"stop/",
    End: b"end/",
}
