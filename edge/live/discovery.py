"""How this user's other commands find a run: an owner-only file that is locked while the run lives."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from edge.messages import Origin
from edge.support.files import replacing


@dataclass(frozen=True)
class RunInfo:
    """`publish` and `marks` are public. `stream`, `control` and `links` are private, and need no keys.

    `imu` says that there is one to zero, which a replayed recording has not.
    """

    pid: int
    source: str
    publish: str
    marks: str
    stream: str
    control: str
    links: tuple[str, ...]
    dashboard: str | None
    cameras: tuple[str, ...]
    imu: bool
    simulated: bool
    origin: Origin


def _folder() -> Path:
    return user_state_path("face-edge") / "runs"


@contextmanager
def advertised(info: RunInfo) -> Iterator[None]:
    _folder().mkdir(0o700, parents=True, exist_ok=True)
    path = _folder() / f"{uuid.uuid4().hex}.json"
    try:
        with FileLock(path.with_suffix(".lock"), mode=0o600):
            with replacing(path, private=True) as draft:
                draft.write_text(json.dumps(asdict(info)), encoding="utf-8")
            yield
    finally:
        _remove(path)


def running_rigs() -> list[RunInfo]:
    """Newest first. What a killed run left behind is removed."""
    found = []
    for path in _folder().glob("[!.]*.json"):
        try:
            with FileLock(path.with_suffix(".lock"), timeout=0, mode=0o600):
                pass
        except Timeout:
            with suppress(FileNotFoundError):
                stored = json.loads(path.read_text(encoding="utf-8-sig"))
                stored |= {name: tuple(stored[name]) for name in ("links", "cameras")}
                found.append(
                    (path.stat().st_mtime, RunInfo(**stored | {"origin": Origin(**stored["origin"])}))
                )
        else:
            _remove(path)
    return [info for _, info in sorted(found, key=lambda entry: -entry[0])]


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    path.with_suffix(".lock").unlink(missing_ok=True)
