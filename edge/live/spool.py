"""Slow work, such as writing to a disk, done in order on a thread so that the caller never waits for it."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from edge.messages import Row

# A spool is full only past both limits, so it rides out a stall of this length at any rate of data.
MAX_BYTES = 2**28
MAX_SECONDS = 12.0
_BYTES_PER_VALUE = 50


def size_of(rows: Sequence[Row]) -> int:
    return _BYTES_PER_VALUE * sum(map(len, rows))


class Spool[Outcome]:
    """`size` is about how many bytes wait in it. Only one thread may call its methods."""

    def __init__(self, name: str) -> None:
        self.size = 0
        self._thread = ThreadPoolExecutor(1, name)
        self._jobs: deque[tuple[Future[Outcome], int, float]] = deque()

    def submit(self, job: Callable[[], Outcome], size: int = 0) -> None:
        self._jobs.append((self._thread.submit(job), size, time.monotonic()))
        self.size += size

    def collect(self) -> list[Outcome]:
        """What the jobs that have ended gave. An exception of theirs is raised here."""
        outcomes = []
        while self._jobs and self._jobs[0][0].done():
            future, size, _ = self._jobs.popleft()
            self.size -= size
            outcomes.append(future.result())
        return outcomes

    @property
    def is_idle(self) -> bool:
        return not self._jobs

    @property
    def delay(self) -> float:
        """For how many seconds the oldest job has waited."""
        return time.monotonic() - self._jobs[0][2] if self._jobs else 0.0

    @property
    def is_full(self) -> bool:
        return self.size > MAX_BYTES and self.delay > MAX_SECONDS

    def close(self) -> None:
        """Wait for the jobs that are left."""
        self._thread.shutdown()
