"""Answers control requests: checks each, stamps it on the capture clock and publishes it inside."""

import itertools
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
from edge.messages import Control
from edge.transport.topics import RecordReply, RecordRequest

_NUMBER = (int, float)
# Each command's arguments and their types. The first of `mark` and of `record` is required.
_COMMANDS: dict[str, dict[str, Any]] = {
    "mark": {"text": str, "time": _NUMBER, "via": str},
    "record": {"path": str, "take": dict, "until": _NUMBER},
    "stop_recording": {},
    "calibrate": {},
    "zero_imu": {},
}
_PUBLIC_COMMANDS = {"mark": {"text": str}}
_NEEDS = {
    "record": "recorder",
    "stop_recording": "recorder",
    "calibrate": "classification",
    "zero_imu": "imu",
}

Reply = Callable[[dict[str, Any]], None]


def check_mark(text: str) -> None:
    if len(text) > MAX_MARK_LENGTH:
        raise UsageError(f"A marker may have {MAX_MARK_LENGTH} characters, and this one has {len(text)}.")


def check_recording_path(path: Path) -> None:
    if path.suffix.lower() != ".mcap":
        raise UsageError(f"A recording's name ends in .mcap, unlike {path}.")
    if path.exists():
        raise UsageError(f"{path} exists, and a recording is never overwritten.")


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
    for name in itertools.islice(known, 1):
        if name not in arguments:
            raise UsageError(f"`{command}` needs `{name}`.")
    for name, value in arguments.items():
        if not isinstance(value, known[name]) or (isinstance(value, float) and not math.isfinite(value)):
            raise UsageError(f"`{name}` cannot be {repr(value)[:50]}.")
    check_mark(arguments.get("text", ""))
    return command, arguments


class ControlServer:
    """`now` gives the run's time, or raises while it cannot take requests."""

    def __init__(
        self, plan: Plan, group: ProcessGroup, now: Callable[[], float], send: Callable[[Any], None]
    ) -> None:
        self._plan, self._group, self._now, self._send = plan, group, now, send
        self._numbers = itertools.count()
        self._pending: dict[int, tuple[Reply, Control]] = {}

    def serve(self, socket: zmq.Socket[bytes], public: bool) -> None:
        *envelope, request = socket.recv_multipart()

        def reply(body: dict[str, Any]) -> None:
            socket.send_multipart([*envelope, msgpack.packb({"ok": "error" not in body, **body})])

        try:
            command, arguments = parse(request, public)
            now = self._now()
            self._accept(Control(float(arguments.pop("time", now)), command, arguments), reply)
        except (EdgeError, OSError, ValueError) as error:
            reply({"error": str(error)})

    def _accept(self, control: Control, reply: Reply) -> None:
        command, needed = control.command, _NEEDS.get(control.command)
        if needed and self._plan.options.fast:
            raise UsageError("A run with --fast takes only `mark`.")
        if needed and needed not in self._group.children:
            raise UsageError("This run has no IMU to zero.")
        if needed and self._group.children[needed].state not in ("running", "starting", "lost"):
            raise EdgeError(f"The {needed} process is restarting. Try again in a moment.")
        if command == "calibrate" and not self._group.memory("classification")["calibrates"]:
            raise UsageError("This model was trained without resting faces, so it cannot be calibrated.")
        if command == "record":
            check_recording_path(Path(control.arguments["path"]))
        if needed == "recorder":
            self._pending[number := next(self._numbers)] = (reply, control)
            if command == "stop_recording":
                self._send(control)
            self._send(RecordRequest(number, control.time, **control.arguments))
        else:
            self._send(control)
            reply({"time": control.time})

    def answered(self, answer: RecordReply) -> None:
        if answer.number in self._pending:
            reply, control = self._pending.pop(answer.number)
            if control.command == "record" and not answer.error:
                self._send(control)
            reply({"error": answer.error} if answer.error else {"time": control.time, "paths": answer.paths})

    def give_up_on_recorder(self) -> None:
        if self._pending and not self._group.children["recorder"].joined:
            for number in list(self._pending):
                self.answered(RecordReply(number, (), "The recorder stopped before it answered."))
