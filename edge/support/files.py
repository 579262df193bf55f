"""Writing files safely: a result appears whole or not at all, and never in the place of an input.

`output_file` is for a file that the user named. `replacing` is for our own, such as caches.
"""

import errno
import hashlib
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.errors import EdgeError, UsageError
from edge.support.locks import lock_file

_DRAFT = ".draft-"
_LOCKS = f"{_DRAFT}{'[0-9a-f]' * 32}.lock"
_LOCK_TRIES, _LOCK_PAUSE = 10, 0.03  # another command may hold a lock for a moment, while it tidies up
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def explain(error: OSError) -> str:
    """A message for the user, which names the file and the way out."""
    if not error.errno:
        return str(error)
    name = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes | os.PathLike) else None
    cause = os.strerror(error.errno) if error.errno in errno.errorcode else error.strerror
    if error.errno == errno.EFBIG:
        advice = "Use a disk that takes larger files (FAT32 stops at 4 GiB), or raise `ulimit -f`."
    elif error.errno in _FULL:
        advice = f"Free some space, or {_elsewhere(name)}."
    elif error.errno in (errno.EROFS, errno.EACCES):
        advice = f"Change its permissions, or {_elsewhere(name)}."
    else:
        return f"{name}: {cause}." if name else f"{cause}."
    verb = "used" if error.errno == errno.EACCES else "written"
    return f"{name or 'The output'} cannot be {verb}: {cause}. {advice}"


def _elsewhere(name: str | None) -> str:
    """No flag names the folders that edge keeps for itself, so say how to move them."""
    import platformdirs

    own = {
        "XDG_CACHE_HOME": platformdirs.user_cache_path("face-edge"),
        "XDG_STATE_HOME": platformdirs.user_state_path("face-edge"),
    }
    path = Path(name or "").absolute()
    for variable, folder in own.items():
        # Making the folder may already fail at one of its parents.
        if name and (path.is_relative_to(folder) or path in folder.parents):
            return f"set {variable} to a folder that can be written"
    return "choose another folder"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Add `path` to a full disk's error, which Python raises without a file name."""
    try:
        yield
    except OSError as error:
        is_draft = _DRAFT in str(error.filename)
        if error.errno and (is_draft or (error.filename is None and error.errno in _FULL)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise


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
        raise UsageError(f"{path} cannot be written: {cause}. Choose another folder.")


def check_target(path: Path, force: bool = False, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse a `path` that must not or cannot be written. Not even `force` gives up an input or recording."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Give the name of a file.")
    if path.exists():
        if any(os.path.exists(given) and path.samefile(given) for given in inputs):
            raise UsageError(f"{path} is one of the inputs. Choose another name.")
        if path.resolve().suffix.lower() == ".mcap":
            raise UsageError(f"{path} exists, and a recording is never replaced. Choose another name.")
        if not path.is_file():
            raise UsageError(f"{path} is a pipe or a device. Give the name of a file.")
    refuse_existing(path, force)
    refuse_unwritable(path)


@contextmanager
def reserve(path: Path, force: bool = False, inputs: Iterable[str | Path] = ()) -> Iterator[Path]:
    """Check `path` and keep other commands from writing it. Yield a private folder for drafts, beside it."""
    check_target(path, force, inputs)
    target = path.resolve()
    key = hashlib.sha256(os.fsencode(target.name.casefold())).hexdigest()[:32]
    with naming(path), _draft_folder(target.parent, key, path) as folder:
        refuse_existing(path, force)  # another command may have finished it just now
        yield folder


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden, private folder in `parent`. If this process is killed, the next to write there deletes it."""
    with naming(parent), _draft_folder(parent, uuid.uuid4().hex, parent) as folder:
        yield folder


@contextmanager
def output_file(
    path: Path, force: bool = False, inputs: Iterable[str | Path] = (), private: bool = False
) -> Iterator[Path]:
    """Yield a draft to write, which becomes `path` if the block succeeds. Enter it before the long work.

    Until then an earlier file stays as it is, and a second command that wants `path` is refused.
    A `private` file is readable by its owner alone. A draft that the block deletes changes nothing.
    """
    with reserve(path, force, inputs) as folder:
        draft = folder / path.name
        draft.touch(0o600 if private else 0o666)
        yield draft
        if draft.exists():
            move_into_place(draft, path)


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a hidden file to write, which becomes `path` if the block succeeds. The last writer wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.resolve().with_name(f"{_DRAFT}{uuid.uuid4().hex}{path.suffix}")
    with naming(path):
        draft.touch(0o600 if private else 0o666)
        try:
            yield draft
            move_into_place(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def move_into_place(draft: Path, path: Path) -> None:
    """Survives a power cut. If `path` is a link, the file that it points to is replaced."""
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    draft.replace(path.resolve())


@contextmanager
def _draft_folder(parent: Path, key: str, purpose: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    _delete_abandoned_drafts(parent)
    folder = parent / f"{_DRAFT}{key}"
    for _ in range(_LOCK_TRIES):
        with lock_file(parent / f"{folder.name}.lock") as held:
            if held:
                try:
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.mkdir(0o700)
                    yield folder
                finally:
                    shutil.rmtree(folder, ignore_errors=True)
                return
        time.sleep(_LOCK_PAUSE)
    raise EdgeError(f"Another edge command is writing {purpose}. Wait for it, or choose another name.")


def _delete_abandoned_drafts(parent: Path) -> None:
    """A lock that nobody holds is a killed command's, and its drafts may show faces."""
    for lock in parent.glob(_LOCKS):
        with suppress(OSError), lock_file(lock) as held:  # it may be another user's
            if held:
                shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
