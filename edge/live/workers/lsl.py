"""The Lab Streaming Layer process: an outlet for each camera and for markers, and a stimulus program's in."""

import json
import math
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from edge.client.control import MAX_MARK_LENGTH, request
from edge.errors import EdgeError, UsageError
from edge.live.metadata import describe_run
from edge.live.node import PATIENCE, Node
from edge.messages import Control
from edge.rows.columns import LANDMARKS, column_type, describe_column
from edge.settings import REASONS
from edge.transport.states import LslClock
from edge.transport.topics import Result

MARKERS = "edge-markers"
_STATUSES = ("ok", "unreliable", "no_face", "error")
_NOT_CHANNELS = frozenset(("captured", "unix_time", "lsl_time", *LANDMARKS))
_SLOW_START = 10.0  # Seconds that opening the outlets may take.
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


class _Outlets:
    """One for each camera's rows, and one for markers. A text column travels as its place in a list."""

    def __init__(self, pylsl: Any, node: Node) -> None:
        self._pylsl, self._node = pylsl, node
        self._codes = {"status": _STATUSES, "expression": node.model.classes, "reason": REASONS}
        self._columns = [
            name
            for name in node.plan.layout(node.origin, node.model.classes).columns
            if name in self._codes or (column_type(name) is not str and name not in _NOT_CHANNELS)
        ]
        self._metadata = json.dumps(describe_run(node.plan, node.origin, node.model))
        channels = [self._describe(name) for name in self._columns]
        self._faces = {name: self._open(f"edge-{name}", "Face", channels) for name in node.plan.cameras}
        self._markers = self._open(MARKERS, "Markers", [{"label": "marker", "unit": "text"}])

    def push(self, message: Result | Control) -> None:
        zero = self._node.origin.lsl
        assert zero is not None
        if isinstance(message, Result):
            for row in message.rows:
                sample = [self._number(name, row[name]) for name in self._columns]
                self._faces[message.stamp.camera].push_sample(sample, zero + message.stamp.time)
            self._node.count(message.stamp.time)
        elif message.command == "mark" and message.arguments.get("via") != "lsl":
            self._markers.push_sample([message.arguments.get("text", "")], zero + message.time)

    def _describe(self, name: str) -> dict[str, str]:
        meaning, unit = describe_column(name)
        coded = {"unit": "code", "codes": ",".join(self._codes[name])} if name in self._codes else {}
        return {"label": name, "unit": unit, "meaning": meaning} | coded

    def _open(self, name: str, kind: str, channels: list[dict[str, str]]) -> Any:
        # The same id in every run of this rig lets an inlet recover, and tells two rigs on one machine apart.
        source = f"{name}@{socket.gethostname()}/{self._node.plan.options.publish}".replace("'", "")
        form = "string" if kind == "Markers" else "double64"
        info = self._pylsl.StreamInfo(name, kind, len(channels), self._pylsl.IRREGULAR_RATE, form, source)
        listed = info.desc().append_child("channels")
        for channel in channels:
            element = listed.append_child("channel")
            for key, value in (channel | {"type": kind}).items():
                element.append_child_value(key, value)
        info.desc().append_child_value("edge", self._metadata)
        return self._pylsl.StreamOutlet(info)

    def _number(self, name: str, value: Any) -> float:
        if value is None:
            return math.nan
        return self._codes[name].index(value) if name in self._codes else float(value)


def _take_in_markers(pylsl: Any, node: Node, name: str, connected: threading.Event) -> None:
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
                        _mark(node, text, stamped + correction - (node.origin.lsl or 0.0))


def _mark(node: Node, text: str, at: float) -> None:
    """A marker whose own time is refused, as one on another clock is, gets the time of its arrival."""
    for own_time in (at, None):
        with suppress(EdgeError):  # Both are refused while the rig is stopping.
            request(node.plan.control, "mark", text=text, time=own_time, via="lsl")
            return


def main(node: Node) -> None:
    pylsl, options = _import_pylsl(), node.plan.options
    if options.lsl and options.lsl_markers == MARKERS:
        raise UsageError(f"{MARKERS} is the rig's own marker stream. Name the stimulus program's.")
    if options.lsl:
        node.listen(Result, Control)
    node.patience = _SLOW_START
    node.start(LslClock(_clock_offset(pylsl)))
    outlets = _Outlets(pylsl, node) if options.lsl else None
    node.patience, connected = PATIENCE, threading.Event()
    if name := options.lsl_markers:
        threading.Thread(target=_take_in_markers, args=(pylsl, node, name, connected), daemon=True).start()
    for batch in node.batches():
        if name:
            node.problem = None if connected.is_set() else f"Looking for the LSL marker stream {name!r}."
        for message in batch:
            assert outlets
            outlets.push(message)
    time.sleep(_LAST_SAMPLES)
