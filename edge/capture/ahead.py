"""Reading on a second thread, so that decoding overlaps with the work on the frame before."""

import sys
import threading
from collections.abc import Callable, Generator, Iterable
from queue import Queue, ShutDown


def read_ahead[Item](items: Iterable[Item], depth: Callable[[Item], int]) -> Generator[Item]:
    """The same items and the same exception. `depth` says how many may wait once this one is read."""
    ready: Queue[Item] = Queue()
    failures: list[BaseException] = []

    def read() -> None:
        try:
            for item in items:
                ready.maxsize = max(depth(item) - 1, 1)  # one more waits in the reader's hand
                ready.put(item)
        except BaseException as error:  # also ShutDown, once nobody is left to see it
            failures.append(error)
        ready.shutdown()

    thread = threading.Thread(target=read, name="edge-read-ahead", daemon=True)
    thread.start()
    try:
        while True:
            try:
                item = ready.get()
            except ShutDown:
                break
            yield item
        if failures:
            raise failures[0]
    finally:
        if not sys.is_finalizing():  # by then the thread can no longer run, and may hold the queue's lock
            ready.shutdown(immediate=True)
            thread.join()
