"""The files of one recording: NAME.mcap, and after a size limit or a crash NAME.2.mcap, NAME.3.mcap, ..."""

import io
import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, cast

from mcap.opcode import Opcode
from mcap.records import Metadata

from edge.errors import EdgeError
from edge.recording.header import METADATA_NAME, Header
from edge.recording.mcap_files.container import MAGIC
from edge.recording.mcap_files.contents import Contents, list_contents, records
from edge.support.regular_files import open_regular

_NUMBER = r"\.([2-9]|[1-9][0-9]{1,8})"
_BUFFER_BYTES = 4096  # Most reads are of a few bytes between pictures, which the usual 128 kB would copy.


class Part:
    """One MCAP file. Errors call it `name`."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        with self.open() as file:
            self.header = self._read_header(file)

    @cached_property
    def contents(self) -> Contents:
        with self.open() as file:
            return list_contents(file)

    def open(self) -> BinaryIO:
        whole = cast(io.BufferedReader, open_regular(self.path, self.name))
        return io.BufferedReader(whole.detach(), _BUFFER_BYTES)

    def _read_header(self, file: BinaryIO) -> Header:
        if not MAGIC.startswith(file.read(len(MAGIC))):
            raise EdgeError(f"{self.name} is not a recording: it does not start as an MCAP file does.")
        cause = "was cut or damaged inside its header, so nothing in it can be read"
        for record in filter(None, records(file)):
            stored = record.read(file, Metadata) if record.opcode == Opcode.METADATA else None
            if stored and stored.name == METADATA_NAME:
                return Header.from_metadata(stored.metadata, self.name)
            if record.opcode == Opcode.FOOTER:
                cause = "has no header from edge: it is damaged, or another program's MCAP file"
        raise EdgeError(f"{self.name} {cause}.")


def part_path(first: Path, number: int) -> Path:
    return first if number == 1 else first.with_suffix(f".{number}{first.suffix}")


def first_part(path: Path) -> Path:
    """The file that `path` continues, or else `path`. Parts have the same header, so a name is not enough."""
    if numbered := re.fullmatch(f"(.+){_NUMBER}", path.stem, re.DOTALL):
        first = path.with_stem(numbered[1])
        with suppress(EdgeError):
            if Part(first, str(first)).header == Part(path, str(path)).header:
                return first
    return path


def later_parts(first: Part) -> dict[int, Part]:
    """By number, in order."""
    pattern = re.compile(re.escape(first.path.stem) + _NUMBER + re.escape(first.path.suffix))
    try:
        names = os.listdir(first.path.parent)
    except OSError:  # A file can be readable in a folder that cannot be listed.
        names = []
    parts = {}
    for number in sorted(int(match[1]) for match in map(pattern.fullmatch, names) if match):
        path = part_path(first.path, number)
        with suppress(EdgeError):
            if (part := Part(path, str(path))).header == first.header:
                parts[number] = part
    return parts
