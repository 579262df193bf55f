import signal
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from edge.cli import new_app
from edge.cli.dashboard_flags import Address, Certificate, Key, Recordings
from edge.cli.options import with_settings
from edge.cli.run import with_rig_options
from edge.live.options import RunOptions
from edge.settings import Settings
from edge.web.protocol.script import PROMPTS, Pace
from edge.web.server.site import Site, checked_site

app = new_app()
say = partial(echo, err=True)


@app.command()
@with_settings
@with_rig_options
def protocol(
    options: RunOptions,
    settings: Settings,
    subject: Annotated[str, Option(metavar="ID", help="The participant. The same ID resumes a session.")],
    out: Annotated[Path, Option(metavar="DIR", help="The study's folder, shared by all participants.")],
    countdown: Annotated[
        float, Option(metavar="SECONDS", help="The length of the countdown before each take.")
    ] = Pace.countdown,
    hold: Annotated[float, Option(metavar="SECONDS", help="How long an expression is held.")] = Pace.hold,
    dashboard: Annotated[bool, Option("--dashboard", help="Print the dashboard's address too.")] = False,
    dashboard_address: Address = f"{Site.host}:{Site.port + 1}",
    dashboard_cert: Certificate = None,
    dashboard_key: Key = None,
    recordings: Recordings = Path(Site.recordings),
) -> None:
    """Guide a participant through the 42 takes and record them.

    With no SOURCE or --config, this joins the rig that is already running, if there is one.
    """
    from edge.web.protocol.folder import open_folder
    from edge.web.protocol.guide import guide

    def ready(port: int) -> None:
        say(f"Operator:    {site.url('', port)}\nParticipant: {site.url('participant', port)}")
        if dashboard:
            say(f"Dashboard:   {site.url('dashboard', port)}")
        say("Press Ctrl-C to end the session. The same command resumes it.")

    pace = Pace(countdown, hold)
    site = checked_site(dashboard_address, dashboard_cert, dashboard_key, recordings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_folder(out, subject) as folder:
        if folder.subject != subject.strip():
            say(f"{subject} is the same ID as {folder.subject}, so that session goes on.")
        with suppress(KeyboardInterrupt):
            guide(folder, pace, site, options, settings, ready, say)
        say(f"{len(folder.accepted())} of {len(PROMPTS)} takes accepted, in {folder.path}")
