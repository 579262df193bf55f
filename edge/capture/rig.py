"""rig.toml: which devices the rig has. hardware/rig.toml is an example."""

import os
import re
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from edge.capture.device import CAMERA_LINKS, SERIAL_LINKS, stable_name
from edge.errors import EdgeError, UsageError, unknown
from edge.support.regular_files import require_regular

CAMERAS = ("helmet", "fixed")
DRIVERS = ("auto", "uvc", "rpicam", "opencv", "stream")
AXES = ("x", "y", "z", "-x", "-y", "-z")
# Never 1200, which sends the Razor M0 to its bootloader.
BAUD_RATES = (4800, 9600, 19200, 38400, 57600, 115200, 230400, 460800, 500000, 921600)
_MAX_BYTES = 2**16


@dataclass(frozen=True)
class CameraSettings:
    """`device` is an index or a path. The `stream` driver reads JPEGs from that pipe, or from `command`."""

    device: int | str = 0
    driver: str = "auto"
    width: int | None = None
    height: int | None = None
    fps: float = 30.0
    command: tuple[str, ...] = ()

    @property
    def size(self) -> tuple[int, int]:
        """The size to ask of a camera that compresses its own frames."""
        return self.width or 1920, self.height or 1080

    @property
    def label(self) -> str:
        if self.command:
            return self.command[0]
        return f"Camera {self.device}" if isinstance(self.device, int) else self.device


@dataclass(frozen=True)
class ImuSettings:
    """`forward` is the board's axis that points the way the nose does. With no `baud`, it is found."""

    port: str
    baud: int | None = None
    forward: str = "x"


@dataclass(frozen=True)
class LedSettings:
    """`pin` is the BCM number of the GPIO that switches the LEDs."""

    pin: int = 18
    brightness: float = 1.0


@dataclass(frozen=True)
class Rig:
    cameras: dict[str, CameraSettings] = field(default_factory=dict)
    imu: ImuSettings | None = None
    leds: LedSettings | None = None


def camera_source(source: str) -> CameraSettings | None:
    """The camera that a bare index, device or named pipe stands for. None for anything else."""
    path = Path(source)
    if re.fullmatch("[0-9]{1,3}", source) and not path.exists():
        return _pinned(CameraSettings(int(source)))
    if path.is_fifo():
        return CameraSettings(source, "stream")
    if path.is_char_device() or source.startswith(("/dev/video", str(CAMERA_LINKS))):
        return _pinned(CameraSettings(source))
    return None


def load_rig(path: str | Path) -> Rig:
    try:
        if os.path.exists(path):
            require_regular(path)
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES:
            raise UsageError(f"A rig file may hold {_MAX_BYTES >> 10} kB at most.")
        return _rig(tomllib.loads(text))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        # Escaped, which shows the curly quote or no-break space that a word processor left.
        lines = [
            ascii(text.split("\n")[int(number) - 1]) for number in re.findall(r"at line (\d+),", str(error))
        ]
        raise UsageError(": ".join([f"{path} is not valid TOML", str(error), *lines])) from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except EdgeError as error:
        raise UsageError(f"Cannot read {path}: {error}") from None


def _rig(document: dict[str, Any]) -> Rig:
    tables: dict[str, dict[str, Any]] = {}
    for name, table in _by_lower_case(document).items():
        if not isinstance(table, dict):
            raise UsageError(f"{name!r} must stand under one of [{'], ['.join(_TABLES)}].")
        if name not in _TABLES:
            raise UsageError(unknown("table", name, _TABLES))
        tables[name] = {key: _value(name, key, value) for key, value in _by_lower_case(table).items()}
    if not tables:
        raise UsageError(f"It names no device. Add one of [{'], ['.join(_TABLES)}].")
    cameras = {name: _camera(name, tables[name]) for name in CAMERAS if name in tables}
    sources = {(c.driver == "rpicam", c.command or c.device) for c in cameras.values()}
    if len(sources) < len(cameras):
        raise UsageError("[helmet] and [fixed] name the same camera.")
    imu = _imu(tables["imu"]) if "imu" in tables else None
    return Rig(cameras, imu, LedSettings(**tables["leds"]) if "leds" in tables else None)


def _by_lower_case(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise UsageError(f"One of {', '.join(table)} is given twice, in different letter case.")
    return lowered


def _value(table: str, key: str, value: Any) -> Any:
    if key not in _TABLES[table]:
        raise UsageError(f"[{table}]: {unknown('key', key, _TABLES[table])}")
    try:
        return _TABLES[table][key](value)
    except ValueError as error:
        raise UsageError(f"[{table}] {key}: {error}") from None


def _camera(name: str, keys: dict[str, Any]) -> CameraSettings:
    camera = replace(CameraSettings(driver="stream" if "command" in keys else "auto"), **keys)
    if "command" in keys and ("device" in keys or camera.driver != "stream"):
        raise UsageError(f'[{name}]: `command` takes the place of `device`, and only for driver = "stream".')
    if not keys.keys() & {"device", "command"} and camera.driver != "rpicam":
        raise UsageError(f"[{name}] needs `device`. `edge doctor` lists the cameras that it finds.")
    if ("width" in keys) != ("height" in keys):
        raise UsageError(f"[{name}]: give both `width` and `height`, or neither.")
    if camera.driver == "rpicam" and not isinstance(camera.device, int):
        raise UsageError(f"[{name}] device: rpicam takes a camera's number, 0 or 1, not {camera.device!r}.")
    if camera.driver == "stream" and not camera.command and isinstance(camera.device, int):
        raise UsageError(f"[{name}] device: a stream is the path of a named pipe, not {camera.device}.")
    return camera if camera.driver in ("rpicam", "stream") else _pinned(camera)


def _pinned(camera: CameraSettings) -> CameraSettings:
    """Name the camera itself, not its number, which may differ when it is plugged in again."""
    if sys.platform != "linux":
        return camera
    node = f"/dev/video{camera.device}" if isinstance(camera.device, int) else camera.device
    return replace(camera, device=stable_name(node, CAMERA_LINKS))


def _imu(keys: dict[str, Any]) -> ImuSettings:
    if "port" not in keys:
        raise UsageError("[imu] needs `port`. `edge doctor` lists the serial ports that it finds.")
    return replace(ImuSettings(**keys), port=stable_name(keys["port"], SERIAL_LINKS))


Reader = Callable[[Any], Any]


def _number(kind: type, low: float, high: float) -> Reader:
    def read(value: Any) -> Any:
        wanted = f"a {'whole ' if kind is int else ''}number from {low} to {high}"
        if isinstance(value, str) and re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,2})?", value):
            value = float(value) if "." in value else int(value)
        if isinstance(value, bool) or not isinstance(value, int | float) or value != value:
            raise ValueError(f"Expected {wanted}, not {value!r}.")
        if (nearest := kind(min(max(value, low), high))) != value:
            raise ValueError(f"Expected {wanted}, not {value}. The nearest is {nearest}.")
        return nearest

    return read


def _choice(choices: tuple[str, ...]) -> Reader:
    def read(value: Any) -> str:
        if (name := str(value).strip().lower().removeprefix("+")) not in choices:
            raise ValueError(unknown("value", str(value), choices))
        return name

    return read


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError(f"Expected a path in quotes, not {value!r}.")
    return value.strip()


def _device(value: Any) -> int | str:
    if isinstance(value, str) and not value.isdecimal():
        return _text(value)
    return int(_number(int, 0, 255)(value))


def _command(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list) or not value or not all(isinstance(word, str) for word in value):
        raise ValueError(f'Expected a list of words, such as ["ffmpeg", "-i", ...], not {value!r}.')
    return tuple(value)


def _baud(value: Any) -> int:
    baud = _number(int, BAUD_RATES[0], BAUD_RATES[-1])(value)
    if (nearest := min(BAUD_RATES, key=lambda rate: abs(rate - baud))) != baud:
        raise ValueError(f"No firmware runs at {baud} baud. The nearest is {nearest}.")
    return nearest


_CAMERA_KEYS: dict[str, Reader] = {
    "device": _device,
    "driver": _choice(DRIVERS),
    "width": _number(int, 160, 8192),
    "height": _number(int, 120, 8192),
    "fps": _number(float, 2, 240),
    "command": _command,
}
_TABLES: dict[str, dict[str, Reader]] = {
    **dict.fromkeys(CAMERAS, _CAMERA_KEYS),
    "imu": {"port": _text, "baud": _baud, "forward": _choice(AXES)},
    "leds": {"pin": _number(int, 2, 27), "brightness": _number(float, 0, 1)},
}
