"""All the processes of a run: when each may begin, what a failure means, and how they end."""

from collections.abc import Callable, Iterable

from edge.errors import EdgeError, UsageError
from edge.live.plan import SUPERVISOR, Plan, processes
from edge.live.supervisor.starter import Starter
from edge.live.supervisor.watchdog import Child
from edge.messages import Origin
from edge.transport.links import Publisher
from edge.transport.states import ModelLoaded, Ready
from edge.transport.topics import End, Start, Stop

_USAGE_EXIT = 2


class ProcessGroup:
    """`failure` is what ended the run, if it did not end well."""

    def __init__(self, plan: Plan, outbox: Publisher, say: Callable[[str], None]) -> None:
        self.children: dict[str, Child] = {}
        self.failure: EdgeError | None = None
        self._plan, self._outbox, self._say = plan, outbox, say
        self._starter = Starter(plan)

    def launch(self) -> None:
        for name, process in processes(self._plan).items():
            self.children[name] = Child(self._plan, process, self._starter)

    def ready[R: Ready](self, kind: type[R]) -> R | None:
        """What a process told us of that kind while it waited to begin."""
        return next((child.ready for child in self.children.values() if isinstance(child.ready, kind)), None)

    @property
    def model(self) -> ModelLoaded:
        model = self.ready(ModelLoaded)
        assert model, "known once all are linked"
        return model

    @property
    def reported_failures(self) -> list[str]:
        return [
            child.status.failure for child in self.children.values() if child.status and child.status.failure
        ]

    @property
    def sources(self) -> list[Child]:
        return [child for child in self.children.values() if not child.process.follows]

    def all_linked(self) -> bool:
        everyone = self.children.values()
        return all(child.waiting for child in everyone) and len(self._linked(everyone)) == len(everyone)

    def admit(self, origin: Origin) -> None:
        """Let each waiting process begin, once its links to the living ones are up."""
        waiting = [child for child in self.children.values() if child.waiting]
        for child in waiting and self._linked(waiting):
            child.admitted = True
            self._outbox.send(Start(child.process.name, origin, self.model))

    def _linked(self, children: Iterable[Child]) -> list[Child]:
        joined = {name: child for name, child in self.children.items() if child.joined}
        listeners = {name: child.status.listeners for name, child in joined.items() if child.status}
        listeners[SUPERVISOR] = self._outbox.listeners()
        down = {
            end
            for name, child in joined.items()
            for sender in child.process.senders
            if sender in listeners and name not in listeners[sender]
            for end in (name, sender)
        }
        return [child for child in children if child.process.name not in down]

    def watch(self, state: str) -> None:
        """A failure is survived only while the run is under way."""
        self._starter.watch()
        for child in self.children.values():
            if child.has_just_failed():
                assert child.fault
                if state != "running" or not self._is_replaceable(child.process.name):
                    kind = UsageError if child.code == _USAGE_EXIT else EdgeError
                    self.failure = self.failure or kind(child.fault)
                    child.ended, child.fault = True, None
                else:
                    self._say(f"{child.fault} Restarting it.")
            if state == "running" and not self.failure:
                child.restart_if_due()

    def _is_replaceable(self, name: str) -> bool:
        """A restart loses frames, which --fast promises not to do, and would play a file again."""
        return name == "dashboard" or (self._plan.flow.real_time and name != "source")

    def wind_down(self) -> bool:
        """Ask the sources to end, and end in the place of those that cannot. True once all are gone."""
        self._outbox.send(Stop())
        for name, child in self.children.items():
            without_device = not child.waiting and child.state in ("starting", "lost")
            if child.code or not child.admitted or without_device:
                child.dismiss()
                self._outbox.send(End(name))
        return all(child.ended and child.code is not None for child in self.children.values())

    def dismiss(self) -> None:
        for child in self.children.values():
            child.dismiss()
        self._starter.close()
