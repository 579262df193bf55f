"""Finds what `edge summarize` reads: rows that are stored already, and media that must be analysed."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge.capture.files import find_inputs, is_recording
from edge.capture.stream import Input
from edge.errors import EdgeError
from edge.messages import Row
from edge.offline.summaries.result_files import ResultFile, is_result_file
from edge.offline.summaries.summary import columns_read
from edge.offline.summaries.windows import EXPORTED_HEADER, exported_header
from edge.offline.timelines.blocks import BadRow, Block, blocks_of
from edge.recording import topics
from edge.recording.reader import Recording
from edge.rows.columns import classes_in
from edge.rows.metadata import Metadata, is_summary, read_metadata

_PREDICTIONS = "predictions.csv"


@dataclass(frozen=True)
class StoredRows:
    """The rows in a result file, or those that a recording's session gave live.

    `session` is the recording or export that they all belong to, which is then their `source`.
    `made_by` has the version, model and settings, as far as they are known.
    """

    classes: tuple[str, ...]
    source: str
    blocks: Callable[[], Iterator[Block]]
    made_by: Metadata
    session: Path | None = None
    report_loss: Callable[[], None] = lambda: None


def find_sources(
    paths: Sequence[str | Path],
    fps: float | None,
    start: float | None,
    end: float | None,
    own: Collection[Path],
) -> list[Input]:
    """An exported session stands for its predictions, and a folder without media for its result files.

    No folder gives one of the command's `own` files.
    """
    inputs: list[Input] = []
    for given in map(str, paths):
        media = find_inputs([given], fps, start, end)
        if not os.path.isdir(given):
            inputs += media
            continue
        exports = _exports_in(given)
        recordings = {found.path.with_suffix("") for found in media if is_recording(found.path)}
        files = [folder / _PREDICTIONS for folder in exports if folder.absolute() not in recordings]
        skipped = {folder.absolute() for folder in exports}
        found_here = [found for found in media if not skipped & {found.path, found.path.parent}]
        if [found.path for found in found_here] == [Path(given).absolute()]:
            is_sequence = fps and not Path(given, ".edge").is_dir()  # a folder of frames may hold a table
            files += [] if is_sequence else _result_files_in(Path(given), own)
            found_here = [] if files else found_here
        inputs += found_here + [replace(media[0], source=str(file), path=file.absolute()) for file in files]
    return list(dict.fromkeys(inputs))


def stored_rows(found: Input, reanalyze: bool) -> StoredRows | None:
    """None if the input has to be analysed."""
    if is_result_file(found.path):
        return _of_result_file(found)
    return _of_recording(found) if is_recording(found.path) and not reanalyze else None


def origin_of(source: str, found: Input, stored: StoredRows) -> Path:
    """The recording or export that has the markers of a source in `stored`."""
    folders = (found.path.parent, Path(), Path(stored.made_by.get("working_folder", "")))
    places = (folder / source for folder in folders if os.path.exists(folder / source))
    return stored.session or next(places, Path(source))


def exported_camera(video: Path) -> str | None:
    """The camera whose video `edge recording export` wrote to this file, if it did."""
    header = exported_header(video.parent)
    return video.stem if header and video.stem in header["cameras"] else None


def _exports_in(folder: str) -> list[Path]:
    folders = (header.parent for header in sorted(Path(folder).rglob(EXPORTED_HEADER)))
    return [folder for folder in folders if (folder / _PREDICTIONS).is_file() and exported_header(folder)]


def _result_files_in(folder: Path, own: Collection[Path]) -> list[Path]:
    files = (
        path for path in sorted(folder.glob("[!.]*")) if is_result_file(path) and path.resolve() not in own
    )
    return [path for path in files if not is_summary(path)]


def _of_result_file(found: Input) -> StoredRows:
    file = ResultFile(found.path)

    def blocks() -> Iterator[Block]:
        start, end = found.span
        for block in file.blocks(columns_read(file.classes)):
            is_inside = (start <= block["time"]) & (block["time"] < end)
            yield block if is_inside.all() else {name: column[is_inside] for name, column in block.items()}

    if found.path.name == _PREDICTIONS and (header := exported_header(found.path.parent)):
        source = os.path.dirname(found.source) or found.path.parent.name
        return StoredRows(
            file.classes,
            source,
            lambda: _renamed(blocks(), source),
            _session_analysis(header),
            found.path.parent,
        )
    metadata = read_metadata(found.path) or {}
    made_by: Metadata = {
        key: metadata[key] for key in ("version", "model", "settings", "working_folder") if key in metadata
    }
    return StoredRows(file.classes, file.first_source, blocks, made_by)


def _of_recording(found: Input) -> StoredRows | None:
    recording = Recording(found.path, found.source)
    header = recording.header
    first: Row | None = None
    for camera in header.cameras:
        with suppress(EdgeError, IndexError):
            first = first or recording.series(topics.PREDICTION + camera)[0]
    if first is None or not {"expression", "yaw"} <= first.keys():
        return None
    classes = classes_in(list(first))

    def blocks() -> Iterator[Block]:
        entries = recording.entries(lambda topic: topic.startswith(topics.PREDICTION), *found.span)
        try:
            yield from _renamed(
                blocks_of((entry.message for entry in entries), columns_read(classes), classes), found.source
            )
        except BadRow as error:
            raise EdgeError(f"{found.source} holds a row in which {error} Try --reanalyze.") from error

    return StoredRows(
        classes, found.source, blocks, _session_analysis(vars(header)), found.path, recording.report_loss
    )


def _renamed(blocks: Iterator[Block], source: str) -> Iterator[Block]:
    """A session's rows name its device or rig, which does not tell one session from another."""
    return (block | {"source": np.full(len(block["time"]), source, object)} for block in blocks)


def _session_analysis(header: Row) -> Metadata:
    settings, models = header.get("settings") or {}, header.get("models") or {}
    name = str(settings.get("model"))
    return {
        "version": header["software"],
        "model": {"name": name, "sha256": models.get(name)},
        "settings": settings,
    }
