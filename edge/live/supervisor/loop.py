"""The supervisor's loop: it begins a run, relays its results, watches its processes and ends it."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from edge.capture.leds import lit
from edge.errors import EdgeError
from edge.live.discovery import RunInfo, advertised
from edge.live.plan import SUPERVISOR, Plan
from edge.live.supervisor import systemd
from edge.live.supervisor.console import Console
from edge.live.supervisor.control import ControlServer
from edge.live.supervisor.health import Monitor
from edge.live.supervisor.outputs import Sockets
from edge.live.supervisor.preflight import with_links
from edge.live.supervisor.process_group import ProcessGroup
from edge.live.supervisor.storage.recordings import RECORDER, Recordings
from edge.live.supervisor.storage.resting_faces import RestingFaceStore
from edge.live.supervisor.storage.row_file import RowFile
from edge.messages import Calibrated, Control, ImuSample, Origin
from edge.rows.notices import Notices
from edge.support.files import explain
from edge.transport.links import Publisher, Subscriber, poller_of, private_folder
from edge.transport.states import FileOpened, LslClock, RecorderState, Serving
from edge.transport.topics import End, Health, Rebased, RestingFace, Result, Status

_TICK = 0.1
_LATE_TICK = 0.04  # While rows flow, a tick waits this long for one, to spare a wake-up of its own.
_HEAD_START = 0.05  # Seconds for the start to reach a file's source before its first frame is due.
_STOPPING = 30.0
_QUEUED = 10_000  # messages to or from each process, such as the markers that wait for a restarted recorder
_INTERRUPTED = "The classification process failed meanwhile. Calibrate again."


class Supervisor:
    """`stop` may be called from a signal handler or another thread. A second call does not wait."""

    def __init__(self, plan: Plan, on_begin: Callable[[RunInfo], None] = lambda _: None) -> None:
        self._plan, self._on_begin = plan, on_begin
        self._state, self._reason, self._stops = "starting", "stopped", 0
        self._origin: Origin | None = None
        self._console, self._notices, self._resting = Console(), Notices(plan.settings), RestingFaceStore()
        self._classification_life: int | None = 0
        self._next_health = self._deadline = 0.0
        self._problems: list[str] = []
        self._uncounted: list[Result] = []
        self.summary: list[str] = []

    def stop(self) -> None:
        self._stops += 1

    def run(self) -> None:
        """Raises EdgeError if the run failed, wholly or in part."""
        with ExitStack() as self._cleanup:
            self._open(self._cleanup)
            self._loop()
            self._recordings.finish(self._now())
            self.summary = self._notices.finish() + self._monitor.summary()
            failure = self._failure()
            self._sockets.publish(
                "end", {"reason": self._reason} | ({"error": str(failure)} if failure else {})
            )
        if failure:
            raise failure

    def _failure(self) -> EdgeError | None:
        """What ended the run, and then all that is missing from its files."""
        fatal = self._group.failure
        causes = [str(fatal)] if fatal else []
        causes += self._group.reported_failures + self._recordings.failures + self._rows.failures
        return (type(fatal) if fatal else EdgeError)(" ".join(causes)) if causes else None

    def _open(self, cleanup: ExitStack) -> None:
        say = self._console.say
        cleanup.callback(self._console.close)
        plan = self._plan = with_links(self._plan, cleanup.enter_context(private_folder()))
        self._sockets = Sockets(plan, cleanup)
        self._outbox = cleanup.enter_context(closing(Publisher(SUPERVISOR, plan.links[SUPERVISOR], _QUEUED)))
        self._inbox = cleanup.enter_context(closing(Subscriber(depth=_QUEUED)))
        self._inbox.listen(Status, Result, Control, Rebased, End)
        self._inbox.listen(RestingFace, key=SUPERVISOR)
        self._inbox.connect(link for name, link in plan.links.items() if name != SUPERVISOR)
        self._rows = cleanup.enter_context(closing(RowFile(plan, self._outbox.send)))
        self._group = ProcessGroup(plan, self._outbox, say)
        self._recordings = Recordings(self._outbox, self._resting, say, self._report)
        self._monitor = Monitor(plan, self._group, self._recordings)
        self._control = ControlServer(plan, self._group, self._recordings, self._request_time, self._announce)
        if plan.rig and plan.rig.leds and (warning := cleanup.enter_context(lit(plan.rig.leds))):
            say(warning)
        cleanup.callback(self._group.dismiss)
        self._group.launch()
        say(f"Publishing on {self._sockets.publishes_on}; markers go to {self._sockets.marks_on}")

    def _loop(self) -> None:
        inbox, sockets, next_tick = self._inbox, self._sockets, 0.0
        poller = poller_of(inbox.socket, sockets.stream, sockets.public_control, sockets.private_control)
        while True:
            wait = next_tick + _LATE_TICK * (self._state == "running") - time.monotonic()
            for socket, _ in poller.poll(max(0, int(wait * 1000) + 1)):
                if socket is inbox.socket:
                    for message in inbox.receive(0):
                        self._hear(message)
                elif socket is sockets.stream:
                    # The samples would be a third of all that wakes us.
                    (inbox.listen if sockets.imu_is_wanted() else inbox.mute)(ImuSample)
                else:
                    self._control.serve(socket, public=socket is sockets.public_control)
            if time.monotonic() >= next_tick:
                if self._tick():
                    return
                next_tick = time.monotonic() + _TICK

    def _hear(self, message: Any) -> None:
        self._sockets.relay(message)
        match message:
            case Result():
                self._rows.write(message)
                self._uncounted.append(message)
            case Status(name):
                (child := self._group.children[name]).hear(message)
                if child.status is message and isinstance(message.saved, RecorderState):
                    self._recordings.hear(message.saved, child.restarts, self._now())
            case Control(command="mark"):  # From the recording that is played.
                self._recordings.keep(message)
            case Control(at, "clear_calibration"):
                self._resting.clear(at)
            case RestingFace(_, camera, _, problem):
                if self._resting.add(message):
                    self._recordings.add_resting_face(message)
                    self._report()
                elif problem:
                    self._console.say(f"The {camera} camera was not calibrated. {problem}")
            case Rebased(origin, skipped):
                self._origin = origin
                self._outbox.send(message)
                self._console.say(f"The file pauses for {skipped + 1:.0f} s here. That is played as 1 s.")
            case End(name):
                self._group.children[name].ended = True

    def _announce(self, message: Control | Health) -> None:
        self._outbox.send(message)
        self._sockets.relay(message)
        match message:
            case Control(at, "calibrate", arguments):
                named = arguments.get("camera")
                self._resting.expect(at, [named] if named else self._plan.cameras)
            case Control(at, "clear_calibration"):
                self._resting.clear(at)
                self._report()

    def _tick(self) -> bool:
        """True when the run is over."""
        group = self._group
        self._count_results()
        group.watch(self._state)
        if self._state != "stopping" and (reason := self._reason_to_end()):
            self._state, self._reason, self._deadline = "stopping", reason, time.monotonic() + _STOPPING
            self._next_health = 0
        if self._state == "starting" and group.all_linked():
            self._begin()
        if self._state == "running" and self._origin:
            group.admit(self._origin)
        if self._origin:
            self._brief_restarted()
        self._rows.tick()
        if time.monotonic() >= self._next_health or self._all_problems() != self._problems:
            self._report()
        if self._state != "stopping":
            return False
        if group.wind_down() and self._rows.finish():
            return True
        if self._stops > 1 or time.monotonic() > self._deadline:
            group.failure = group.failure or EdgeError(
                "The run was cut off before its last frames were stored."
            )
            return True
        return False

    def _count_results(self) -> None:
        """Several at a time, which costs less than each as it comes."""
        results, self._uncounted = self._uncounted, []
        for result in results:
            self._monitor.note(result)
            for notice in self._notices.note(result.rows):
                self._console.say(notice)

    def _reason_to_end(self) -> str | None:
        plan, group = self._plan, self._group
        if group.failure:
            return "failed"
        if all(child.ended for child in group.sources):
            return "failed" if plan.rig else "finished"
        if self._stops:
            return "stopped"
        return "finished" if plan.options.duration and self._now() >= plan.options.duration else None

    def _begin(self) -> None:
        plan, group, sockets = self._plan, self._group, self._sockets
        # The file is opened first, since that takes time, which a video's first frame would be late by.
        self._rows.open(self._choose_origin(), group.model)
        if plan.recorded:
            self._compare_with_session()
        origin = self._origin = self._choose_origin()
        links = tuple(link for name, link in plan.links.items() if name != "features")
        dashboard = serving.url if (serving := group.ready(Serving)) else None
        endpoints = (sockets.publishes_on, sockets.marks_on, plan.stream, plan.control, links, dashboard)
        live_imu = "imu" in group.children
        info = RunInfo(os.getpid(), plan.source, *endpoints, plan.cameras, live_imu, plan.simulated, origin)
        if RECORDER in group.children:
            self._recordings.tick(life=0, now=0.0)  # Its first order goes ahead of the start.
        if plan.options.record:
            began = opened.first_time if (opened := group.ready(FileOpened)) else 0.0
            self._recordings.start(Control(began, "record", {"path": str(plan.options.record.absolute())}))
        group.admit(origin)
        self._state, self._next_health = "running", 0
        try:
            self._cleanup.enter_context(advertised(info))
        except OSError as error:
            self._console.say(f"`edge doctor` and `edge protocol` will not find this run. {explain(error)}")
        if dashboard:
            self._console.say(f"Dashboard: {dashboard}")
        self._on_begin(info)

    def _compare_with_session(self) -> None:
        from edge.recording.reader import Recording
        from edge.recording.replay import settings_notice

        plan = self._plan
        if notice := settings_notice(Recording(plan.source), plan.settings, self._group.model.sha256):
            self._console.say(notice)

    def _brief_restarted(self) -> None:
        """Tell a process that took another's place what that one knew, and the user what was lost."""
        children = self._group.children
        if RECORDER in children:
            self._recordings.tick(children[RECORDER].life, self._now())
        before, self._classification_life = self._classification_life, children["classification"].life
        if self._classification_life not in (None, before):
            for face in self._resting.in_force:
                self._outbox.send(face, "classification")
        elif self._classification_life is None and self._state == "running":
            for camera, asked in self._resting.abandon().items():
                self._hear(RestingFace(asked, camera, (), _INTERRUPTED))
                self._outbox.send(Calibrated(asked, camera, None, (), _INTERRUPTED))  # for the pages

    def _choose_origin(self) -> Origin:
        """A replay in real time keeps its recorded date, but is captured anew on the other clocks."""
        plan, recorded = self._plan, self._plan.recorded
        if recorded and not plan.flow.real_time:
            return recorded
        shift = _HEAD_START - opened.first_time if (opened := self._group.ready(FileOpened)) else 0.0
        origin = Origin(time.monotonic() + shift, recorded.unix if recorded else time.time() + shift)
        if clock := self._group.ready(LslClock):
            return replace(origin, lsl=origin.monotonic + clock.offset)
        return replace(origin, lsl=recorded.lsl) if recorded else origin

    def _now(self) -> float:
        if self._origin is None or not self._plan.flow.real_time:
            self._count_results()
            return self._monitor.newest_time
        return time.monotonic() - self._origin.monotonic

    def _request_time(self) -> float:
        if self._state != "running":
            raise EdgeError(f"The rig is {self._state}, and takes no requests now.")
        return self._now()

    def _all_problems(self) -> list[str]:
        return self._monitor.problems() + self._rows.problems

    def _report(self) -> None:
        self._next_health = time.monotonic() + 1 - _TICK / 2
        health = self._monitor.health(self._state, self._now(), self._origin)
        health["calibrated"] = self._resting.cameras
        self._problems = health["problems"] = self._all_problems()
        (self._announce if self._origin else self._sockets.relay)(Health(health))
        self._console.report(health, self._monitor)
        systemd.notify(self._state, self._problems)
