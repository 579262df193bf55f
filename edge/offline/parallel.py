"""The one parallel map: in this process, on this machine's cores, or on a Dask cluster."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable
from functools import partial
from itertools import islice

from edge.errors import EdgeError, UsageError

_CONNECT_SECONDS = 10
_AHEAD_PER_THREAD = 8  # so that one long input does not leave the other workers idle


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None, scheduler: str | None = None
) -> Generator[Result]:
    """`function` of each item, in order. `jobs` of None or 0 uses every core.

    `scheduler` is a Dask address. Its workers must see the same files under the same absolute paths.
    They may run `function` in several threads, and again for an item whose worker died.
    """
    if jobs is not None and jobs < 0:
        raise UsageError(f"--jobs must be 1 or more, or 0 for every core, not {jobs}.")
    if scheduler:
        return _on_cluster(function, items, scheduler)
    return (function(item) for item in items) if jobs == 1 else _on_cores(function, items, jobs)


def _on_cores[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Generator[Result]:
    from concurrent.futures import BrokenExecutor

    from joblib import Parallel, delayed

    run = Parallel(jobs or -1, return_as="generator", batch_size=1)
    try:
        yield from run(delayed(function)(item) for item in items)
    except BrokenExecutor as error:
        raise EdgeError("A worker process died, perhaps for lack of memory. Try fewer --jobs.") from error


def _on_cluster[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], address: str
) -> Generator[Result]:
    """Dask's own futures: joblib's backend is not told of a task that the scheduler has given up."""
    from concurrent.futures import CancelledError

    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise UsageError("--scheduler needs Dask: pip install distributed") from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs tracebacks of what we report
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EdgeError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise EdgeError(f"The Dask scheduler at {address} has no workers.") from error
        futures = (client.submit(partial(function, item), pure=False) for item in items)
        threads = sum(client.nthreads().values()) or 1  # the only worker may be restarting
        waiting = deque(islice(futures, _AHEAD_PER_THREAD * threads))
        try:
            while waiting:
                result = waiting.popleft().result()
                if client.status != "running":
                    raise CancelledError
                waiting.extend(islice(futures, 1))
                yield result
        except KilledWorker as error:
            raise EdgeError("One input killed every Dask worker that tried it.") from error
        except CancelledError as error:
            raise EdgeError(f"The Dask scheduler at {address} was lost.") from error
