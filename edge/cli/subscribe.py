import signal
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from edge.cli import new_app
from edge.cli.options import Force
from edge.client.endpoints import PUBLISH
from edge.errors import UsageError

app = new_app()


@app.command()
def subscribe(
    endpoint: Annotated[str, Argument(help="Where the rig publishes.")] = PUBLISH,
    topic: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="prediction, prediction/CAMERA, imu, marker, health or end. Repeatable."),
    ] = None,
    latest: Annotated[bool, Option("--latest", help="When behind, skip to the newest frame.")] = False,
    count: Annotated[int | None, Option(metavar="N", min=1, help="Stop after N messages.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write to .csv, .jsonl or .parquet.")] = None,
    keys: Annotated[Path | None, Option(metavar="DIR", help="This machine's keys, from `edge keys`.")] = None,
    force: Force = False,
) -> None:
    """Print a running rig's predictions as JSON Lines, until its file has finished or Ctrl-C."""
    from edge.cli.printing import print_lines, write_lines, write_table
    from edge.client.subscription import messages
    from edge.rows.writers import check_output

    topics = topic or ["prediction"]
    kinds = {name.partition("/")[0] for name in topics}
    is_table = out is not None and check_output(out, force) != "jsonl"
    if is_table and kinds not in ({"prediction"}, {"imu"}, {"marker"}):
        raise UsageError("A table holds predictions, IMU samples or markers alone. Use a .jsonl file.")
    stream = messages(endpoint, topics, latest=latest, keys=keys, notice=partial(echo, err=True))
    bodies = ({"topic": name, **body} if len(kinds) > 1 else body for name, body in islice(stream, count))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if out:
            (write_table if is_table else write_lines)(bodies, out, force, endpoint, topics)
        else:
            print_lines(bodies, fresh=latest and topics != ["marker"] and len(kinds) == 1)
