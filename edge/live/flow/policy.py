"""All that differs between a run that drops and one that waits. Each process has its own `Flow`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from edge.live.spool import Spool
from edge.messages import Event, Frame, Scene

if TYPE_CHECKING:
    from edge.live.node import Node


class Flow(ABC):
    # Frames come at their own pace. So the clocks mean something, the operator can give commands, a failed
    # process is worth restarting, and nothing can be made to wait.
    real_time: ClassVar[bool]
    # How many pictures a source may queue for each listener. 0 is no limit.
    queued_pictures: ClassVar[int]
    # Seconds for which the recorder lets messages gather, and holds an event in case it is postponed.
    gather: ClassVar[float]
    event_hold: ClassVar[float]

    @abstractmethod
    def play(self, node: Node, message: Frame | Event, hear: Callable[[Any], None]) -> None:
        """Send a file's next message when its turn comes. What arrives meanwhile is given to `hear`."""

    @abstractmethod
    def frames_to_track(self, node: Node) -> Iterator[Frame]:
        """One camera's frames, until its source ends."""

    @abstractmethod
    def scenes_to_identify(self, node: Node, waiting: list[Scene]) -> list[Scene]: ...

    @abstractmethod
    def messages_to_classify(self, node: Node) -> Iterator[Scene | Event]:
        """In the order in which classification is to take them, until the run ends."""

    @abstractmethod
    def must_drop(self, spool: Spool[Any]) -> bool:
        """Whether a writer must leave out what comes next, because its disk is too far behind."""

    @abstractmethod
    def acknowledge(self, send: Callable[[Any], None], writer: str, frames: int, spool: Spool[Any]) -> None:
        """A writer has taken so many frames in all. It says so again when its spool may have shrunk."""


def time_of(message: Frame | Event) -> float:
    return message.stamp.time if isinstance(message, Frame) else getattr(message, "time", 0.0)
