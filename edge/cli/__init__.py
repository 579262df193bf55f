"""The `edge` command. Each subcommand is a module with a Typer `app`, imported only when it runs."""

import gc
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from edge import __version__
from edge.errors import EdgeError, UsageError
from edge.support.library_caches import gather_library_caches
from edge.support.signals import exit_on_signals

COMMANDS = {
    "analyze": "Read expressions from videos, recordings, images or folders.",
    "run": "Run the live processes on a camera, a rig, a file or a recording.",
    "subscribe": "Print a running rig's predictions.",
    "demo": "Run the simulated rig for a short while.",
    "protocol": "Guide a participant through the 42 takes and record them.",
    "recording": "Look into, mend or unpack a recording.",
    "review": "Play a video or recording with its results, in a browser.",
    "summarize": "One row for each video, take or trial.",
    "simulate": "Write simulated twin-camera takes from pictures of faces.",
    "evaluate": "Run the papers' experiments, or score one model.",
    "train": "Train a classifier on your own data.",
    "calibrate": "Save a person's resting face.",
    "identity": "Keep a gallery of participants.",
    "models": "Fetch the face-finding networks ahead of time.",
    "keys": "Make the keys that subscribers on other machines need.",
    "doctor": "Check the models, the devices and this machine's speed.",
}


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        command = typer.main.get_command(import_module(f"edge.cli.{cmd_name}").app)
        command.name = cmd_name
        return command

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


def new_app(**options: Any) -> typer.Typer:
    """Plain help and plain errors: they start fast and read the same in a log."""
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, **options)


app = new_app(cls=_Commands, no_args_is_help=True)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"edge {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Facial expressions from video that stay right while the head moves."""


def main() -> None:
    # Our matrices and pictures are small: these thread pools would only spin beside the decoder.
    for pool in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(pool, "1")
    # Our own MAX_PIXELS decides. Matched by its text, so that Pillow need not be imported.
    warnings.filterwarnings("ignore", r"Image size \(\d+ pixels\) exceeds limit")
    gc.set_threshold(50_000)  # at the default, collecting is a tenth of the time that imports take
    exit_on_signals()
    gather_library_caches()
    try:
        app(prog_name="edge")
    except (EdgeError, OSError) as error:
        from edge.support.files import explain

        print(f"edge: {explain(error) if isinstance(error, OSError) else error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        gc.freeze()  # or Python would walk every imported library again on its way out
