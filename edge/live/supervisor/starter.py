"""Starts a run's processes: from the fork server on Linux, and as programs of their own elsewhere."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import psutil

from edge.live import allocator
from edge.live.fork_server import FORKED
from edge.live.plan import Plan, Process

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
_LOOK_AT_SERVER = 1.0  # seconds
_DYING = 2.0  # A driver can hold a process for longer than this, even after SIGKILL.

type Program = subprocess.Popen[bytes]


def _launch(module: str, *arguments: str, **streams: Any) -> Program:
    environment = {key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"}
    # A group of its own keeps Ctrl-C from it, and lets us kill it with whatever it has started.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        bufsize=0,
        env=environment | _ONE_THREAD | allocator.ENVIRONMENT,
        process_group=0 if os.name == "posix" else None,
        **streams,
    )


class Forked:
    """A process from the fork server, with the parts of Popen that we use. `pid` is 0 until it exists."""

    def __init__(self, server: Program, requests: socket.socket, name: str) -> None:
        self._server, self._told = server, b""
        self._news, news = socket.socketpair()
        self._news.setblocking(False)
        (stdin, to_stdin), (from_stdout, stdout) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(to_stdin, "wb", 0), os.fdopen(from_stdout, "rb", 0)
        self.returncode: int | None = None
        with news, suppress(OSError):  # If the server has just died, so has this process.
            socket.send_fds(requests, [name.encode()], [stdin, stdout, news.fileno()])
        os.close(stdin)
        os.close(stdout)

    @property
    def pid(self) -> int:
        if not self._told:
            self.poll()
        return int(self._told.split()[0]) if self._told else 0

    def poll(self) -> int | None:
        """The process and the server both hold the other end, so it closes when the process is gone."""
        with suppress(BlockingIOError):
            while self.returncode is None:
                if told := self._news.recv(64):
                    self._told += told
                    continue
                self._news.close()
                codes = self._told.split()[1:]
                self.returncode = int(codes[-1]) if codes else self._server.poll() or 1
        return self.returncode

    def withdraw(self) -> None:
        """If it has not been forked yet, it ends as soon as it is."""
        if not self.pid and self.returncode is None:
            self._news.shutdown(socket.SHUT_RD)
            self.poll()


def kill(process: Program | Forked) -> None:
    """With whatever it has started."""
    if isinstance(process, Forked):
        process.withdraw()
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            os.kill(process.pid, signal.SIGTERM)
        elif process.pid:
            os.killpg(process.pid, signal.SIGKILL)


def has_died(process: Program | Forked) -> bool:
    """Wait a little for one that was killed."""
    deadline = time.monotonic() + _DYING
    while process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.002)
    return process.poll() is not None


class Starter:
    """The run does not depend on the fork server: if that fails, another takes its place."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._next_look = plan, 0.0
        self._server: Program | None = None

    def start(self, process: Process) -> Program | Forked:
        if sys.platform != "linux" or process.worker not in FORKED:
            return _launch("edge.live.child", process.name, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return Forked(self._working_server(), self._requests, process.name)

    def watch(self) -> None:
        """A stuck server would keep a process's death from us, and a new one takes a while to load."""
        if self._server and time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _LOOK_AT_SERVER
            self._working_server()

    def close(self) -> None:
        if server := self._server:
            self._server = None
            kill(server)
            has_died(server)
            self._requests.close()

    def _working_server(self) -> Program:
        server = self._server
        if server and server.poll() is None and psutil.Process(server.pid).status() != psutil.STATUS_STOPPED:
            return server
        self.close()
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._requests.send(pickle.dumps(self._plan))
            self._server = _launch("edge.live.fork_server", stdin=theirs, stdout=subprocess.DEVNULL)
        return self._server
