"""Failures that the user can act on. The command prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class EdgeError(Exception):
    """The work failed, and the message names the cause. Exit code 1."""


class UsageError(EdgeError, ValueError):
    """The request itself is wrong. Exit code 2."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Word a complaint about a name, with the nearest valid one."""
    choices = list(valid)
    nearest = get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {kind} {name!r}.{hint} Valid: {', '.join(choices)}."
