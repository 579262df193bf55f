"""What `edge run` can be asked for, beside the settings that it shares with `edge analyze`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from edge.client.endpoints import PUBLISH
from edge.errors import UsageError


class DashboardLauncher(Protocol):
    """The operator's page, which the command hands to a run to serve in a process of its own."""

    @property
    def recordings(self) -> str:
        """The folder that its Record button writes into."""

    def serve(self, node: Any) -> None:
        """The main function of its process."""


@dataclass(frozen=True)
class RunOptions:
    """With a `duration` in seconds, the run then ends by itself."""

    source: str | None = None
    config: Path | None = None
    fps: float | None = None
    start: float | None = None
    end: float | None = None
    publish: str = PUBLISH
    control: str | None = None
    keys: Path | None = None
    lsl: bool = False
    lsl_markers: str | None = None
    out: Path | None = None
    force: bool = False
    record: Path | None = None
    fast: bool = False
    dashboard: DashboardLauncher | None = None
    duration: float | None = None

    @property
    def inputs(self) -> list[str | Path]:
        return [path for path in (self.source, self.config) if path]

    @property
    def uses_lsl(self) -> bool:
        return self.lsl or bool(self.lsl_markers)

    def __post_init__(self) -> None:
        if self.source is not None and self.config:
            raise UsageError("Give a SOURCE or --config, not both.")
        if self.fast and self.uses_lsl:
            raise UsageError("LSL needs frames in real time. Leave out --fast.")
        if self.out and self.record and self.out.resolve() == self.record.resolve():
            raise UsageError("--out and --record name the same file.")
