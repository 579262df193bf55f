"""The checks in order, each reported as soon as it is made."""

import math
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from edge.capture.rig import CAMERAS, CameraSettings, Rig, camera_source, load_rig
from edge.client.subscription import messages
from edge.doctor import devices, machine
from edge.doctor.finding import Finding
from edge.errors import EdgeError, UsageError
from edge.live.discovery import RunInfo, running_rigs
from edge.settings import Settings

INSTALLED_RIG = Path("/etc/edge/rig.toml")
_USUAL_FRAME_BYTES = 250_000
_HEALTH_WAIT = 5


def examine(
    source: str | None, config: Path | None, recordings: Path, settings: Settings
) -> Iterator[Finding]:
    """With no `source` or `config`, the installed service's rig is tried, if there is one."""
    if source is None and not config and INSTALLED_RIG.exists():
        config = INSTALLED_RIG
    rig = _rig(source, config)
    yield (models := machine.check_models(settings))
    yield from devices.list_cameras()
    yield from devices.list_serial_ports()

    runs = running_rigs()
    for run in runs:
        yield from _running(run)
    deliveries: list[devices.Delivery] = []
    if rig is None:
        yield Finding(
            "note", "rig", "No device was tried. Name a camera (`edge doctor 0`) or --config rig.toml."
        )
    elif not any(_holds(run, source, config) for run in runs):
        findings, deliveries = devices.try_cameras(rig.cameras)
        yield from findings
        yield from [devices.try_imu(rig.imu)] if rig.imu else []
        yield from [devices.try_leds(rig.leds)] if rig.leds else []

    cameras = list(rig.cameras.values()) if rig and rig.cameras else [CameraSettings()] * len(CAMERAS)
    rates = [camera.fps for camera in cameras]
    frame_bytes = max((delivery.frame_bytes for delivery in deliveries), default=_USUAL_FRAME_BYTES)
    yield machine.check_disk(recordings, frame_bytes * sum(rates))
    yield machine.check_throttling()
    if models.verdict == "ok":
        sizes = [d.size for d in deliveries if all(d.size)] or [camera.size for camera in cameras]
        cost = partial(machine.frame_seconds, settings)
        yield machine.check_speed(cost, max(sizes, key=math.prod), rates, os.process_cpu_count() or 1)


def _rig(source: str | None, config: Path | None) -> Rig | None:
    if source is None:
        return load_rig(config) if config else None
    if config:
        raise UsageError("Give a CAMERA or --config, not both.")
    if not (camera := camera_source(source)):
        raise UsageError(f"{source} is not a camera's index or device. For a rig file, use --config.")
    return Rig({"main": camera})


def _holds(run: RunInfo, source: str | None, config: Path | None) -> bool:
    """A run's devices are left alone: its health speaks for them."""
    return run.source == source or (config is not None and Path(run.source).resolve() == config.resolve())


def _running(run: RunInfo) -> Iterator[Finding]:
    yield Finding("ok", "running", f"{run.source}, as process {run.pid}, publishing on {run.publish}.")
    if run.dashboard:
        yield Finding("ok", "dashboard", run.dashboard)
    try:
        _, health = next(messages(run.stream, ("health",), timeout=_HEALTH_WAIT))
    except EdgeError, StopIteration:
        yield Finding("FAIL", "running", "It reports no health. Restart it: `sudo systemctl restart edge`.")
        return
    for name, process in health["processes"].items():
        device = name.removeprefix("camera/")
        if process["problem"]:
            yield Finding("FAIL", device, process["problem"])
        elif device in (*run.cameras, "imu"):
            yield Finding("ok", device, f"{process['state']}, {process['rate']:.1f} a second.")
