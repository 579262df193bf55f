"""The entry point of every process but the supervisor, which holds the pipes to its stdin and stdout."""

import gc
import os
import pickle
import shutil
import signal
import sys
import threading
from pathlib import Path
from pkgutil import resolve_name

import zmq

from edge.errors import EdgeError, UsageError
from edge.live.node import Node

MAX_LAST_WORDS = 4000  # Less than a pipe holds, so writing them cannot block.


def _die_with_supervisor(folder: str) -> None:
    """Stdin closes when the supervisor is gone, however it went."""
    os.read(0, 1)
    shutil.rmtree(folder, ignore_errors=True)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)  # Our own group, which also holds a camera's command.
    os._exit(1)


def _describe(error: Exception) -> str:
    if isinstance(error, EdgeError | OSError):
        return str(error)
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}, line {place.lineno}"
    return f"The {sys.argv[1]} process failed with {type(error).__name__}: {error} ({where})."


def main() -> None:
    gc.disable()  # until Node.start: it only slows the imports, and so every restart
    # The supervisor stops us in order. A handler, because a camera's command would inherit SIG_IGN.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    last_words = os.dup(1)
    os.dup2(2, 1)
    code = 0
    try:
        launch = pickle.loads(bytes.fromhex(sys.stdin.readline()))  # Only our parent writes to this pipe.
        threading.Thread(target=_die_with_supervisor, args=(launch.plan.folder,), daemon=True).start()
        node = Node(launch)
        resolve_name(node.process.main)(node)
        node.close()
        zmq.Context.instance().destroy(0)
    except Exception as error:
        os.write(last_words, _describe(error).encode(errors="replace")[:MAX_LAST_WORDS])
        code = 2 if isinstance(error, UsageError) else 1
    os._exit(code)  # Libraries' threads and exit handlers must not hold up the end.


if __name__ == "__main__":
    main()
