"""The one parallel map: in this process, on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TypeVar

from edge.errors import EdgeError, UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None, scheduler: str | None = None
) -> Generator[Result, None, None]:
    """`function` of each item, in order. `jobs` of None or 0 uses every core.

    `scheduler` is a Dask address. Its workers must see the same files under the same absolute paths.
    They may run `function` in several threads, and again for an item whose worker died.
    """
    if jobs is not None and jobs < 0:
        raise UsageError(f"--jobs must be 1 or more, or 0 for every core, not {jobs}.")
    if scheduler:
        return _on_cluster(function, items, scheduler)
    return (function(item) for item in items) if jobs == 1 else _on_cores(function, items, jobs)


def _map(function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None) -> Iterator[Result]:
    from joblib import Parallel, delayed

    run = Parallel(jobs or -1, return_as="generator", batch_size=1)
    results: Iterator[Result] = run(delayed(function)(item) for item in items)
    return results


def _on_cores(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Generator[Result, None, None]:
    from concurrent.futures import BrokenExecutor

    try:
        yield from _map(function, items, jobs)
    except BrokenExecutor as error:
        raise EdgeError("A worker process died, perhaps for lack of memory. Try fewer --jobs.") from error


def _on_cluster(
    function: Callable[[Item], Result], items: Iterable[Item], address: str
) -> Generator[Result, None, None]:
    from joblib import parallel_config

    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise UsageError("--scheduler needs Dask: pip install 'face-edge[dask]'") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise EdgeError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise EdgeError(f"The Dask scheduler at {address} has no workers.") from error
        try:
            with parallel_config(backend="dask", client=client):
                results = _map(function, items, None)
            yield from results
        except KilledWorker as error:
            raise EdgeError("One input killed every Dask worker that tried it.") from error
