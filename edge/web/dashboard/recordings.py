"""The folder that the Record button writes into. A page's name for a file is looked up, never joined."""

import itertools
import os
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from edge.errors import EdgeError, UsageError
from edge.recording.mcap_files.parts import first_part
from edge.support.files import scratch_folder


class RecordingsFolder:
    """`being_written` gives the file that the rig has open, if any."""

    def __init__(self, path: Path, being_written: Callable[[], Path | None]) -> None:
        self.path, self._being_written = path, being_written

    def new_path(self) -> Path:
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
        except FileExistsError, NotADirectoryError:
            raise EdgeError(
                f"Cannot record: a file is in the way of the folder {self.path}. "
                "Move it, or start the rig with another --recordings folder."
            ) from None
        stem = time.strftime("%Y-%m-%d_%H-%M-%S")
        names = (f"{stem}_{number}" if number > 1 else stem for number in itertools.count(1))
        return next(path for name in names if not (path := self.path / f"{name}.mcap").exists())

    def listing(self) -> list[dict[str, Any]]:
        """Each recording with its parts, newest first."""
        recordings: dict[Path, dict[str, Any]] = {}
        for file in sorted(self._files().values(), key=lambda file: (len(file.name), file.name)):
            with suppress(FileNotFoundError):
                facts, first = file.stat(), first_part(file)
                entry = recordings.setdefault(first, {"name": first.name, "parts": [], "bytes": 0})
                entry["parts"].append(file.name)
                entry["bytes"] += facts.st_size
                entry.update(ended=facts.st_mtime, open=self._is_open(file))
        return sorted(recordings.values(), key=lambda entry: -entry["ended"])

    def find(self, name: str) -> Path:
        if not (file := self._files().get(name)):
            raise UsageError("The recordings folder has no recording of that name.")
        if self._is_open(file):
            raise EdgeError(f"{name} is still being recorded. Stop the recording first.")
        return file

    def zipped_results(self, name: str) -> IO[bytes]:
        """The tables of `edge recording export --no-video`, as a file that is deleted when it is closed."""
        from edge.recording.export import export
        from edge.recording.reader import Recording

        recording = Recording(self.find(name), name)
        with scratch_folder(self.path) as folder:
            tables = export(recording, folder, force=False, video=False)
            file = tempfile.TemporaryFile(dir=self.path)  # noqa: SIM115
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for table in tables:
                    archive.write(table, table.name)
        file.seek(0)
        return file

    def _is_open(self, file: Path) -> bool:
        return (written := self._being_written()) is not None and first_part(written) == first_part(file)

    def _files(self) -> dict[str, Path]:
        """Links are left out, since they may lead out of the folder."""
        entries = os.scandir(self.path) if self.path.is_dir() else ()
        return {
            entry.name: Path(entry)
            for entry in entries
            if entry.name.lower().endswith(".mcap")
            and not entry.name.startswith(".")
            and entry.is_file(follow_symlinks=False)
        }
