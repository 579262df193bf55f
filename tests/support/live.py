"""Runs `edge run` as a user would, and listens to it."""

import json
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress

import psutil

from edge.client.subscription import messages
from edge.errors import EdgeError
from edge.live.discovery import running_rigs
from tests.conftest import EDGE

ANY_PORT = "tcp://127.0.0.1:*"
ANY_PORTS = ("--publish", ANY_PORT, "--control", ANY_PORT)


def until(condition, seconds=120):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return value


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def started(*command, **options):
    with subprocess.Popen([*map(str, command)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Run:
    """`heard` is the whole stream since the run began, as (topic, body)."""

    def __init__(self, process, log):
        self.process, self._log, self.heard = process, log, []
        self.info = self.until(lambda: next((rig for rig in running_rigs() if rig.pid == process.pid), None))
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with suppress(EdgeError):
            for message in messages(self.info.stream, timeout=60):
                self.heard.append(message)

    @property
    def stderr(self):
        with open(self._log.name) as log:
            return log.read()

    def until(self, condition):
        def checked():
            assert self.process.poll() is None, self.stderr
            return condition()

        return until(checked)

    def bodies(self, topic, since=0):
        return [body for name, body in self.heard[since:] if name.startswith(topic)]

    def next(self, topic, wanted=lambda body: True):
        """The first such message from now on."""
        since = len(self.heard)
        return self.until(lambda: next(filter(wanted, self.bodies(topic, since)), None))

    def fresh_row(self, camera, wanted=lambda row: row["status"] == "ok"):
        now = time.monotonic()
        return self.next(f"prediction/{camera}", lambda row: row["captured"] > now and wanted(row))

    def health_of(self, name, wanted=lambda process: process["state"] == "running"):
        return self.next("health", lambda health: wanted(health["processes"][name]))["processes"][name]

    def end(self, number, code=0):
        self.process.send_signal(number)
        assert self.process.wait(120) == code, self.stderr
        assert "Traceback" not in self.stderr


@contextmanager
def running(*arguments, **options):
    with (
        tempfile.NamedTemporaryFile() as log,
        started(*EDGE, "run", *ANY_PORTS, *arguments, stderr=log, **options) as process,
    ):
        yield Run(process, log)
