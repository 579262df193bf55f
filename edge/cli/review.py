import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from edge.cli import new_app
from edge.cli.dashboard_flags import Address, Certificate, Key
from edge.cli.options import Models
from edge.cli.trial_flags import with_log_format
from edge.offline.trials.log_file import LogFormat
from edge.web.server.site import Site, checked_site

app = new_app()


@app.command()
@with_log_format
def review(
    log_format: LogFormat,
    path: Annotated[Path, Argument(metavar="INPUT", help="A video or a recording.")],
    results: Annotated[
        Path | None,
        Option(metavar="FILE", help="The result file to show.  [default: the result file of the same name]"),
    ] = None,
    events: Annotated[Path | None, Option(metavar="LOG", help="Draw the trials of this log.")] = None,
    models: Models = None,
    dashboard_address: Address = f"{Site.host}:{Site.port + 2}",
    dashboard_cert: Certificate = None,
    dashboard_key: Key = None,
) -> None:
    """Play a video or recording with its results, in a browser.

    With no result file, a recording shows the results that it holds, and a video is analysed as you watch.
    """
    from edge.web.review.routes import Player
    from edge.web.server.serving import guarded_app, serving

    site = checked_site(dashboard_address, dashboard_cert, dashboard_key, Path())
    pages = guarded_app(site)
    player = Player(lambda _: path, result_file=results, events=events, log_format=log_format, models=models)
    player.add_to(pages, at="/")
    listener = site.listen()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serving(pages, site, listener):
        player.open("")
        echo(f"Review: {site.url('', listener.getsockname()[1])}\nPress Ctrl-C to end.", err=True)
        threading.Event().wait()
