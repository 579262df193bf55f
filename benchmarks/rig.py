"""What two 1080p30 cameras and the IMU cost while recording, against only decoding their JPEGs.

python benchmarks/rig.py

The devices are simulated, and feed the real drivers through pipes and a pseudo-terminal. Their own work and
the subscriber's are not counted. The recording takes about 1 GB of the temporary folder. Linux only.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from live_rig import anonymous_bytes, live_rig

from edge.capture.rig import CAMERAS
from edge.recording.reader import Recording
from edge.simulation.rig import FULL_HD, simulated_bench

START_UP = 2.0
FRAME_PERIOD = 1 / 30


def decoding_seconds(jpegs, rounds=3):
    """CPU seconds for each frame: full size, colour, one thread."""
    cv2.setNumThreads(1)
    began = time.thread_time()
    for jpeg in jpegs * rounds:
        cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    return (time.thread_time() - began) / (len(jpegs) * rounds)


def cpu_seconds(processes):
    return {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}


def cpu_of_ended_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def megabytes_alone(processes):
    """About the summed PSS if no other program, such as this one, had mapped the same libraries."""
    own, files = 0, Counter()
    for process in processes:
        own += anonymous_bytes(process)
        for mapping in process.memory_maps():
            files[mapping.path] = max(files[mapping.path], mapping.rss - mapping.anonymous)
    return (own + files.total()) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    heard = []

    def on_row(row):
        heard.append(
            (row["camera"], row["frame"], row["time"], time.monotonic() - row["captured"], row["status"])
        )

    with simulated_bench(size=FULL_HD) as bench, tempfile.TemporaryDirectory() as folder:
        jpegs = [jpeg for camera in CAMERAS for _, jpeg in bench.devices[camera].loop.items]
        decoding, earlier = decoding_seconds(jpegs), cpu_of_ended_children()
        path = Path(folder) / "rig.mcap"
        with live_rig(bench.config, "--record", path, on_row=on_row) as rig:
            time.sleep(START_UP)
            processes, began = rig.processes(), time.monotonic()
            before = cpu_seconds(processes)
            time.sleep(rig.info.origin.monotonic + seconds - began)
            after, steady = cpu_seconds(processes), time.monotonic() - began
            ended = time.monotonic() - rig.info.origin.monotonic
            memory = {name: process.memory_full_info().pss / 1e6 for name, process in processes.items()}
            alone = megabytes_alone(processes.values())
            code = rig.stop()
        if code:
            sys.exit("edge run failed.")
        total, frames = cpu_of_ended_children() - earlier, Recording(path).frames
        decoding = (decoding + decoding_seconds(jpegs)) / 2

    print(f"\n{'process':18}{'% of a core':>12}{'PSS, MB':>10}")
    for name in processes:
        print(f"{name:18}{100 * (after[name] - before[name]) / steady:12.1f}{memory[name]:10.0f}")
    print(f"\n{frames} frames recorded in {seconds:g} s, {np.mean(list(map(len, jpegs))) / 1e3:.0f} kB each")
    print(f"cv2.imdecode: {decoding * 1e3:.2f} ms a frame. edge run: {total:.1f} s of CPU")
    running = (sum(after.values()) - sum(before.values())) / steady / (decoding * frames / ended)
    print(f"CPU over decoding: {total / (decoding * frames):.2f} with start-up, {running:.2f} once running")
    rows = [row for row in heard if START_UP < row[2] < ended]
    for camera in CAMERAS:
        numbers = {number for name, number, *_ in rows if name == camera}
        span = max(numbers) - min(numbers) + 1
        print(f"{camera}: {span - len(numbers)} of {span} frames dropped after the first {START_UP:g} s")
    if (handled := len({row[:2] for row in heard}) / frames) < 0.995:
        print(f"Only {handled:.1%} of the frames were processed, so the CPU figures are too low")
    print(f"{np.mean([row[4] == 'ok' for row in rows]):.1%} of rows are ok")
    ages = np.array([row[3] for row in rows])
    median, worst = np.percentile(ages, [50, 99]) * 1e3
    timely = np.mean(ages <= FRAME_PERIOD)
    print(f"Latency: median {median:.1f} ms, 99th percentile {worst:.1f} ms, {timely:.1%} within 33 ms")
    print(f"Summed PSS: {sum(memory.values()):.0f} MB; about {alone:.0f} MB if no other program shared it")


if __name__ == "__main__":
    main()
