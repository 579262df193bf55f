"""Runs `edge ...` inside the test's own process, where its libraries are loaded already."""

import io
import os
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest.mock import patch

import pytest

from edge.cli import main


def edge_here(*arguments, code=0, cwd="."):
    """Like `edge_command`, for a command that ends by itself. A `code` of None accepts any."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        patch.object(sys, "argv", ["edge", *map(str, arguments)]),
        # A command tunes its process, which here must stay as it is.
        patch.dict(os.environ),
        patch("signal.signal"),
        patch("gc.freeze"),
        patch("gc.set_threshold"),
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    done = CompletedProcess(
        arguments, ended.value.code, *(text.buffer.getvalue().decode() for text in (out, err))
    )
    assert code in (None, done.returncode), done.stderr
    return done
