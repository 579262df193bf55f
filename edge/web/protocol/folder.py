"""One participant's takes on disk. Where a take lies is all that says whether it counts.

A take is recorded into `redone/`, which studies skip, and only accepting moves it out. So no crash can
leave a take counting that nobody accepted. Files are moved, never replaced or deleted.
"""

import hashlib
import json
import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from edge.capture.files import SUPERSEDED
from edge.errors import EdgeError, UsageError
from edge.recording.reader import Recording
from edge.study.datasets.protocol_log import LOG_NAME
from edge.support.people import person_key
from edge.web.protocol.script import Prompt

LOG_VERSION = 1
MAX_SUBJECT = 100
_TAKE = re.compile(r"([a-z]+)-([a-z]+)-([0-9]+)\.mcap")


def folder_name(subject: str) -> str:
    """Safe on any file system. A hash keeps apart subjects that differ only in the signs left out."""
    if not subject or len(subject) > MAX_SUBJECT or not subject.isprintable():
        raise UsageError(f"--subject must be 1 to {MAX_SUBJECT} printable characters, not {subject[:120]!r}.")
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", subject)
    suffix = "" if plain == subject else f"-{hashlib.sha256(subject.encode()).hexdigest()[:8]}"
    return f"subject-{plain}{suffix}"


def prompt_of(take: Path) -> Prompt:
    return Prompt(*take.stem.split("-")[:2])


def _takes(folder: Path) -> list[tuple[int, Path]]:
    """Each take with its attempt's number, earliest first."""
    return sorted((int(name[3]), path) for path in folder.iterdir() if (name := _TAKE.fullmatch(path.name)))


@dataclass(frozen=True)
class TakeFolder:
    subject: str
    path: Path

    @property
    def redone(self) -> Path:
        return self.path / SUPERSEDED

    def accepted(self) -> dict[Prompt, Path]:
        return {prompt_of(take): take for _, take in _takes(self.path)}

    def find(self, name: str) -> Path:
        """The attempt with that file name, accepted or not."""
        for _, take in _takes(self.path) + _takes(self.redone):
            if take.name == name:
                return take
        raise UsageError("This session has no take of that name.")

    def next_attempt(self, prompt: Prompt) -> Path:
        earlier = _takes(self.path) + _takes(self.redone)
        # The log also knows attempts that left no file, whose names are already in markers.
        names = [take.name for _, take in earlier] + [entry["take"] for entry in self.history()]
        found = (_TAKE.fullmatch(name) for name in names)
        last = max((int(name[3]) for name in found if name and name.group(1, 2) == prompt), default=0)
        return self.redone / f"{prompt}-{last + 1}.mcap"

    def accept(self, take: Path) -> Path | None:
        """Return the take that it replaces. That one leaves first, so the two never count together."""
        if earlier := self.accepted().get(prompt_of(take)):
            _move(earlier, self.redone)
        _move(take, self.path)
        return earlier

    def room(self) -> int | None:
        """How many more takes the disk holds, going by the largest accepted one."""
        largest = max((take.stat().st_size for take in self.accepted().values()), default=0)
        return shutil.disk_usage(self.path).free // largest if largest else None

    def log(self, event: str, take: Path, **details: Any) -> None:
        when = datetime.now(UTC).isoformat(timespec="seconds")
        entry = {"format_version": LOG_VERSION, "when": when, "event": event, "take": take.name, **details}
        with (self.path / LOG_NAME).open("ab+") as log:
            log.seek(max(log.tell() - 1, 0))
            cut_short = log.read(1) not in (b"", b"\n")
            log.write(b"\n" * cut_short + json.dumps(entry).encode() + b"\n")
            log.flush()
            os.fsync(log.fileno())

    def history(self) -> list[dict[str, Any]]:
        """The log, less any line that a power cut left unfinished."""
        entries = []
        path = self.path / LOG_NAME
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(ValueError):
                entries.append(json.loads(line))
        if (version := max((entry["format_version"] for entry in entries), default=0)) > LOG_VERSION:
            raise EdgeError(f"{path} has log format {version}. Upgrade edge to resume this session.")
        return entries


def _move(take: Path, folder: Path) -> None:
    if (target := folder / take.name).exists():
        raise EdgeError(f"{target} is in the way. Move it elsewhere, then try again.")
    take.rename(target)


def _subject_of(folder: Path) -> str:
    """As it was first typed. A name that had to leave signs out does not say, but each take does."""
    for take in folder.glob("**/*.mcap"):
        with suppress(EdgeError):
            if label := Recording(take).header.take:
                return label.subject
    return folder.name.removeprefix("subject-")


def _folder_of(out: Path, typed: str) -> TakeFolder:
    """The folder of that person, however their ID was spelt when it was made."""
    subject = "".join(" " if unicodedata.category(sign) == "Zs" else sign for sign in typed).strip()
    own = out / folder_name(subject)
    # Its own comes first, since an earlier version may have made a folder for each spelling.
    for other in sorted(out.glob("subject-*/"), key=lambda other: (other != own, other)):
        if person_key(earlier := _subject_of(other)) == person_key(subject):
            return TakeFolder(earlier, other)
    return TakeFolder(subject, own)


@contextmanager
def open_folder(out: Path, subject: str) -> Iterator[TakeFolder]:
    """The subject's folder, for one session at a time."""
    folder = _folder_of(out.absolute(), subject)
    folder.path.mkdir(0o700, parents=True, exist_ok=True)
    folder.redone.mkdir(0o700, exist_ok=True)
    try:
        held = FileLock(folder.path / ".lock").acquire(timeout=0)
    except Timeout:
        raise EdgeError(f"Another `edge protocol` is recording into {folder.path}.") from None
    with held:
        yield folder
