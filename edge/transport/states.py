"""What a process tells the supervisor in its heartbeats, beyond being alive.

A `Ready` is what the supervisor needs from it before the run can begin. A `State` is its place in its work,
which the supervisor hands to the process that replaces it.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ModelLoaded:
    """From classification. `hashes` maps the name of each file of weights in use to its SHA-256."""

    sha256: str
    classes: tuple[str, ...]
    calibrates: bool
    hashes: dict[str, str]


@dataclass(frozen=True, slots=True)
class FileOpened:
    """From the source of a file, whose first frame has this time."""

    first_time: float


@dataclass(frozen=True, slots=True)
class LslClock:
    """LSL's clock less the monotonic one."""

    offset: float


@dataclass(frozen=True, slots=True)
class Serving:
    """From the dashboard."""

    url: str


@dataclass(slots=True)
class CameraState:
    """The number and time of the last frame, and the frames a second until then."""

    frame: int = -1
    time: float = 0.0
    rate: float = 0.0


@dataclass(slots=True)
class ImuState:
    rest: tuple[float, ...] | None = None


@dataclass(slots=True)
class DashboardState:
    port: int


@dataclass(frozen=True, slots=True)
class RecorderState:
    """How recording `number` stands on the disk. `paths` are the parts that this process wrote.

    `markers` is the number of the last marker that is safely stored. `error` says why the recording could
    not begin or ended early, and `loss` what is missing from the middle of it.
    """

    number: int = 0
    is_open: bool = False
    paths: tuple[str, ...] = ()
    markers: int = 0
    error: str | None = None
    loss: str | None = None
    free_bytes: int | None = None
    seconds_left: float | None = None


type Ready = ModelLoaded | FileOpened | LslClock | Serving
type State = CameraState | ImuState | DashboardState | RecorderState
