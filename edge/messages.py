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
    """A tracked face. Registration adds `view`, and the features stage adds `features` and `actions`.

    `status` is "ok" or "unreliable", and `reason` says why not. `box` is x, y, width, height and `landmarks`
    is (468, 3), both in pixels of the whole upright frame. `pose` is yaw, pitch, roll in degrees.
    `signature` is a unit vector whose product with another says how alike two people look.
    """

    id: int
    status: str
    box: tuple[float, float, float, float]
    pose: tuple[float, float, float]
    landmarks: Array
    crop: Crop | None = None
    view: View | None = None
    features: Array | None = None
    actions: Array | None = None
    quality: float = 1.0
    reason: str | None = None
    signature: Array | None = None


@dataclass(frozen=True, slots=True)
class Scene:
    """One frame's faces, by id. `alive` also holds the ids of faces that were lost but may return.

    `size` is the frame's width and height. `error` says why the frame could not be read. `left_out`
    counts the faces that were seen but are past the limit of --faces.
    """

    stamp: Stamp
    size: tuple[int, int]
    faces: tuple[Face, ...]
    alive: tuple[int, ...]
    error: str | None = None
    left_out: int = 0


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
    """A request that the supervisor accepted, such as mark, record, calibrate or zero_imu."""

    time: float
    command: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Rest:
    """What the features stage makes of a person's resting face, and who that person is."""

    features: Array
    actions: Array | None = None
    signature: Array | None = None


@dataclass(frozen=True, slots=True)
class Calibrated:
    """The resting face that the calibrate request of `time` took in one camera, or the `problem` with it.

    A `camera` of "" means every camera. `smiling` says that the problem is a smile, which the request's
    `allow_smile` would let pass.
    """

    time: float
    camera: str
    face: int | None
    crops: tuple[Crop, ...]
    problem: str | None = None
    smiling: bool = False


@dataclass(frozen=True, slots=True)
class Identified:
    """Who a track is ("unknown" for a stranger), with that person's resting face."""

    camera: str
    face: int
    name: str
    neutral: Rest | None = None


type Event = ImuSample | Control | Identified | Calibrated
