"""The live rig in software: takes played in real time into the real camera and IMU drivers."""

import json
import os
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edge.capture.rig import CAMERAS, Rig, load_rig
from edge.errors import EdgeError, UsageError, unknown
from edge.messages import Frame, ImuSample
from edge.recording.reader import Recording
from edge.simulation.devices.boards import BOARDS, board_lines
from edge.simulation.head import build_head
from edge.simulation.pictures import find_portrait
from edge.simulation.take import FPS, SimulatedTake, Staging, razor_line, time_of

if TYPE_CHECKING:
    from edge.simulation.devices.device import Device, Loop

FULL_HD = (1920, 1080)
_SMOOTHING = 1e-4  # takes the noise out of recorded angles, which a rate would magnify

Messages = Iterable[Frame | ImuSample]


@dataclass(frozen=True)
class Bench:
    """A running rig. `config` is its rig.toml. Its `devices` (helmet, fixed, imu) can be made to fail."""

    rig: Rig
    config: Path
    devices: dict[str, Device]


@contextmanager
def simulated_rig(**options: Any) -> Iterator[Rig]:
    """The rig alone. The options are those of `simulated_bench`."""
    with simulated_bench(**options) as bench:
        yield bench.rig


@contextmanager
def simulated_bench(
    recordings: Sequence[Path] = (),
    size: tuple[int, int] = Staging.size,
    motions: Sequence[str] = ("yaw", "diagonal"),
    models: str | Path | None = None,
    cameras: str = "plain",
    imu: str = "plain",
) -> Iterator[Bench]:
    """Loop `recordings`, or else one take of scikit-image's astronaut for each of `motions`.

    `cameras` may be "logitech", and `imu` one of BOARDS, to get those devices' own formats and flaws.
    Every frame is rendered beforehand and kept in memory, so playing costs little more than the writes.
    """
    if os.name != "posix":
        raise EdgeError("The simulated rig needs named pipes and a pseudo-terminal, which Windows lacks.")
    from edge.simulation.devices.camera import PipeCamera, as_logitech
    from edge.simulation.devices.device import Loop

    for kind, name, valid in (("camera", cameras, ["plain", "logitech"]), ("IMU", imu, ["plain", *BOARDS])):
        if name not in valid:
            raise UsageError(unknown(kind, name, valid))
    takes = map(_recorded, recordings) if recordings else _astronaut(Staging(size), motions, models)
    loops: dict[str, Loop] = defaultdict(Loop)
    for take in takes:
        sent, seconds = _by_device(take)
        for name in (*CAMERAS, "imu"):
            if name != "imu" and cameras == "logitech":
                sent[name] = [(at, as_logitech(jpeg)) for at, jpeg in sent[name]]
            loops[name].extend(sent[name], seconds)

    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="edge-rig-")))
        devices: dict[str, Device] = {}
        start, stop, tables = time.monotonic(), threading.Event(), []
        for name, loop in loops.items():
            if loop.items:
                path = folder / name
                device = devices[name] = _imu(path, loop, imu) if name == "imu" else PipeCamera(path, loop)
                running.callback(device.unplug)
                player = threading.Thread(target=device.play, args=(start, stop), name=name, daemon=True)
                player.start()
                running.callback(player.join)
                running.callback(stop.set)
                key = "port" if name == "imu" else 'driver = "stream"\ndevice'
                tables.append(f"[{name}]\n{key} = {json.dumps(str(device.path), ensure_ascii=False)}\n")
        config = folder / "rig.toml"
        config.write_text("\n".join(tables), encoding="utf-8")
        yield Bench(load_rig(config), config, devices)


def _imu(path: Path, loop: Loop, name: str) -> Device:
    """The named board, on a head that moves as the Razor-AHRS lines of `loop` say."""
    from scipy.interpolate import make_smoothing_spline

    from edge.simulation.devices.imu import FACTORY_MENU, RestartingImu, TerminalImu

    if name == "plain":
        return TerminalImu(path, loop)
    printed = dict(loop.items)
    times = sorted(printed)
    angles = np.array([printed[at].partition(b"=")[2].split(b",") for at in times], float)
    motion = make_smoothing_spline(times, angles * (-1, 1, -1), lam=_SMOOTHING)
    lines = [(at, f"{line}\r\n".encode()) for at, line in board_lines(BOARDS[name], motion, loop.seconds)]
    still = [f"{line}\r\n".encode() for _, line in board_lines(BOARDS[name], lambda _: motion(0), 10)]
    return RestartingImu(path, replace(loop, items=lines), still, FACTORY_MENU if name == "factory" else b"")


def _astronaut(staging: Staging, motions: Sequence[str], models: str | Path | None) -> Iterator[Messages]:
    """There is only the one picture, so she smiles throughout."""
    from skimage.data import astronaut

    portrait = find_portrait(astronaut()[..., ::-1].copy(), models)
    head = build_head(portrait, portrait, staging.random("astronaut"))
    for motion in motions:
        yield SimulatedTake(head, "astronaut", "happiness", motion, staging).messages()


def _recorded(path: Path) -> Messages:
    return (message for message in Recording(path).messages() if isinstance(message, Frame | ImuSample))


def _by_device(take: Messages) -> tuple[dict[str, list[tuple[float, bytes]]], float]:
    """What each device sends from the take's start, and for how long the take lasts."""
    messages = list(take)
    sent: dict[str, list[tuple[float, bytes]]] = defaultdict(list)
    for message in messages:
        at = time_of(message) - time_of(messages[0])
        if isinstance(message, ImuSample):
            sent["imu"].append((at, f"{razor_line(message.yaw, message.pitch, message.roll)}\r\n".encode()))
        elif message.jpeg:
            sent["helmet" if message.stamp.camera == "helmet" else "fixed"].append((at, message.jpeg))
    films = [sent[name] for name in CAMERAS if sent[name]]
    if not films:
        raise EdgeError("A recording with no frames cannot stand in for the rig.")
    return sent, max(film[-1][0] - film[0][0] for film in films) + 1 / FPS
