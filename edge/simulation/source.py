"""What the simulator needs to know of a picture or clip of a real face."""

from pathlib import Path
from typing import Protocol


class LabelledSource(Protocol):
    """A row of a labels CSV is one. `neutral` is the person's resting face."""

    @property
    def path(self) -> Path: ...

    @property
    def subject(self) -> str: ...

    @property
    def expression(self) -> str: ...

    @property
    def start(self) -> float | None: ...

    @property
    def end(self) -> float | None: ...

    @property
    def neutral(self) -> Path | None: ...
