"""Where a study's work runs, and where it keeps what it has done."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import platformdirs
from rich.console import Console
from rich.progress import track

from edge.offline.parallel import parallel_map
from edge.study.cache import Cache


@dataclass(frozen=True)
class Work:
    """`models` is the folder of the face-finding networks. `jobs` of None uses every core."""

    cache: Cache
    models: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str
    ) -> list[Result]:
        if not items:
            return []
        console = Console(stderr=True)
        if not console.is_terminal:
            console.print(f"{label}: {len(items)}", markup=False)
        results = parallel_map(partial(_on_one_core, function), items, self.jobs, self.scheduler)
        return list(track(results, label, len(items), console=console, disable=not console.is_terminal))


def _on_one_core[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    """The jobs fill the cores already, and OpenCV's own pool would only spin on such small pictures."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        return function(item)
    finally:
        cv2.setNumThreads(threads)  # this may be the user's own process


def plan_work(
    cache: str | Path | None = None,
    models: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Work:
    """With absolute paths, since a cluster's workers start in other folders."""
    folder = cache or platformdirs.user_cache_path("face-edge") / "study"
    return Work(Cache(Path(folder).absolute()), Path(models).absolute() if models else None, jobs, scheduler)
