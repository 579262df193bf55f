"""What the benchmarks of the live rig share: `edge run` as a command, and a subscriber beside it."""

import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from edge.capture.rig import CAMERAS
from edge.client.subscription import messages
from edge.live.discovery import running_rigs
from edge.simulation.rig import simulated_bench

EDGE = [sys.executable, "-m", "edge"]
ANY_PORTS = ["--publish", "tcp://127.0.0.1:*", "--control", "tcp://127.0.0.1:*"]


def add_camera_flags(parser, size):
    parser.add_argument("--size", type=int, nargs=2, default=size, metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--fps", type=int, default=30, choices=(5, 6, 10, 15, 30))


@contextmanager
def bench_of(arguments):
    """The simulated devices, with the cameras that the flags ask for."""
    with simulated_bench(size=tuple(arguments.size)) as bench:
        for camera in CAMERAS:
            loop = bench.devices[camera].loop
            loop.items = loop.items[:: 30 // arguments.fps]
        yield bench


def anonymous_bytes(process):
    """Its memory but for mapped files. A page that forked processes share is divided between them."""
    rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
    return 1024 * int(re.search(r"Pss_Anon: +(\d+)", rollup)[1])


def wait_for(condition, seconds):
    """The first true value of `condition`, or None after so many seconds."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return value or None


class LiveRig:
    """`on_row` gets each row of the public stream as it arrives. `health` is the latest."""

    def __init__(self, process, on_row):
        self.process, self.health = process, None

        def found():
            if process.poll() is not None:
                sys.exit("edge run ended before it began.")
            return next((rig for rig in running_rigs() if rig.pid == process.pid), None)

        self.info = wait_for(found, 900)
        threading.Thread(target=self._listen, args=(on_row,), daemon=True).start()
        wait_for(lambda: self.health, 60)

    def _listen(self, on_row):
        for topic, body in messages(self.info.publish, ("prediction", "health")):
            if topic == "health":
                self.health = body
            else:
                on_row(body)

    def processes(self):
        """Every process that is running, by name."""
        found = {"supervisor": self.process}
        for child in self.process.children():
            with suppress(psutil.NoSuchProcess):
                found |= {"fork server": child} if "edge.live.fork_server" in child.cmdline() else {}
        for name, process in self.health["processes"].items():
            with suppress(psutil.NoSuchProcess):
                found |= {name: psutil.Process(process["pid"])} if process["pid"] else {}
        return found

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


@contextmanager
def live_rig(config, *flags, on_row, **options):
    command = [*EDGE, "run", "--config", config, *ANY_PORTS, *flags]
    with psutil.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield LiveRig(process, on_row)
        finally:
            if process.poll() is None:
                process.kill()
