"""Per-face state for the stages after tracking."""

from collections.abc import Callable

from edge.messages import Scene


class PerFace[State]:
    """Makes a state for each face on first sight, and forgets it when tracking ends that id."""

    def __init__(self, create: Callable[[], State]) -> None:
        self._create = create
        self._cameras: dict[str, dict[int, State]] = {}

    def of(self, scene: Scene) -> dict[int, State]:
        """The state of every id that is alive in this scene's camera."""
        known = {} if scene.stamp.still else self._cameras.get(scene.stamp.camera, {})
        states = {id_: known[id_] if id_ in known else self._create() for id_ in scene.alive}
        self._cameras[scene.stamp.camera] = {} if scene.stamp.still else states
        return states
