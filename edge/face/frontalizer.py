"""What a stage that needs a frontal view of its own is handed, since stages do not import each other."""

from typing import Protocol

from edge.messages import Crop, View


class Frontalizer(Protocol):
    def register(self, crop: Crop, time: float) -> View: ...
