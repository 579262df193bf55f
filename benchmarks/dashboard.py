"""What the dashboard costs a rig of two simulated 1080p30 cameras and an IMU.

The browser is played by a client that asks as the page does, so that drawing takes no CPU from the rig.
"""

import argparse
import http.client
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from urllib.parse import urlsplit

import numpy as np
import psutil

from edge.runtime.client import messages
from edge.runtime.discovery import running_rigs
from edge.simulation.rig import FULL_HD, simulated_bench

PAGE_INTERVAL = 0.1
SETTLING = 3.0


@contextmanager
def running(config, *flags):
    ports = ("--publish", "tcp://127.0.0.1:*", "--control", "tcp://127.0.0.1:*")
    command = [sys.executable, "-m", "edge", "run", "--config", str(config), *ports, *flags]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not (found := [rig for rig in running_rigs() if rig.pid == process.pid]):
                if process.poll() is not None:
                    sys.exit(f"This failed: {' '.join(command)}")
                time.sleep(0.2)
            yield found[0]
        finally:
            process.terminate()


@contextmanager
def watching(url):
    done = threading.Event()

    def ask():
        with closing(http.client.HTTPConnection(url.netloc)) as connection:
            while not done.is_set():
                due = time.monotonic() + PAGE_INTERVAL
                connection.request("GET", f"/api/live?{url.query}")
                connection.getresponse().read()
                done.wait(due - time.monotonic())

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def stuck(url):
    """Beside the one that watches, a browser that asks for many pictures and reads none."""
    with watching(url), socket.create_connection((url.hostname, url.port)) as browser:
        browser.sendall(f"GET /api/live?{url.query} HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n".encode() * 200)
        yield


def measure(name, rig, seconds):
    time.sleep(SETTLING)
    supervisor = psutil.Process(rig.pid)
    processes = [supervisor, *supervisor.children(recursive=True)]
    before, start = {one.pid: sum(one.cpu_times()[:2]) for one in processes}, time.monotonic()
    latencies, frames, dashboard = [], {camera: set() for camera in rig.cameras}, None
    for topic, body in messages(rig.publish, ("prediction", "health"), timeout=30):
        if topic == "health":
            dashboard = body["processes"].get("dashboard", {}).get("pid")
        else:
            latencies.append(1000 * (time.monotonic() - body["captured"]))
            frames[body["camera"]].add(body["frame"])
        if (elapsed := time.monotonic() - start) > seconds:
            break
    cpu = {one.pid: (sum(one.cpu_times()[:2]) - before[one.pid]) / elapsed for one in processes}
    dropped = 1 - sum(map(len, frames.values())) / sum(max(seen) - min(seen) + 1 for seen in frames.values())
    median, worst = np.percentile(latencies, (50, 95))
    print(
        f"{name:<22}{sum(cpu.values()):>9.1%}{cpu.get(dashboard, 0):>11.1%}"
        f"{median:>8.1f} ms{worst:>8.1f} ms{dropped:>9.1%}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each case")
    seconds = parser.parse_args().seconds
    print("CPU is a share of one core. Latency is from capture to a subscriber.")
    print(f"{'':<22}{'all CPU':>9}{'dashboard':>11}{'median':>11}{'95%':>11}{'dropped':>9}")
    with simulated_bench(size=FULL_HD, motions=("yaw",)) as bench:
        with running(bench.config) as rig:
            measure("no dashboard", rig, seconds)
        with running(bench.config, "--dashboard", "--dashboard-address", "0") as rig:
            for name, browser in (
                ("unwatched", nullcontext),
                ("watched", watching),
                ("watched, one stuck", stuck),
            ):
                with browser(urlsplit(rig.dashboard)):
                    measure(name, rig, seconds)


if __name__ == "__main__":
    main()
