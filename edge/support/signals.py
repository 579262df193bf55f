"""Lets a command tidy up when it is told to stop."""

import signal
import sys


def exit_on_signals() -> None:
    """Make SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so that unfinished files are deleted."""
    for number in signal.Signals:
        # `nohup` asks for SIGHUP to be ignored.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
