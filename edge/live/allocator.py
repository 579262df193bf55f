"""Keeps a process's memory flat under glibc, whose allocator holds on to the most that it ever needed."""

import ctypes
import sys

ENVIRONMENT = {
    # Otherwise each picture's memory goes back to the kernel, and the next one pays for page faults.
    "MALLOC_MMAP_THRESHOLD_": str(2**24),
    "MALLOC_TRIM_THRESHOLD_": str(2**25),
    # Pictures arrive on ZeroMQ's thread, and malloc_trim cannot shrink the top of a thread's own arena.
    "MALLOC_ARENA_MAX": "1",
}
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_free_memory() -> None:
    """Give back what a backlog of pictures once took."""
    if _trim:
        _trim(0)
