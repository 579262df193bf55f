"""Opening a user's file for reading, without waiting for ever on a named pipe or a device."""

import os
import stat
from pathlib import Path
from typing import BinaryIO

from edge.errors import EdgeError

_KINDS = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a pipe", stat.S_IFSOCK: "a socket"}


def require_regular(path: str | Path, name: str | None = None) -> None:
    """Raise EdgeError unless `path` is an ordinary file, or a link to one. Errors call it `name`."""
    name = name or str(path)
    try:
        kind = stat.S_IFMT(os.stat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise EdgeError(f"{name} does not exist.") from error
    except OSError as error:
        raise EdgeError(f"{name} cannot be read: {error.strerror}.") from error
    if kind != stat.S_IFREG:
        advice = " Save its content to a file, and give that." if kind == stat.S_IFIFO else ""
        raise EdgeError(f"{name} is not a file but {_KINDS.get(kind, 'a device')}.{advice}")


def open_regular(path: str | Path, name: str | None = None) -> BinaryIO:
    """The ordinary file at `path`, open for reading, or EdgeError with the cause."""
    require_regular(path, name)
    try:
        return open(path, "rb")
    except OSError as error:
        raise EdgeError(f"{name or path} cannot be read: {error.strerror}.") from error
