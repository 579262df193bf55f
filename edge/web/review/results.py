"""The rows that belong to a video or recording: a result file's, the recorded ones, or fresh ones."""

import heapq
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path, PurePosixPath

from edge.errors import EdgeError, UsageError
from edge.messages import Row, Stamp
from edge.offline.summaries.result_files import is_result_file, read_results
from edge.offline.trials.logs import listed
from edge.recording.reader import Recording
from edge.recording.topics import PREDICTION
from edge.rows.formats import FORMATS
from edge.web.review.footage import Footage

type Warn = Callable[[str], None]


@dataclass(frozen=True)
class Results:
    """`origin` tells the user where the rows come from. `of_frame` finds some without reading them all."""

    origin: str
    rows: Iterator[Row]
    of_frame: Callable[[Stamp], list[Row]] = lambda _: []


def find_results(footage: Footage, file: Path | None, models: str | Path | None, warn: Warn) -> Results:
    if file and not is_result_file(file):
        raise UsageError(f"{file} is not a result file, whose name ends in {', '.join(FORMATS)}.")
    if file:
        next(read_results(file))  # a wrong file is refused before the page opens
    if file := file or _file_beside(footage.path):
        return Results(f"Results from {file.name}", _rows_of(footage.path, file, warn))
    if footage.recording and (recorded := _recorded(footage.recording, warn)):
        return recorded
    return Results("No result file: analysed now, with the default settings", _analysed(footage.path, models))


def _file_beside(path: Path) -> Path | None:
    """One that `edge analyze` would name after the input. A trial log of that name is passed over."""
    for stem, suffix in itertools.product((path.name, path.stem), FORMATS):
        if (file := path.with_name(stem + suffix)).is_file():
            try:
                next(read_results(file))
            except EdgeError:
                continue
            return file
    return None


def _rows_of(path: Path, file: Path, warn: Warn) -> Iterator[Row]:
    """A file may hold several inputs' rows, under the paths that were typed then."""
    is_ours: dict[str, bool] = {}
    for row in read_results(file):
        if (source := row["source"]) not in is_ours:
            typed = tuple(part for part in _as_path(source).parts if part != "..")
            is_ours[source] = path.parts[-len(typed) :] == typed
        if is_ours[source]:
            yield row
    if any(is_ours.values()):
        return
    # The input has been moved since. The rows of a live run name the rig, and not its recording.
    moved = [source for source in is_ours if _as_path(source).name == path.name] or list(is_ours)
    if len(moved) > 1:
        raise EdgeError(
            f"{file.name} has rows of {listed(moved)}, and it is not clear that any is {path.name}."
        )
    if _as_path(moved[0]).name != path.name:
        warn(f"The rows of {file.name} were made from {moved[0]}. Check that this is {path.name}.")
    yield from (row for row in read_results(file) if row["source"] == moved[0])


def _as_path(source: str) -> PurePosixPath:
    return PurePosixPath(source.replace("\\", "/"))


def _recorded(recording: Recording, warn: Warn) -> Results | None:
    cameras = {name: recording.series(PREDICTION + name) for name in recording.header.cameras}

    def rows(camera: str) -> Iterator[Row]:
        for index in range(len(cameras[camera])):
            try:
                yield cameras[camera][index]
            except EdgeError:
                warn(f"{recording.path.name} is damaged, and some of its results are missing.")

    def of_frame(stamp: Stamp) -> list[Row]:
        series = cameras[stamp.camera]
        first, last = series.times.searchsorted((stamp.time - 1e-3, stamp.time + 1e-3)).tolist()
        return [row for row in series[first:last] if row["frame"] == stamp.frame]

    if not any(map(len, cameras.values())):
        return None
    return Results("Results as recorded", heapq.merge(*map(rows, cameras), key=itemgetter("time")), of_frame)


def _analysed(path: Path, models: str | Path | None) -> Iterator[Row]:
    from edge.offline.analysis import analyze

    yield from analyze(path, models=models)
