"""Reading on a second thread, so that decoding overlaps with the work on the frame before."""

import sys
import threading
from collections.abc import Generator, Iterable
from queue import SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")


def read_ahead[Item](items: Iterable[Item], depth: int) -> Generator[Item]:
    """The same items and the same exception, with at most `depth` items waiting."""
    ready: SimpleQueue[tuple[bool, Any]] = SimpleQueue()
    room: SimpleQueue[bool] = SimpleQueue()
    stopped = threading.Event()

    def read() -> None:
        try:
            for item in items:
                ready.put((True, item))
                room.get()
                if stopped.is_set():
                    break
            ready.put((False, None))
        except BaseException as error:
            ready.put((False, error))

    for _ in range(depth - 1):
        room.put(True)
    thread = threading.Thread(target=read, name="edge-read-ahead", daemon=True)
    thread.start()
    try:
        while True:
            more, item = ready.get()
            if not more:
                break
            room.put(True)
            yield item
        if item is not None:
            raise item
    finally:
        stopped.set()
        room.put(True)
        if not sys.is_finalizing():  # by then the thread can no longer run
            thread.join()
