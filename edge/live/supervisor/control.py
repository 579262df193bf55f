"""Answers control requests: checks each, stamps it on the capture clock and publishes it inside."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgpack
import zmq

from edge.client.control import MAX_MARK_LENGTH
from edge.errors import EdgeError, UsageError, unknown
from edge.live.plan import Plan
from edge.live.supervisor.process_group import ProcessGroup
from edge.live.supervisor.storage.recordings import RECORDER, Recordings, Reply
from edge.messages import Control

_NUMBER = (int, float)
# Each command's arguments and their types.
_COMMANDS: dict[str, dict[str, Any]] = {
    "mark": {"text": str, "time": _NUMBER, "via": str},
    "record": {"path": str, "take": dict, "until": _NUMBER},
    "stop_recording": {},
    "calibrate": {"camera": str, "face": int, "allow_smile": bool},
    "clear_calibration": {},
    "zero_imu": {},
}
_PUBLIC_COMMANDS: dict[str, dict[str, Any]] = {"mark": {"text": str, "time": _NUMBER}}
_REQUIRED = {"mark": "text", "record": "path"}
_MARK_SLACK = 60.0  # A marker's own time that lies further than this outside the run is on another clock.


def check_mark(text: str) -> None:
    if len(text) > MAX_MARK_LENGTH:
        raise UsageError(f"A marker may have {MAX_MARK_LENGTH} characters, and this one has {len(text)}.")


def check_recording_name(path: Path) -> None:
    if path.suffix.lower() != ".mcap":
        raise UsageError(f"A recording's name ends in .mcap, unlike {path}.")


def parse(request: bytes, public: bool) -> tuple[str, dict[str, Any]]:
    """The command and the arguments that it knows."""
    try:
        body = msgpack.unpackb(request)
    except ValueError:
        body = None
    if not isinstance(body, dict) or not isinstance(command := body.get("command"), str):
        raise UsageError("A request is a msgpack map with a `command`.")
    if command not in _COMMANDS:
        raise UsageError(unknown("command", command[:50], _COMMANDS))
    if (known := (_PUBLIC_COMMANDS if public else _COMMANDS).get(command)) is None:
        raise UsageError("The public control endpoint takes only `mark`.")
    arguments = {name: body[name] for name in known if body.get(name) is not None}
    if (required := _REQUIRED.get(command)) and required not in arguments:
        raise UsageError(f"`{command}` needs `{required}`.")
    for name, value in arguments.items():
        if not isinstance(value, known[name]) or (isinstance(value, float) and not math.isfinite(value)):
            raise UsageError(f"`{name}` cannot be {repr(value)[:50]}.")
    check_mark(arguments.get("text", ""))
    return command, arguments


class ControlServer:
    """`now` gives the run's time, or raises while it cannot take requests. `announce` tells the whole run."""

    def __init__(
        self,
        plan: Plan,
        group: ProcessGroup,
        recordings: Recordings,
        now: Callable[[], float],
        announce: Callable[[Control], None],
    ) -> None:
        self._plan, self._group, self._recordings = plan, group, recordings
        self._now, self._announce = now, announce

    def serve(self, socket: zmq.Socket[bytes], public: bool) -> None:
        *envelope, request = socket.recv_multipart()

        def send(body: dict[str, Any]) -> None:
            packed = msgpack.packb({"ok": "error" not in body, **body}, unicode_errors="backslashreplace")
            socket.send_multipart([*envelope, packed])

        try:
            command, arguments = parse(request, public)
            now = self._now()
            control = Control(float(arguments.pop("time", now)), command, arguments)
            if not -_MARK_SLACK <= control.time <= now + _MARK_SLACK:
                raise UsageError(
                    f"A marker's time is in the rows' seconds, now {now:.3f}, not {control.time}."
                )
            self._accept(control, lambda body: send({"time": control.time, **body}))
        except EdgeError as error:
            send({"error": str(error)})

    def _accept(self, control: Control, reply: Reply) -> None:
        if control.command != "mark" and not self._plan.flow.real_time:
            raise UsageError("A run with --fast takes only `mark`.")
        outcome: dict[str, Any] = {}
        match control.command:
            case "record":
                self._record(control, reply)
                return
            case "stop_recording":
                if self._recordings.is_recording:
                    self._announce(control)  # First, so that the recording holds it.
                self._recordings.stop(control.time, reply)
                return
            case "mark":
                outcome = {"kept": self._recordings.keep(control)}
            case "calibrate":
                outcome = {"cameras": self._cameras_to_calibrate(control.arguments.get("camera"))}
            case "clear_calibration":
                self._require_running("classification")
            case "zero_imu":
                if "imu" not in self._group.children:
                    raise UsageError("This run has no IMU to zero.")
                if self._group.children["imu"].state != "running":
                    raise EdgeError("The IMU gives no readings, so it cannot be zeroed. Check its cable.")
        self._announce(control)
        reply(outcome)

    def _record(self, control: Control, reply: Reply) -> None:
        def opened(outcome: dict[str, Any]) -> None:
            if "error" not in outcome:
                self._announce(control)
            reply(outcome)

        check_recording_name(Path(control.arguments["path"]))
        self._require_running(RECORDER)
        self._recordings.start(control, opened)

    def _cameras_to_calibrate(self, named: str | None) -> list[str]:
        """Those that deliver frames, and so will each give an outcome."""
        if named is not None and named not in self._plan.cameras:
            raise UsageError(unknown("camera", named[:50], self._plan.cameras))
        if not self._group.model.calibrates:
            raise UsageError("This model was trained without resting faces, so it cannot be calibrated.")
        self._require_running("classification")
        lost = {
            child.process.camera for child in self._group.sources if child.state in ("lost", "restarting")
        }
        if cameras := [name for name in self._plan.cameras if named in (None, name) and name not in lost]:
            return cameras
        raise EdgeError(f"There is no picture from {f'the {named}' if named else 'any'} camera.")

    def _require_running(self, name: str) -> None:
        if self._group.children[name].life is None:
            raise EdgeError(f"The {name} process is restarting. Try again in a moment.")
