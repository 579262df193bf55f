"""What `edge run` can be asked for, beside the settings that it shares with `edge analyze`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge.errors import UsageError

PUBLISH = "tcp://127.0.0.1:5570"
CONTROL = "tcp://127.0.0.1:5571"


@dataclass(frozen=True)
class RunOptions:
    """`dashboard` holds the fields of its Site. With a `duration` in seconds, the run then ends by itself."""

    source: str | None = None
    config: Path | None = None
    fps: float | None = None
    publish: str = PUBLISH
    control: str | None = None
    keys: Path | None = None
    lsl: bool = False
    lsl_markers: str | None = None
    out: Path | None = None
    force: bool = False
    record: Path | None = None
    fast: bool = False
    dashboard: dict[str, Any] | None = None
    duration: float | None = None

    def __post_init__(self) -> None:
        if self.source is not None and self.config:
            raise UsageError("Give a SOURCE or --config, not both.")
        if self.fast and (self.lsl or self.lsl_markers):
            raise UsageError("LSL needs frames in real time. Leave out --fast.")
        if self.out and self.record and self.out.resolve() == self.record.resolve():
            raise UsageError("--out and --record name the same file.")
