"""Which devices are plugged in, and whether those of a rig deliver."""

import os
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from serial.tools.list_ports import comports

from edge.capture.cameras.camera import open_camera
from edge.capture.device import CAMERA_LINKS, SERIAL_LINKS, DeviceLost, stable_name, why_closed
from edge.capture.imu.driver import open_imu
from edge.capture.leds import lit
from edge.capture.rig import CameraSettings, ImuSettings, LedSettings
from edge.doctor.finding import Finding, judged
from edge.support.jpeg import jpeg_size
from edge.support.nearest import nearest

TRIAL_SECONDS = 2.0
_LEAST_SHARE_OF_RATE = 0.9
_LEAST_IMU_RATE = 8
_STEEPEST_FORWARD = 60
_SIZES_SHOWN = 5


@dataclass(frozen=True)
class Delivery:
    """What a camera really sent."""

    size: tuple[int, int]
    times: list[float]
    frame_bytes: float

    @property
    def rate(self) -> float:
        return (len(self.times) - 1) / (self.times[-1] - self.times[0])


def list_cameras(nodes: Path = Path("/dev")) -> Iterator[Finding]:
    if sys.platform != "linux":
        yield Finding("note", "camera", "Only Linux lists its cameras. Try one with `edge doctor 0`.")
        return
    from edge.capture.cameras.v4l2 import modes

    listed = False
    for node in map(str, sorted(nodes.glob("video[0-9]*"))):
        try:
            offered = sorted(modes(node), key=lambda mode: -mode.width * mode.height)
        except OSError:
            listed = True
            yield Finding("FAIL", "camera", why_closed(node, "video"))
            continue
        lines = [f"{node} is {stable_name(node, CAMERA_LINKS)}"]
        for name in sorted({mode.format for mode in offered}):
            sizes = [f"{m.width}x{m.height} at {m.fps:.3g}" for m in offered if m.format == name]
            lines.append(f"{name}: {', '.join(sizes[:_SIZES_SHOWN])}{', ...' * (len(sizes) > _SIZES_SHOWN)}")
        if offered:
            listed = True
            yield Finding("ok", "camera", "\n".join(lines))
    if not listed:
        yield Finding("note", "camera", "No USB camera found. For the Pi's own: rpicam-vid --list-cameras")


def list_serial_ports() -> Iterator[Finding]:
    """Opens none of them: that would reset whatever board is there."""
    ports = [port for port in comports() if port.vid]
    for port in ports:
        if os.name == "posix" and not os.access(port.device, os.R_OK | os.W_OK):
            yield Finding("FAIL", "serial", why_closed(port.device, "dialout"))
        else:
            yield Finding("ok", "serial", f"{stable_name(port.device, SERIAL_LINKS)}: {port.description}")
    if not ports:
        yield Finding("note", "serial", "No USB serial port found. Only the IMU needs one.")


def try_cameras(cameras: dict[str, CameraSettings]) -> tuple[list[Finding], list[Delivery]]:
    """All at once, since two cameras can each work alone and still not fit one USB controller."""
    waiting = set(cameras)
    with ThreadPoolExecutor() as pool:
        trials = {name: pool.submit(_watch, name, settings, waiting) for name, settings in cameras.items()}
    findings, deliveries = [], []
    for name, trial in trials.items():
        try:
            deliveries.append(trial.result())
            findings.append(_judge_camera(name, cameras[name], deliveries[-1]))
        except DeviceLost as error:
            findings.append(Finding("FAIL", name, str(error)))
    if len(deliveries) == 2:
        helmet, fixed = (delivery.times for delivery in deliveries)
        skew = statistics.median(abs(helmet[nearest(helmet, at)] - at) for at in fixed)
        text = f"A frame lies {skew * 1000:.0f} ms from the other camera's nearest."
        findings.append(Finding("ok", "skew", text))
    return findings, deliveries


def _watch(name: str, settings: CameraSettings, waiting: set[str]) -> Delivery:
    """Measure from the moment when no camera is still `waiting` for its first frame."""
    times: list[float] = []
    total = 0
    try:
        with open_camera(settings) as camera:
            while len(times) < 2 or times[-1] - times[0] < TRIAL_SECONDS:
                jpeg, captured = camera.read()
                waiting.discard(name)
                if not waiting:
                    times.append(captured)
                    total += len(jpeg)
    finally:
        waiting.discard(name)
    return Delivery(jpeg_size(jpeg) or (0, 0), times, total / len(times))


def _judge_camera(name: str, settings: CameraSettings, delivery: Delivery) -> Finding:
    width, height = delivery.size
    text = f"{width}x{height} at {delivery.rate:.1f} fps, {delivery.frame_bytes / 1000:.0f} kB a frame."
    fix = None
    if not width:
        fix = "Its frames are not sound JPEGs. Try another cable, or another `driver`."
    elif settings.width and delivery.size != settings.size:
        fix = "That is not the size asked for. Set `width` and `height` to one of the camera's modes."
    elif delivery.rate < _LEAST_SHARE_OF_RATE * settings.fps:
        fix = f"That is short of {settings.fps:g}. Add light, choose a smaller size or lower `fps`."
    return judged(name, text, fix)


def try_imu(settings: ImuSettings) -> Finding:
    times: list[float] = []
    try:
        with open_imu(settings, time.monotonic()) as imu:
            while not times or times[-1] - times[0] < TRIAL_SECONDS:
                times += [sample.time for sample in imu.read()]
    except DeviceLost as error:
        return Finding("FAIL", "imu", str(error))
    rate = (len(times) - 1) / (times[-1] - times[0])
    fix = imu.warning
    if rate < _LEAST_IMU_RATE:
        fix = "That is too slow to follow a head. Press its reset button, or raise the rate in its own menu."
    elif abs(imu.orientation.nose_elevation()) > _STEEPEST_FORWARD:
        fix = f"Its {settings.forward} axis is near vertical. Hold the helmet level, or correct `forward`."
    return judged("imu", f"{imu.firmware} firmware at {rate:.0f} Hz.", fix)


def try_leds(settings: LedSettings) -> Finding:
    with lit(settings) as problem:
        return Finding("FAIL", "leds", problem) if problem else Finding("ok", "leds", f"GPIO {settings.pin}.")
