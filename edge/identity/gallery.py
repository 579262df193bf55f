"""A gallery: a folder with one named calibration for each person.

The entries are the truth. `index.npz` only saves describing them again: a row of it counts while its entry
and the weights are unchanged. Writers hold a lock and replace whole files, so readers need none.
"""

import hashlib
import json
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from edge import __version__
from edge.errors import EdgeError, UsageError
from edge.messages import Array, Crop
from edge.model.calibration import Calibration
from edge.model.weights import SHIPPED
from edge.support.files import replacing
from edge.support.people import person_key

FORMAT_VERSION = 1
UNKNOWN = "unknown"
MAX_PICTURES = 12
MAX_NAME = 200
_HEADER, _INDEX, _LOCK, _ENTRY = "gallery.json", "index.npz", ".lock", ".face.npz"
_LOCK_WAIT = 60

Describe = Callable[[Crop], Array]


@dataclass(frozen=True)
class EnrolledPerson:
    """`rows` describe the pictures in the entry `file`, as it was at `state`."""

    name: str
    file: str
    state: str
    rows: Array


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name).strip()
    if not 1 <= len(name) <= MAX_NAME:
        raise UsageError(f"A name has 1 to {MAX_NAME} characters, not {len(name)}.")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise UsageError(f"A name is one line of plain text, which {name!a} is not.")
    if name.casefold() == UNKNOWN:
        raise UsageError(f"{UNKNOWN!r} is what strangers are called. Choose another name.")
    return name


def entry_file(name: str) -> str:
    """A hash, so that a name never acts as a path. It is part of the format, so it is no `person_key`."""
    return hashlib.sha256(checked_name(name).casefold().encode()).hexdigest()[:32] + _ENTRY


class Gallery:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def entries(self) -> Iterator[Calibration]:
        return (self.entry(path.name) for path in self._paths())

    def entry(self, file: str) -> Calibration:
        path = self.folder / file
        try:
            entry = Calibration.load(path)
        except EdgeError:
            path.stat()  # an entry that was removed just now is not damaged: it raises FileNotFoundError
            raise
        if not entry.name or not entry.crops or entry_file(entry.name) != file:
            raise EdgeError(
                f"{path} was not put there by `edge identity enroll`. Move it out, and enroll it."
            )
        return entry

    def people(self, describe: Describe) -> list[EnrolledPerson]:
        indexed, people = self._read_index(), []
        for path in self._paths():
            with suppress(FileNotFoundError):  # removed just now
                status = path.stat()
                state = f"{status.st_size} {status.st_mtime_ns}"
                person = indexed.get(path.name)
                if person is None or person.state != state:
                    entry = self.entry(path.name)
                    rows = np.array([describe(crop) for crop in entry.crops], np.float16)
                    person = EnrolledPerson(entry.name, path.name, state, rows)
                people.append(person)
        return people

    def enroll(
        self, name: str, crops: tuple[Crop, ...], describe: Describe, add: bool = False, force: bool = False
    ) -> list[EnrolledPerson]:
        """Store a person, and return the whole gallery. A known name needs `add` or `force`."""
        name, path = checked_name(name), self.folder / entry_file(name)
        if person_key(name) in ("", UNKNOWN):
            raise UsageError(f"The name {name!a} would read as {person_key(name)!r}. Choose another.")
        if self.folder.exists() and not self.folder.is_dir():
            raise UsageError(f"{self.folder} is a file, and a gallery is a folder.")
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with self._writing():
            if not (self.folder / _HEADER).exists():
                with replacing(self.folder / _HEADER, private=True) as draft:
                    draft.write_text(json.dumps({"format_version": FORMAT_VERSION}), encoding="utf-8")
            self._check_format()
            earlier = self._files_of(name)
            if earlier and not force:
                known, *others = (self.entry(file.name) for file in earlier)
                if not add:
                    raise UsageError(
                        f"{known.name!r} is enrolled already. "
                        "Use --add to give that person more pictures, or --force to replace them."
                    )
                name, path = known.name, earlier[0]
                crops = (*(crop for entry in (known, *others) for crop in entry.crops), *crops)
            if len(crops) > MAX_PICTURES:
                raise UsageError(f"A person has at most {MAX_PICTURES} pictures, not {len(crops)}.")
            Calibration(crops, name).save(path)
            for other_spelling in set(earlier) - {path}:
                other_spelling.unlink()
            try:
                people = self.people(describe)
            except EdgeError as error:
                raise EdgeError(f"{name!r} is enrolled, but the gallery cannot be used: {error}") from error
            self._write_index(people)
        return people

    def remove(self, name: str) -> None:
        """Erase the entry, even a damaged one, and its rows in the index. It needs no free space."""
        checked_name(name)
        self._check_format()
        with self._writing():
            erased = self._files_of(name)
            kept = {path.name for path in self._paths() if path not in erased}
            try:
                self._write_index([person for file, person in self._read_index().items() if file in kept])
            except OSError, EdgeError:  # The index only saves time, and the next enrolment writes it again.
                (self.folder / _INDEX).unlink(missing_ok=True)
            if not erased:
                raise EdgeError(f"Nobody in {self.folder} is called {name!r}. See `edge identity list`.")
            for path in erased:
                path.unlink()

    def _files_of(self, name: str) -> list[Path]:
        """The person's entry. Version 0.3 could store several, under other spellings of the name."""
        indexed, own, wanted = self._read_index(), entry_file(name), person_key(name)

        def key(file: str) -> str | None:
            with suppress(EdgeError):  # a damaged entry is found by its own spelling alone
                return person_key((indexed.get(file) or self.entry(file)).name)
            return None

        return [path for path in self._paths() if path.name == own or key(path.name) == wanted]

    def _paths(self) -> list[Path]:
        self._check_format()
        # Not the hidden twins that macOS leaves on a memory stick.
        return sorted(
            path for path in self.folder.iterdir() if path.name.endswith(_ENTRY) and path.name[0] != "."
        )

    def _check_format(self) -> None:
        header = self.folder / _HEADER
        if not header.is_file():
            raise EdgeError(f"{self.folder} is not a gallery. `edge identity enroll` starts one.")
        try:
            version = int(json.loads(header.read_text(encoding="utf-8-sig"))["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise EdgeError(f"{header} is damaged. Delete it; the next enrolment writes it again.") from error
        if version > FORMAT_VERSION:
            raise EdgeError(f"{self.folder} has gallery format {version}. Upgrade edge to open it.")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Take the lock, and clear away what a killed writer left: it may hold a face."""
        from filelock import FileLock

        with FileLock(self.folder / _LOCK, timeout=_LOCK_WAIT, mode=0o600):
            for draft in self.folder.glob(".draft-*.npz"):
                draft.unlink()
            yield

    def _read_index(self) -> dict[str, EnrolledPerson]:
        unusable = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
        with suppress(*unusable), np.load(self.folder / _INDEX, allow_pickle=False) as stored:
            if stored["described_by"] == _described_by():
                rows = np.split(stored["rows"], stored["ends"])
                people = zip(stored["people"].tolist(), rows, strict=False)
                return {file: EnrolledPerson(name, file, state, own) for (name, file, state), own in people}
        return {}

    def _write_index(self, people: list[EnrolledPerson]) -> None:
        with replacing(self.folder / _INDEX, private=True) as draft, draft.open("wb") as file:
            np.savez(
                file,
                described_by=_described_by(),
                people=[(person.name, person.file, person.state) for person in people],
                ends=np.cumsum([len(person.rows) for person in people], dtype=int),
                rows=np.concatenate([person.rows for person in people] or [np.empty(0)]),
            )


@cache
def _described_by() -> str:
    weights = (SHIPPED / "identity.npz").read_bytes() + (SHIPPED / "shape.npz").read_bytes()
    return f"{__version__} {hashlib.sha256(weights).hexdigest()}"
