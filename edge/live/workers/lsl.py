"""The Lab Streaming Layer process: an outlet for each camera and for markers, and a stimulus program's in."""

import math
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from edge.client.control import MAX_MARK_LENGTH, request
from edge.errors import EdgeError, UsageError
from edge.live.node import Node
from edge.messages import Control, Origin
from edge.rows.columns import BOX, IMU, POSE
from edge.settings import EXPRESSIONS
from edge.transport.topics import Result

MARKERS = "edge-markers"
# Text columns travel as their place in these lists.
_CODES = {"status": ("ok", "unreliable", "no_face", "error"), "expression": EXPRESSIONS}
_UNITS = {
    "frame": "count",
    "time": "seconds",
    "faces": "count",
    "face": "id",
    **dict.fromkeys(_CODES, "code"),
    **dict.fromkeys(EXPRESSIONS, "probability"),
    **dict.fromkeys(POSE, "degrees"),
    **dict.fromkeys(BOX, "pixels"),
    **dict.fromkeys(IMU, "degrees"),
    "calibrated": "boolean",
}
_LAST_SAMPLES = 0.3  # An outlet that closes drops what it has not sent yet.


def _import_pylsl() -> Any:
    try:
        import pylsl
    except ImportError:
        raise EdgeError("LSL needs pylsl: pip install pylsl.") from None
    except RuntimeError:
        raise EdgeError(
            "pylsl cannot find liblsl. Install it (conda-forge has it, or build github.com/sccn/liblsl), "
            "and set PYLSL_LIB to the library file."
        ) from None
    return pylsl


def _clock_offset(pylsl: Any) -> float:
    """LSL's clock less ours, from the quickest of several readings."""
    readings = [(time.monotonic(), pylsl.local_clock(), time.monotonic()) for _ in range(20)]
    before, theirs, after = min(readings, key=lambda reading: reading[2] - reading[0])
    return float(theirs - (before + after) / 2)


def _outlet(pylsl: Any, node: Node, name: str, kind: str, units: dict[str, str]) -> Any:
    # The same id in every run of this rig lets an inlet recover, and tells two rigs on one machine apart.
    source = f"{name}@{socket.gethostname()}/{node.plan.options.publish}".replace("'", "")
    form = "string" if kind == "Markers" else "double64"
    info = pylsl.StreamInfo(name, kind, len(units), pylsl.IRREGULAR_RATE, form, source)
    channels = info.desc().append_child("channels")
    for label, unit in units.items():
        channel = channels.append_child("channel")
        for key, value in (("label", label), ("unit", unit), ("type", kind)):
            channel.append_child_value(key, value)
        if label in _CODES:
            channel.append_child_value("codes", ",".join(_CODES[label]))
    return pylsl.StreamOutlet(info)


def _number(name: str, value: Any) -> float:
    if value is None:
        return math.nan
    return _CODES[name].index(value) if name in _CODES else float(value)


def _take_in_markers(pylsl: Any, node: Node, name: str, zero: float, connected: threading.Event) -> None:
    """Runs on a thread. The stimulus program may start after the rig, and may come and go."""
    while True:
        connected.clear()
        found = [info for info in pylsl.resolve_streams(0.5) if info.name() == name]
        with suppress(RuntimeError, TimeoutError):  # pylsl's errors for a stream that has gone
            for info in found[:1]:
                inlet = pylsl.StreamInlet(info, recover=False)
                inlet.open_stream(5)
                connected.set()
                correction = inlet.time_correction(5)
                while True:
                    sample, stamped = inlet.pull_sample(1)
                    with suppress(RuntimeError, TimeoutError):
                        correction = inlet.time_correction(0)
                    if sample:
                        words = (value if isinstance(value, str) else f"{value:.15g}" for value in sample)
                        text = " ".join(words)[:MAX_MARK_LENGTH]
                        with suppress(EdgeError):  # The rig is stopping.
                            at = stamped + correction - zero
                            request(node.plan.control, "mark", text=text, time=at, via="lsl")


def serve(node: Node) -> None:
    pylsl, options = _import_pylsl(), node.plan.options
    if options.lsl and options.lsl_markers == MARKERS:
        raise UsageError(f"{MARKERS} is the rig's own marker stream. Name the stimulus program's.")
    node.memory["clock_offset"] = _clock_offset(pylsl)
    units = {name: _UNITS[name] for name in node.plan.layout(Origin(0, 0)).columns if name in _UNITS}
    if options.lsl:
        outlets = {name: _outlet(pylsl, node, f"edge-{name}", "Face", units) for name in node.plan.cameras}
        markers = _outlet(pylsl, node, MARKERS, "Markers", {"marker": "text"})
        node.listen(Result, Control)
    zero = node.start().lsl
    assert zero is not None
    connected = threading.Event()
    if name := options.lsl_markers:
        threading.Thread(
            target=_take_in_markers, args=(pylsl, node, name, zero, connected), daemon=True
        ).start()
    for batch in node.batches():
        if name:
            node.problem = None if connected.is_set() else f"Looking for the LSL marker stream {name!r}."
        for message in batch:
            if isinstance(message, Result):
                for row in message.rows:
                    sample = [_number(column, row[column]) for column in units]
                    outlets[message.stamp.camera].push_sample(sample, zero + message.stamp.time)
                node.count(message.stamp.time)
            elif message.command == "mark" and message.arguments.get("via") != "lsl":
                markers.push_sample([message.arguments.get("text", "")], zero + message.time)
    time.sleep(_LAST_SAMPLES)
