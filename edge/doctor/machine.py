"""Whether this machine has the models, the disk, the cooling and the speed."""

import math
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from edge.doctor.finding import Finding, judged
from edge.errors import EdgeError
from edge.messages import Frame, Stamp
from edge.model import weights
from edge.model.classifier import Model
from edge.settings import Settings
from edge.support.files import nearest_existing, why_unwritable

# A session of 42 takes records for six minutes, and some takes are done again.
_LEAST_MINUTES = 10
_POWER, _HEAT = 0b0001, 0b1110
_EARLIER = 16
_WARM_UP, _TIMED = 5, 30
# The rest goes to moving frames between processes, and to recording them.
_USABLE_SHARE = 0.7
_USUAL_SIZES = ((1920, 1080), (1280, 720), (640, 480))
_USUAL_RATES = (60, 30, 25, 20, 15, 10, 5)
_SPARE = 1.15  # A recommendation leaves this much room, so that it passes when it is measured again.

type Size = tuple[int, int]


def check_models(settings: Settings) -> Finding:
    model = Model(settings.model)
    try:
        for network in weights.SHA256:
            weights.load(network, settings.models)
    except EdgeError as error:
        return Finding("FAIL", "models", str(error))
    folder = settings.models or weights.cache_folder()
    return Finding("ok", "models", f"{model.name}, and the face-finding networks in {folder}.")


def check_disk(folder: Path, bytes_per_second: float) -> Finding:
    folder = folder.absolute()
    free = shutil.disk_usage(nearest_existing(folder)).free
    minutes = free / bytes_per_second / 60
    fix = None
    if why_unwritable(folder):
        fix = "But you cannot write there. Name another folder with --recordings."
    elif minutes < _LEAST_MINUTES:
        fix = "Free some space, or name a folder on a larger disk with --recordings."
    rate = f"{bytes_per_second / 1e6:.2g} MB/s"
    return judged("disk", f"{free / 1e9:.1f} GB free for {folder}: {minutes:.0f} minutes at {rate}.", fix)


def check_throttling() -> Finding:
    try:
        said = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True, timeout=5)
        flags = int(said.stdout.partition("=")[2], 16)
    except FileNotFoundError:
        return Finding("note", "throttling", "Not checked: that needs a Raspberry Pi's vcgencmd.")
    except ValueError, subprocess.TimeoutExpired:
        return Finding("FAIL", "throttling", "vcgencmd gave no answer. Run `sudo usermod -aG video $USER`.")
    ever = flags | flags >> _EARLIER
    when = "now" if flags & (_POWER | _HEAT) else "since it booted"
    if ever & _POWER:
        return Finding("FAIL", "throttling", f"The Pi has had too little voltage {when}. Use the 5 A supply.")
    if ever & _HEAT:
        return Finding("FAIL", "throttling", f"Heat has slowed the Pi {when}. Fit the active cooler.")
    return Finding("ok", "throttling", "None since the Pi booted.")


def frame_seconds(settings: Settings, size: Size) -> float:
    """CPU time from a JPEG of this size, holding one face, to its row."""
    import cv2
    from skimage import data

    from edge.pipeline import Pipeline

    width, height = size
    side = min(size)
    portrait = cv2.resize(data.astronaut()[..., ::-1], (side, side))
    picture = cv2.copyMakeBorder(portrait, 0, height - side, 0, width - side, cv2.BORDER_CONSTANT)
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
    pipeline = Pipeline(settings)
    started = 0.0
    for index in range(_WARM_UP + _TIMED):
        if index == _WARM_UP:
            started = time.process_time()
        pipeline.step(Frame(Stamp("", "main", index, index / 30), jpeg))
    return (time.process_time() - started) / _TIMED


def check_speed(cost: Callable[[Size], float], size: Size, rates: Sequence[float], cores: int) -> Finding:
    """`cost` gives the seconds that a frame of some size takes. `rates` has each camera's."""
    seconds, fps = cost(size), sum(rates)
    text = f"{seconds * 1000:.1f} ms a frame, so {fps:.0f} fps take {seconds * fps:.2f} of {cores} cores."
    if _holds(seconds, rates, cores):
        return Finding("ok", "speed", f"{text} It can hold {size[0]}x{size[1]} at {max(rates):g} fps.")
    smaller = [usual for usual in _USUAL_SIZES if math.prod(usual) < math.prod(size)]
    costs = {size: seconds} | {usual: cost(usual) for usual in smaller}
    # The rate matters more than the size, since a blink lasts a few frames and a face needs few pixels.
    for rate in (max(rates), *(rate for rate in _USUAL_RATES if rate < max(rates))):
        for (width, height), each in costs.items():
            if _holds(each * _SPARE, [min(rate, asked) for asked in rates], cores):
                choice = f"width = {width}, height = {height} and fps = {rate:g}"
                return judged(
                    "speed", text, f"Frames will be skipped. This machine can hold {choice} (rig.toml)."
                )
    return judged(
        "speed", text, "Frames will be skipped at any usual size and rate. Record now, and analyse later."
    )


def _holds(seconds: float, rates: Sequence[float], cores: int) -> bool:
    """One camera's frames pass through one process, so it cannot use more than a core."""
    return seconds * max(rates) <= 1 and seconds * sum(rates) <= _USABLE_SHARE * cores
