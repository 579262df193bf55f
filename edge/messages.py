"""What the stages hand to each other, in one process or between several.

Points are float32 in pixels: x right, y down, z away from the camera, a pixel's centre at whole numbers.
Times are seconds from the origin of the file or run. No stage alters a message that it receives.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

type Array = NDArray[Any]  # never evaluated, so a process with no pixels to handle need not load numpy
type Row = dict[str, Any]

VIEW_SIZE = 96


@dataclass(frozen=True, slots=True)
class Origin:
    """What each clock read at time 0 of a live run."""

    monotonic: float
    unix: float
    lsl: float | None = None


@dataclass(frozen=True, slots=True)
class Stamp:
    """Which frame a message is about. A `still` is judged alone, with no memory of other frames."""

    source: str
    camera: str
    frame: int
    time: float
    still: bool = False


@dataclass(frozen=True, slots=True)
class Frame:
    """One picture: a camera's undecoded JPEG, or upright BGR pixels (height, width, 3) uint8."""

    stamp: Stamp
    jpeg: bytes | None = None
    pixels: Array | None = None


@dataclass(frozen=True, slots=True)
class Crop:
    """A face as the camera saw it: grey uint8 `pixels`, and the 468 3D `points` in those pixels."""

    pixels: Array
    points: Array


@dataclass(frozen=True, slots=True)
class View:
    """A registered face.

    `image` is grey uint8, VIEW_SIZE square. `points` (468, 2) are the landmarks' places in it.
    `seen` is true where a pixel was really seen in this frame, and not filled in.
    """

    image: Array
    points: Array
    seen: Array


@dataclass(frozen=True, slots=True)
class Face:
    """A tracked face. Registration adds `view`, and the features stage adds `features`.

    `status` is "ok" or "unreliable". `box` is x, y, width, height and `landmarks` is (468, 3), both in
    pixels of the whole upright frame. `pose` is yaw, pitch, roll in degrees.
    """

    id: int
    status: str
    box: tuple[float, float, float, float]
    pose: tuple[float, float, float]
    landmarks: Array
    crop: Crop | None = None
    view: View | None = None
    features: Array | None = None


@dataclass(frozen=True, slots=True)
class Scene:
    """One frame's faces, by id. `alive` also holds the ids of faces that were lost but may return.

    `size` is the frame's width and height. `error` says why the frame could not be read.
    """

    stamp: Stamp
    size: tuple[int, int]
    faces: tuple[Face, ...]
    alive: tuple[int, ...]
    error: str | None = None


@dataclass(frozen=True, slots=True)
class ImuSample:
    """The wearer's rotation from rest in degrees, with the signs that the fixed camera sees."""

    time: float
    yaw: float
    pitch: float
    roll: float
    raw: str = ""


@dataclass(frozen=True, slots=True)
class Control:
    """A request that the supervisor accepted: mark, record, stop_recording, calibrate or zero_imu."""

    time: float
    command: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Identified:
    """Who a track is ("unknown" for a stranger), with the features of that person's resting face."""

    camera: str
    face: int
    name: str
    neutral: Array | None = None


type Event = ImuSample | Control | Identified
