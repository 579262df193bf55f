"""Results on disk, named by everything that made them. They hold faces, so only their owner can read them."""

import hashlib
import json
import os
import re
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import distributions
from pathlib import Path

import numpy as np
from filelock import FileLock

from edge.messages import Array
from edge.model.weights import SHIPPED
from edge.support.files import replacing

type Arrays = dict[str, Array]

KEPT_DAYS = 30
_SOURCE = Path(__file__).parents[1]
# Entries, and the drafts of a killed writer. --cache may name a folder that holds other files too.
_OURS = re.compile(r"([0-9a-f]{64}|\.draft-[0-9a-f]{32})\.(npz|crops)")


def key_of(*parts: object) -> str | None:
    """One name for arrays and plain values, under this software. With a part that is None, there is none."""
    digest = hashlib.sha256(_software())
    for part in parts:
        if part is None:
            return None
        content = part.tobytes() if isinstance(part, np.ndarray) else json.dumps(part).encode()
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()


@cache
def _software() -> bytes:
    """All our code and weights, and every installed package's version: any change recomputes everything."""
    weights = [path for path in SHIPPED.iterdir() if path.is_file()]
    files = [(path.name, content_of(path)) for path in sorted([*_SOURCE.rglob("*.py"), *weights])]
    packages = sorted({f"{package.name} {package.version}" for package in distributions()})
    return hashlib.sha256(json.dumps([files, packages]).encode()).digest()


def content_of(path: Path) -> list[tuple[str, str]]:
    """The hash of a file, or of each file in a folder, with the part of its name that affects reading."""
    if not path.is_dir():
        return [(path.suffix, _file_hash(path, *_stamps(path)))]
    files = sorted(file for file in path.rglob("*") if file.is_file())
    return [(file.relative_to(path).as_posix(), _file_hash(file, *_stamps(file))) for file in files]


def _stamps(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@lru_cache(256)
def _file_hash(path: Path, *stamps: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Cache:
    """An entry whose key is None is never stored. A file's date is that of its last use."""

    folder: Path

    def place(self, key: str, suffix: str) -> Path:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        return self.folder / f"{key}{suffix}"

    def load(self, key: str | None) -> Arrays | None:
        if key is None:
            return None
        path = self.folder / f"{key}.npz"
        try:
            os.utime(path)
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                return dict(stored)
        except FileNotFoundError, ValueError, EOFError, zipfile.BadZipFile:
            return None

    def save(self, key: str | None, arrays: Arrays) -> None:
        if key is not None:
            with replacing(self.place(key, ".npz"), private=True) as draft, draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)

    def recall(self, key: str | None, compute: Callable[[], Arrays]) -> Arrays:
        arrays = self.load(key)
        if arrays is None:
            self.save(key, arrays := compute())
        return arrays

    def prune(self) -> None:
        """Delete what no study has used for KEPT_DAYS: a key does not tell which code or data made it."""
        oldest = time.time() - KEPT_DAYS * 24 * 3600
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):  # another run is pruning too
                if _OURS.fullmatch(path.name) and path.stat().st_mtime < oldest:
                    path.unlink()

    def lock(self, key: str | None) -> FileLock:
        """Held while one process works through a file that other takes share. There are 256 locks in all."""
        return FileLock(self.place((key or "")[:2], ".lock"), mode=0o600)
