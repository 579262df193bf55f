"""Files through the pipeline: `edge.analyze`, and the core of `edge analyze`."""

import logging
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge.capture.ahead import read_ahead
from edge.capture.files import find_inputs, is_recording, open_input
from edge.capture.stream import Input, Stream
from edge.errors import EdgeError
from edge.messages import Event, Frame, Row, Scene, Stamp
from edge.model.classifier import Model
from edge.pipeline import Locator, Pipeline
from edge.rows.columns import Layout
from edge.rows.notices import Notices
from edge.settings import Settings

if TYPE_CHECKING:
    from edge.recording.reader import Recording

_FEWEST_AHEAD, _BYTES_AHEAD = 3, 2**25
_MOST_AHEAD = 12


@dataclass(frozen=True, slots=True)
class Step:
    """Some rows of an input. `progress` is the share of it that is done, or 0 if its length is unknown.

    The `last` step says in `error` why not all was read, and has an `error` row if nothing was.
    """

    input: Input
    rows: list[Row]
    frame: Frame | None = None
    progress: float = 0.0
    last: bool = False
    error: str | None = None


def analyze(
    path: str | Path | Iterable[str | Path],
    fps: float | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    **flags: Any,
) -> Generator[Row]:
    """Yield the rows of a video, recording, image or folder, or of a list of them.

    `start` and `end` choose a part of each, in seconds. Other keywords are the command's flags.
    A lone input that cannot be read raises EdgeError, after the rows that it has. One among several is
    logged, and the others are still done.

        table = pandas.DataFrame(edge.analyze("talk.mp4", faces=1, start=60, end=90))
    """
    inputs = find_inputs([path] if isinstance(path, str | os.PathLike) else path, fps, start, end)
    return _rows(Pipeline(**flags), inputs)


def log(notice: str) -> None:
    logging.getLogger("edge").warning("%s", notice)


def _rows(pipeline: Pipeline, inputs: Sequence[Input]) -> Generator[Row]:
    settings, model = pipeline.settings, pipeline.stages.model
    columns, notices = columns_of(inputs, settings, model), Notices(settings)
    for notice in replay_notices(inputs, settings, model):
        log(notice)
    for step in run_inputs(pipeline, inputs):
        if step.error and len(inputs) == 1:
            raise EdgeError(step.error)
        if step.error:
            log(step.error)
        for notice in notices.note(step.rows):
            log(notice)
        for row in step.rows:
            yield row if len(row) == len(columns) else dict.fromkeys(columns) | row
    for notice in notices.finish():
        log(notice)


def files_read(inputs: Iterable[Input], settings: Settings) -> list[Path]:
    """The files that an output must not replace."""
    named = [Path(name) for name in (settings.model, settings.neutral) if name]
    resting = [found.path for found in find_inputs([settings.neutral])] if settings.neutral else []
    return [found.path for found in inputs] + named + resting


def columns_of(inputs: Iterable[Input], settings: Settings, model: Model) -> tuple[str, ...]:
    """The columns of one table for all `inputs`: a recording adds its clocks and its IMU."""
    origin, imu = None, False
    for recording in _recordings(inputs):
        origin = recording.header.origin if origin is None or origin.lsl is None else origin
        imu |= recording.header.imu
    return Layout(settings, origin, imu, model.classes).columns


def replay_notices(inputs: Iterable[Input], settings: Settings, model: Model) -> list[str]:
    """Which recordings will not give the rows of their session. Those that differ alike are said once."""
    alike: dict[str, list[str]] = {}
    for recording in _recordings(inputs):
        from edge.recording.replay import settings_notice

        if notice := settings_notice(recording, settings, model.sha256):
            alike.setdefault(notice.removeprefix(recording.source), []).append(notice)
    return [first + (f" So are {len(more)} more." if more else "") for first, *more in alike.values()]


def _recordings(inputs: Iterable[Input]) -> Iterator[Recording]:
    for found in inputs:
        if is_recording(found.path):
            from edge.recording.reader import Recording

            with suppress(EdgeError):  # reported when its turn comes
                yield Recording(found.path, found.source)


def run_inputs(pipeline: Pipeline, inputs: Iterable[Input]) -> Generator[Step]:
    """Each input from a clean start. While a step is in hand, `pipeline.scene` holds its faces."""
    frames, expected, fault = 0, None, None
    # Decoding, locating and the rest each have a thread.
    with (
        closing(read_ahead(_messages(inputs), _depth)) as decoded,
        closing(read_ahead(_located(pipeline.locator, decoded), _depth)) as messages,
    ):
        for found, message in messages:
            if isinstance(message, tuple):
                frame, scene = message
                frames += 1
                if scene.error and not fault:
                    fault = f"{found.source}, frame {frame.stamp.frame}: {scene.error}."
                yield Step(found, pipeline.step(scene), frame, min(frames / expected, 1) if expected else 0)
            elif isinstance(message, Stream):
                pipeline.begin_rows(Layout(pipeline.settings, message.origin, message.imu))
                expected = message.frames
            elif isinstance(message, _End):
                rows = []
                if not frames:
                    fault = f"{found.source} holds no frames."
                    layout = Layout(pipeline.settings, classes=pipeline.stages.model.classes)
                    rows = [layout.empty_row(Stamp(found.source, "main", 0, 0.0), "error")]
                yield Step(found, rows, last=True, error=message.error or fault)
                frames, fault = 0, None
            else:
                pipeline.step(message)


def _depth(item: tuple[Input, object]) -> int:
    """Some frames cost ten times as much as others. A long queue evens that out, where memory allows."""
    _, message = item
    frame = message[0] if isinstance(message, tuple) else message
    if not isinstance(frame, Frame) or frame.pixels is None:
        return _FEWEST_AHEAD
    return min(max(_BYTES_AHEAD // frame.pixels.nbytes, _FEWEST_AHEAD), _MOST_AHEAD)


@dataclass(frozen=True)
class _End:
    error: str | None = None


def _located(
    locator: Locator, messages: Iterable[tuple[Input, Stream | Frame | Event | _End]]
) -> Iterator[tuple[Input, Stream | tuple[Frame, Scene] | Event | _End]]:
    for found, message in messages:
        if isinstance(message, Stream):
            locator.reset()
        yield found, (message, locator.step(message)) if isinstance(message, Frame) else message


def _messages(inputs: Iterable[Input]) -> Iterator[tuple[Input, Stream | Frame | Event | _End]]:
    """One flow for all inputs, so that the next photo is decoded while this one is judged."""
    for found in inputs:
        try:
            stream = open_input(found)
            yield found, stream
            for message in stream:
                yield found, message
        except EdgeError as error:
            yield found, _End(str(error))
        except OSError as error:
            yield found, _End(f"{found.source} cannot be read: {error.strerror or error}.")
        else:
            yield found, _End()
