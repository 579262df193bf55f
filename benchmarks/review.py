"""How soon `edge review` shows a long recording in Chromium, how fast it seeks, and its memory.

Each recording is one simulated take of two cameras and an IMU, with its rows, over and over.
"""

import argparse
import itertools
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright
from skimage.data import astronaut

import edge
from edge.messages import Control, Frame, Origin
from edge.recording.header import Header
from edge.recording.writer import RecordingWriter
from edge.simulation.head import build_head
from edge.simulation.pictures import find_portrait
from edge.simulation.take import FPS, SimulatedTake, Staging

SEEKS = 30
HEADER = Header(Origin(0, 1.8e9), ("helmet", "fixed"), imu=True, simulated=True)
# Gives the milliseconds from moving the slider until the pictures and values have changed.
SEEK = """share => new Promise((done) => {
    const [slider, began] = [document.querySelector("[type=range]"), performance.now()];
    const watcher = new MutationObserver(() => (watcher.disconnect(), done(performance.now() - began)));
    watcher.observe(document.querySelector(".time"), {childList: true});
    slider.value = share * slider.max;
    slider.dispatchEvent(new Event("input"));
})"""


def one_take(folder, staging):
    portrait = find_portrait(astronaut()[..., ::-1].copy(), None)
    head = build_head(portrait, portrait, staging.random("astronaut"))
    messages = list(SimulatedTake(head, "astronaut", "happiness", "yaw", staging).messages())
    with RecordingWriter(folder / "take.mcap", HEADER) as writer:
        for message in messages:
            writer.write(message)
    return messages, {(row["camera"], row["frame"]): row for row in edge.analyze(folder / "take.mcap")}


def write_long(path, messages, rows, seconds, minutes):
    with RecordingWriter(path, HEADER) as writer:
        for lap, message in itertools.product(range(round(60 * minutes / seconds)), messages):
            start = lap * seconds
            if message is messages[0] and lap % 10 == 0:
                writer.write(Control(start, "mark", {"text": f"trial {lap // 10}"}))
            if not isinstance(message, Frame):
                writer.write(replace(message, time=start + message.time))
                continue
            old = message.stamp
            stamp = replace(old, frame=round(start * FPS) + old.frame, time=start + old.time)
            writer.write(replace(message, stamp=stamp))
            row = rows[old.camera, old.frame] | {"frame": stamp.frame}
            writer.write_json(f"prediction/{stamp.camera}", stamp.time, row)


def seeks(page):
    times = [page.evaluate(SEEK, random.random()) for _ in range(SEEKS)]
    return f"median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"


def measure(path, page):
    began = time.monotonic()
    command = [sys.executable, "-m", "edge", "review", path, "--dashboard-address", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            page.goto(process.stderr.readline().split()[-1])
            page.locator(".camera h2 small").first.wait_for()
            print(f"  from the command to the first frame: {time.monotonic() - began:.1f} s")
            print(f"  seeks, at once: {seeks(page)}")
            page.get_by_text("Results as recorded", exact=True).wait_for(timeout=0)
            print(f"  the whole timeline is drawn by: {time.monotonic() - began:.1f} s")
            print(f"  seeks, after that: {seeks(page)}")
            print(f"  the command's memory: {psutil.Process(process.pid).memory_info().rss / 1e6:.0f} MB")
        finally:
            process.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, nargs="+", default=[6, 60])
    parser.add_argument("--size", type=int, nargs=2, default=Staging.size, help="of each camera, in pixels")
    parser.add_argument("--folder", help="for the recordings, which take several GB an hour")
    asked = parser.parse_args()
    staging = Staging(tuple(asked.size))
    random.seed(0)
    with tempfile.TemporaryDirectory(dir=asked.folder) as folder, sync_playwright() as playwright:
        messages, rows = one_take(Path(folder), staging)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for minutes in asked.minutes:
            write_long(path := Path(folder, "long.mcap"), messages, rows, staging.seconds, minutes)
            os.sync()  # or the disk would still be busy writing it
            print(f"{minutes:g} minutes, {path.stat().st_size / 1e9:.2f} GB", flush=True)
            with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
                page.set_default_timeout(120_000)
                measure(path, page)
            path.unlink()


if __name__ == "__main__":
    main()
