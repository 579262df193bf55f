"""Writing a file so that a crash leaves the old one or the new one, never half of either."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import UsageError


def refuse_existing(path: Path, force: bool = False) -> None:
    if path.exists() and not force:
        raise UsageError(f"{path} exists. Choose another name, or replace it with --force.")


def nearest_existing(path: Path) -> Path:
    path = path.absolute()
    return next(place for place in (path, *path.parents) if place.exists())


def why_unwritable(folder: Path) -> str | None:
    """What stops a file from being made in `folder`, which need not exist yet."""
    try:
        tempfile.TemporaryFile(dir=nearest_existing(folder)).close()
    except OSError as error:
        return error.strerror
    return None


def refuse_unwritable(path: Path) -> None:
    """Find out before the long work that its result can be saved."""
    if cause := why_unwritable(path.parent):
        raise UsageError(f"{path} cannot be written: {cause}.")


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a hidden file to write, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}{path.suffix}")
    draft.touch(0o600 if private else 0o666)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
