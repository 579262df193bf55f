from dataclasses import fields
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from edge.cli import new_app
from edge.cli.batch_flags import End, Fps, Jobs, Scheduler, Start
from edge.cli.options import Force, with_settings
from edge.cli.trial_flags import with_log_format
from edge.errors import UsageError
from edge.offline.trials.log_file import LogFormat
from edge.settings import Settings

app = new_app()


@app.command()
@with_settings
@with_log_format
def summarize(
    context: Context,
    paths: Annotated[
        list[str], Argument(metavar="INPUT...", help="Recordings, videos, result files or folders of them.")
    ],
    settings: Settings,
    log_format: LogFormat,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .csv, .jsonl or .parquet file, instead of stdout.")
    ] = None,
    by: Annotated[
        str,
        Option(
            metavar="source|take|marker",
            help="A whole input, a take's held interval, or the time from each marker to the next.",
        ),
    ] = "source",
    events: Annotated[
        Path | None,
        Option(metavar="LOG", help="A row for each trial of this CSV or TSV file, or folder of them."),
    ] = None,
    window: Annotated[
        str | None, Option(metavar="FROM,TO", help="Measure these seconds from each onset, such as 0,3.")
    ] = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="FROM,TO",
            help="Add each measure's change from its mean in these seconds from each onset, such as -1,0.",
        ),
    ] = None,
    bin_seconds: Annotated[
        float | None, Option("--bin", metavar="SECONDS", help="A time course: a row for each bin this long.")
    ] = None,
    one_person: Annotated[
        bool, Option("--one-person", help="Take the largest face of every frame as one and the same person.")
    ] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the mean time courses, as .png, .svg or .pdf.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Draw a line for each value in this column of the log.")
    ] = None,
    measures: Annotated[
        str | None,
        Option(metavar="A,B,...", help="The measures to plot.  [default: the expressions and intensity]"),
    ] = None,
    reanalyze: Annotated[
        bool,
        Option("--reanalyze", help="Analyse a recording's frames again, instead of using its live rows."),
    ] = False,
    fps: Fps = None,
    start: Start = None,
    end: End = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """One row for each video, take or trial, and each camera and person in it."""
    from edge.offline.batch.progress import TerminalProgress
    from edge.offline.batch.steps import Batch
    from edge.offline.summaries.job import Job
    from edge.offline.summaries.request import Request
    from edge.offline.summaries.windows import Epochs

    request = Request(
        by=by,
        events=events,
        log_format=log_format,
        epochs=Epochs(_interval("--window", window), _interval("--baseline", baseline), bin_seconds),
        one_person=one_person,
        plot=plot,
        group=group,
        measures=tuple(name.strip() for name in measures.split(",")) if measures else (),
        reanalyze=reanalyze or _has_analysis_flag(context),
        fps=fps,
        start=start,
        end=end,
    )
    job = Job(paths, request, Batch(settings, jobs, scheduler), out)
    job.run(TerminalProgress(job.found, prints_rows=out is None), force)


def _interval(flag: str, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        start, end = map(float, text.replace("−", "-").split(","))
    except ValueError:
        raise UsageError(f"{flag} takes two numbers of seconds, such as -0.5,2, not {text!r}.") from None
    return start, end


def _has_analysis_flag(context: Context) -> bool:
    """Typed at all, even with its default value: `--model default` asks for that model."""
    origins = (
        context.get_parameter_source(field.name) for field in fields(Settings) if field.name != "models"
    )
    return any(origin and origin.name == "COMMANDLINE" for origin in origins)
