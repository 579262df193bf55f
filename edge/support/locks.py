"""A lock file that ends with its process. The `filelock` package would slow every command's start."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":

    @contextmanager
    def lock_file(path: Path) -> Iterator[bool]:
        """Yield whether the lock was free. Windows deletes the file when its holder ends."""
        try:
            held = os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            yield False
            return
        with open(held):
            yield True

else:
    import fcntl

    @contextmanager
    def lock_file(path: Path) -> Iterator[bool]:
        """Yield whether the lock was free. Its holder deletes the file at the end, unless it is killed."""
        with path.open("ab") as file:
            held = False
            with suppress(BlockingIOError, FileNotFoundError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have deleted the file since we opened it.
                held = os.path.samestat(os.fstat(file.fileno()), path.stat())
            try:
                yield held
            finally:
                if held:
                    path.unlink(missing_ok=True)
