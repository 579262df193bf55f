"""What a recording says about itself."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

from edge import __version__
from edge.errors import EdgeError
from edge.messages import Origin

FORMAT_VERSION = 1
METADATA_NAME = "edge"


@dataclass(frozen=True)
class TakeLabel:
    """One expression under one head motion. It is held from `start` to `end`, in the recording's time."""

    subject: str
    expression: str
    motion: str
    start: float | None = None
    end: float | None = None
    name: str = ""
    intensity: str = ""


@dataclass(frozen=True)
class Header:
    """`models` maps each model's name to its SHA-256. `notes` holds anything else that JSON can."""

    origin: Origin
    cameras: tuple[str, ...]
    imu: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    simulated: bool = False
    take: TakeLabel | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    software: str = __version__

    @property
    def epoch(self) -> int:
        """The log time of the recording's time 0, in nanoseconds since 1970."""
        return round(self.origin.unix * 1e9)

    def to_metadata(self) -> dict[str, str]:
        text = json.dumps(asdict(self), default=str)
        return {"format_version": str(FORMAT_VERSION), "header": text, "crc32": _checksum(text)}

    @classmethod
    def from_metadata(cls, metadata: dict[str, str], name: str) -> Header:
        """Errors call the file `name`."""
        try:
            if (version := int(metadata["format_version"])) > FORMAT_VERSION:
                raise EdgeError(f"{name} has recording format {version}. Upgrade edge to open it.")
            if metadata["crc32"] != _checksum(metadata["header"]):
                raise ValueError("wrong checksum")
            stored = json.loads(metadata["header"])
            take = TakeLabel(**stored["take"]) if stored["take"] else None
            stored.update(origin=Origin(**stored["origin"]), cameras=tuple(stored["cameras"]), take=take)
            return cls(**stored)
        except (KeyError, TypeError, ValueError) as error:
            raise EdgeError(f"{name} has a damaged header, so it cannot be read.") from error


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"
