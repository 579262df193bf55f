"""The entry point of every process but the supervisor, which holds the pipes to its stdin and stdout."""

import gc
import os
import pickle
import shutil
import signal
import sys
import threading
import time
from importlib import import_module
from pathlib import Path

import zmq

from edge.errors import EdgeError, UsageError
from edge.live.node import Node
from edge.support.files import explain

MAX_LAST_WORDS = 4000  # Less than a pipe holds, so writing them cannot block.


def _die_with_supervisor(node: Node) -> None:
    """Stdin closes when the supervisor is gone, however it went."""
    os.read(0, 1)
    node.ended = bool(node.grace)
    shutil.rmtree(node.plan.folder, ignore_errors=True)
    time.sleep(node.grace)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)  # Our own group, which also holds a camera's command.
    os._exit(1)


def _describe(error: Exception, name: str) -> str:
    if isinstance(error, EdgeError | OSError):
        return explain(error) if isinstance(error, OSError) else str(error)
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}, line {place.lineno}"
    return f"The {name} process failed with {type(error).__name__}: {error} ({where})."


def ignore_stop_signals() -> None:
    """The supervisor stops us in order. A handler, because a camera's command would inherit SIG_IGN."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)


def run(name: str) -> int:
    """Gives the exit code."""
    gc.disable()  # until Node.start: it only slows the imports, and so every restart
    ignore_stop_signals()
    last_words = os.dup(1)
    os.dup2(2, 1)
    try:
        launch = pickle.loads(bytes.fromhex(sys.stdin.readline()))  # Only our parent writes to this pipe.
        node = Node(launch)
        threading.Thread(target=_die_with_supervisor, args=(node,), daemon=True).start()
        import_module(f"edge.live.workers.{node.process.worker}").main(node)
        node.close()
        zmq.Context.instance().destroy(0)
    except Exception as error:
        os.write(last_words, _describe(error, name).encode(errors="replace")[:MAX_LAST_WORDS])
        return 2 if isinstance(error, UsageError) else 1
    return 0


if __name__ == "__main__":
    os._exit(run(sys.argv[1]))  # Libraries' threads and exit handlers must not hold up the end.
