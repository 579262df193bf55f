"""Flags that say where a trial log keeps its times."""

from typing import Annotated

from typer import Option

from edge.cli.options import flags
from edge.offline.trials.log_file import CLOCKS, LogFormat


def _log_format(
    onset_column: Annotated[str, Option(metavar="NAME", help="The log's column of onsets.")] = "onset",
    duration_column: Annotated[str, Option(metavar="NAME", help="Its column of durations.")] = "duration",
    end_column: Annotated[
        str | None, Option(metavar="NAME", help="Its column of ends, if it has no durations.")
    ] = None,
    time_unit: Annotated[str, Option(metavar="s|ms", help="The unit of the log's times.")] = "s",
    offset: Annotated[
        float, Option(metavar="SECONDS", help="Add this to each onset to get the time in the video.")
    ] = 0.0,
    video_start_column: Annotated[
        str | None, Option(metavar="NAME", help="The log's column with the time at which the video began.")
    ] = None,
    clock: Annotated[
        str, Option(metavar="NAME", help=f"The recording's clock that the log used: {', '.join(CLOCKS)}.")
    ] = "time",
) -> LogFormat:
    return LogFormat(onset_column, duration_column, end_column, video_start_column, offset, time_unit, clock)


with_log_format = flags("log_format", _log_format)
