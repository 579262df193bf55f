"""What the dashboard costs a rig of two simulated 1080p30 cameras and an IMU.

The browser is played by a client that asks as the page does, so that drawing takes no CPU from the rig.
"""

import argparse
import http.client
import socket
import subprocess
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from urllib.parse import urlsplit

import numpy as np
from live_rig import live_rig
from rig import cpu_seconds

from edge.simulation.rig import FULL_HD, simulated_bench

PAGE_INTERVAL = 0.1
SETTLING = 3.0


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


def measure(name, rig, heard, seconds):
    time.sleep(SETTLING)
    processes, start = rig.processes(), time.monotonic()
    before = cpu_seconds(processes)
    heard.clear()
    time.sleep(seconds)
    rows, after, elapsed = list(heard), cpu_seconds(processes), time.monotonic() - start
    cpu = {process: (after[process] - before[process]) / elapsed for process in processes}
    frames = [{frame for seen_by, frame, _ in rows if seen_by == camera} for camera in rig.info.cameras]
    dropped = 1 - sum(map(len, frames)) / sum(max(seen) - min(seen) + 1 for seen in frames)
    latencies = [1000 * latency for *_, latency in rows]
    median, worst = np.percentile(latencies, (50, 95))
    print(
        f"{name:<22}{sum(cpu.values()):>9.1%}{cpu.get('dashboard', 0):>11.1%}"
        f"{median:>8.1f} ms{worst:>8.1f} ms{dropped:>9.1%}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each case")
    seconds = parser.parse_args().seconds
    print("CPU is a share of one core. Latency is from capture to a subscriber.")
    print(f"{'':<22}{'all CPU':>9}{'dashboard':>11}{'median':>11}{'95%':>11}{'dropped':>9}")
    heard = []

    def on_row(row):
        heard.append((row["camera"], row["frame"], time.monotonic() - row["captured"]))

    browsers = {"unwatched": nullcontext, "watched": watching, "watched, one stuck": stuck}
    with simulated_bench(size=FULL_HD, motions=("yaw",)) as bench:
        start = partial(live_rig, bench.config, on_row=on_row, stderr=subprocess.DEVNULL)
        with start() as rig:
            measure("no dashboard", rig, heard, seconds)
            rig.stop()
        with start("--dashboard", "--dashboard-address", "0") as rig:
            for name, browser in browsers.items():
                with browser(urlsplit(rig.info.dashboard)):
                    measure(name, rig, heard, seconds)
            rig.stop()


if __name__ == "__main__":
    main()
