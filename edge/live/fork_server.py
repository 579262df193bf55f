"""On Linux, the process that loads the stages' libraries once, and forks the run's processes from itself.

They then share that memory, and one that fails is back at once. Its stdin is a socket, on which the
supervisor sends the plan, and then a request for each process: its name, with three descriptors. They are
its stdin, its stdout, and a socket that is told its pid and later its exit code, one number a line.
"""

import ctypes
import gc
import os
import pickle
import select
import shutil
import signal
import socket
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from edge.live import child
from edge.live.allocator import release_free_memory
from edge.live.plan import Plan, processes

# The others have libraries of their own, and load them while this process loads these.
FORKED = ("camera", "imu", "tracking", "features", "identity", "classification", "recorder")
_LONGEST_MESSAGE = 2**18
_PR_SET_PDEATHSIG = 1


def _preload(plan: Plan) -> None:
    with suppress(Exception):  # The process that needs it fails in the same way, and says why.
        for worker in {process.worker for process in processes(plan).values()}.intersection(FORKED):
            import_module(f"edge.live.workers.{worker}")
        import_module("edge.live.warm_up").load_shared_parts(plan.settings)
    gc.collect()
    gc.freeze()  # A collection writes to every object that it walks, which would end the sharing.
    release_free_memory()


def _leave(plan: Plan) -> NoReturn:
    """The supervisor is gone. The forked processes find that out by themselves."""
    shutil.rmtree(plan.folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)  # Our own group, which also holds a download.
    os._exit(1)


def _tell(news: int, number: int) -> None:
    os.write(news, b"%d\n" % number)


def _become_child(name: str, stdin: int, stdout: int, news: int, unused: list[int]) -> NoReturn:
    code = 1
    try:
        os.setpgid(0, 0)
        _tell(news, os.getpid())  # This fails if the supervisor no longer wants the process.
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGUSR1):
            signal.signal(number, signal.SIG_DFL)
        os.dup2(stdin, 0)
        os.dup2(stdout, 1)
        for descriptor in (stdin, stdout, *unused):
            os.close(descriptor)
        with suppress(OSError):
            Path("/proc/self/comm").write_text(name)  # for `top`, since all have our command line
        code = child.run(name)
        _tell(news, code)  # in case we have been killed meanwhile
    finally:
        os._exit(code)


def _reap(running: dict[int, int]) -> None:
    for pid in list(running):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            with suppress(OSError):
                _tell(running[pid], os.waitstatus_to_exitcode(status))
            os.close(running.pop(pid))


def main() -> None:
    gc.disable()
    child.ignore_stop_signals()
    requests = socket.socket(fileno=0)
    plan = pickle.loads(requests.recv(_LONGEST_MESSAGE))  # Only our parent writes to this socket.
    # A signal, since a first start compiles for a while, and a thread that watched would be in fork's way.
    signal.signal(signal.SIGUSR1, lambda *_: _leave(plan))
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGUSR1))
    _preload(plan)
    woken, wake = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    running: dict[int, int] = {}
    while True:
        if woken in select.select([woken, requests.fileno()], [], [])[0]:
            os.read(woken, 64)
            _reap(running)
            continue
        name, descriptors, *_ = socket.recv_fds(requests, _LONGEST_MESSAGE, 3)
        if not name:
            _leave(plan)
        stdin, stdout, news = descriptors
        if not (pid := os.fork()):
            _become_child(name.decode(), stdin, stdout, news, [woken, wake, *running.values()])
        running[pid] = news
        os.close(stdin)
        os.close(stdout)


if __name__ == "__main__":
    main()
