"""A folder with a result file for each input, and the ledger that lets a rerun skip the finished ones."""

import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from edge import __version__
from edge.capture.stream import Input
from edge.errors import EdgeError, UsageError
from edge.rows.metadata import Metadata, describe_analysis, differences, read_metadata, write_metadata
from edge.settings import Settings
from edge.support.files import move_into_place, naming, refuse_existing, replacing
from edge.support.locks import lock_file

FORMAT_VERSION = 1
_LONGEST_NAME = 200  # bytes
_FOLDERS_IN_A_NAME = 4


@dataclass(frozen=True)
class _Entry:
    """A line of the ledger. A name is claimed first, and `size` is added once its file is whole."""

    input: str
    name: str
    settings: str = ""
    content: str = ""
    size: int | None = None
    format_version: int = FORMAT_VERSION


class ResultFolder:
    def __init__(self, path: Path, suffix: str, settings: Settings, model_sha256: str) -> None:
        self.path, self.drafts = path, path / ".edge" / "drafts"
        self._ledger = path / ".edge" / "ledger.jsonl"
        self._suffix = suffix
        used: dict[str, Any] = asdict(settings) | {"model": model_sha256, "models": None}
        used |= {name: _content(Path(used[name])) for name in ("neutral", "gallery") if used[name]}
        self._settings = (__version__, used)
        self._describe = partial(describe_analysis, settings, model_sha256)
        self._claimed: dict[Input, _Entry] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._ledger.parent.mkdir(parents=True, exist_ok=True)
        with naming(self._ledger), lock_file(self._ledger.with_name("lock")) as held:
            if not held:
                raise EdgeError(f"Another `edge analyze` is writing to {self.path}.")
            shutil.rmtree(self.drafts, ignore_errors=True)
            self.drafts.mkdir(exist_ok=True)
            try:
                yield
            finally:
                shutil.rmtree(self.drafts, ignore_errors=True)

    def claim(self, inputs: Sequence[Input], force: bool) -> list[Input]:
        """The inputs still to do. Refuses, before any work, to replace a file that is not its own."""
        entries = self._read()
        known = {entry.input: entry for entry in entries.values() if entry.name.endswith(self._suffix)}
        by_key = {self._key(found): found for found in reversed(inputs)}
        new = {key: found.path for key, found in by_key.items() if key not in known}
        names = _name_all(new, self._suffix, taken={name.casefold() for name in entries})
        for key, found in by_key.items():
            earlier = known.get(key)
            name = earlier.name if earlier else names[key]
            digest = _digest(self._settings, found.fps, found.start, found.end)
            entry = _Entry(key, name, digest, _content(found.path))
            if force or self._is_due(found, entry, earlier):
                self._claimed[found] = entry
        with replacing(self._ledger) as draft:
            entries |= {entry.name: entry for entry in self._claimed.values()}
            draft.write_text("".join(map(_line, entries.values())))
        return [found for found in inputs if found in self._claimed]

    @contextmanager
    def writing(self, found: Input) -> Iterator[Path]:
        """Yield the draft of the input's file."""
        name = self._claimed[found].name
        with naming(self.path / name):
            yield self.drafts / name

    def keep(self, found: Input, metadata: Metadata, replace_earlier: bool, is_finished: bool) -> None:
        """Move the draft into place. A rerun skips the input only if it `is_finished`."""
        entry = self._claimed[found]
        path = self.path / entry.name
        if replace_earlier or not path.exists():
            write_metadata(path, metadata)
            move_into_place(self.drafts / entry.name, path)
        if is_finished:
            with self._ledger.open("a") as ledger:
                ledger.write(_line(replace(entry, size=path.stat().st_size)))

    def _key(self, found: Input) -> str:
        """Relative, so that a study can be moved together with its results."""
        path = found.path.parent.resolve() / found.path.name
        with suppress(ValueError):  # another drive
            return os.path.relpath(path, self.path.resolve())
        return str(path)

    def _is_due(self, found: Input, entry: _Entry, earlier: _Entry | None) -> bool:
        path = self.path / entry.name
        if earlier is None:
            refuse_existing(path)
        if earlier is None or earlier.size is None or not path.exists():
            return True
        if earlier.size != path.stat().st_size:
            raise UsageError(
                f"{path} was changed after edge wrote it. Move it away, or redo all with --force."
            )
        if earlier.settings != entry.settings:
            raise UsageError(
                f"{path} was made with other settings: {self._what_differs(found, path)}. "
                "Choose another folder, or redo all with --force."
            )
        return earlier.content != entry.content

    def _what_differs(self, found: Input, path: Path) -> str:
        if not (earlier := read_metadata(path)):
            return "it has no .meta.json to say which, so it may be from an older version of edge"
        now = self._describe(fps=found.fps, start=found.start, end=found.end)
        named = " or ".join(f"--{name}" for name in ("neutral", "gallery") if now["settings"][name])
        return "; ".join(differences(earlier, now)) or f"the files of {named or 'a flag'} have changed"

    def _read(self) -> dict[str, _Entry]:
        entries = {}
        for line in self._ledger.read_bytes().splitlines() if self._ledger.exists() else []:
            with suppress(ValueError, TypeError, KeyError):  # a line that a crash cut short
                stored = json.loads(line)
                if stored["format_version"] > FORMAT_VERSION:
                    raise EdgeError(f"{self.path} was filled by a newer edge. Upgrade edge to go on with it.")
                if Path(stored["name"]).name == stored["name"]:
                    entries[stored["name"]] = _Entry(**stored)
        return entries


def _line(entry: _Entry) -> str:
    return json.dumps(asdict(entry)) + "\n"


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:16]


def _content(path: Path) -> str:
    """Changes with a file or with the files in a folder, without reading them."""
    try:
        files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
        return _digest(
            [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
        )
    except OSError:
        return ""


def _name_all(paths: dict[str, Path], suffix: str, taken: set[str]) -> dict[str, str]:
    """The shortest name that tells each input from the others, in any letter case."""
    choices = {key: [name + suffix for name in _names(path, key)] for key, path in paths.items()}
    wanted = Counter(name for names in choices.values() for name in {name.casefold() for name in names})
    return {
        key: next(name for name in names if wanted[name.casefold()] == 1 and name.casefold() not in taken)
        for key, names in choices.items()
    }


def _names(path: Path, key: str) -> Iterator[str]:
    """clip, clip.mp4, day1_clip, day1_clip.mp4, ann_day1_clip ... and at last one with a hash."""
    folders = Path(os.path.abspath(path)).parts[1:-1]
    stem = path.name if path.is_dir() else path.stem
    for depth in range(min(len(folders), _FOLDERS_IN_A_NAME) + 1):
        for ending in (stem, path.name):
            name = "_".join([*folders[len(folders) - depth :], ending]).lstrip(".")
            if 0 < len(os.fsencode(name)) <= _LONGEST_NAME:
                yield name
    yield f"{stem[:40]}-{_digest(key)}"
