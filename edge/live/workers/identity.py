"""The identity process. It only listens, so a live run's expressions never wait for it."""

from dataclasses import dataclass
from pathlib import Path

from edge.errors import EdgeError
from edge.identity.stage import IdentityStage
from edge.live.node import Node
from edge.live.warm_up import stages_for
from edge.messages import Identified, Scene
from edge.support.per_face import PerFace
from edge.transport.topics import IdentityResult

_REPEAT_EVERY = 1.0  # seconds, so that a restarted classification learns the names again


@dataclass
class _Told:
    identified: Identified | None = None
    time: float = 0.0


def main(node: Node) -> None:
    settings, live = node.plan.settings, node.flow.real_time
    folder = Path(settings.gallery or "")
    changed = _last_change(folder)
    stage, told = stages_for(settings).identity(), PerFace(_Told)
    node.listen(Scene)
    node.start()
    for batch in node.batches():
        if live and changed != (changed := _last_change(folder)):
            node.problem = _reload(stage)
        for scene in node.flow.scenes_to_identify(node, batch):
            decisions = stage.step(scene)
            if live:
                decisions = _with_reminders(decisions, told.of(scene), scene.stamp.time)
            node.send(IdentityResult(scene.stamp.camera, scene.stamp.frame, tuple(decisions)))
            node.count(scene.stamp.time)


def _last_change(folder: Path) -> int | None:
    return folder.stat().st_mtime_ns if folder.exists() else None


def _reload(stage: IdentityStage) -> str | None:
    """Someone was enrolled or removed during the run. A fault in the gallery must not end a session."""
    try:
        stage.reload()
    except (EdgeError, OSError) as error:
        return f"Nobody is named until the gallery is mended: {error}"
    return None


def _with_reminders(decisions: list[Identified], told: dict[int, _Told], time: float) -> list[Identified]:
    for decision in decisions:
        told[decision.face].identified, told[decision.face].time = decision, time
    due = []
    for track in told.values():
        if track.identified and time - track.time >= _REPEAT_EVERY:
            track.time = time
            due.append(track.identified)
    return decisions + due
