"""Times each interface on a small input and one ten times as large, to show what grows."""

import argparse
import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
from skimage.data import astronaut
from speed import EDGE, ENVIRONMENT, run

HEAD = astronaut()[20:220, 125:325, ::-1]
# Through a small process, since a child's peak starts at its parent's.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
LIBRARY = "import edge, sys; sum(1 for row in edge.analyze(sys.argv[1]))"


def measure(*command):
    """Wall seconds, and the peak memory in MB of the largest process."""
    start = time.perf_counter()
    peak = run(sys.executable, "-S", "-c", PEAK, *command)
    return time.perf_counter() - start, int(peak) / 1024


def film(name, frames, faces=1, size=(1280, 720)):
    """H.264 of heads that drift and tilt."""
    path, side = Path(f"{name}-{frames}.mp4"), size[1] // 3
    head = cv2.resize(HEAD, (side, side))
    with av_writer(path, size) as write:
        for number in range(frames):
            frame, sway = np.full((size[1], size[0], 3), 120, np.uint8), np.sin(number / 15)
            tilted = cv2.warpAffine(
                head, cv2.getRotationMatrix2D((side / 2, side / 2), 12 * sway, 1), (side, side)
            )
            for face in range(faces):
                x, y = (
                    int(side * (0.2 + 1.25 * (face % 4) + 0.15 * sway)),
                    int(side * (0.3 + 1.3 * (face // 4))),
                )
                frame[y : y + side, x : x + side] = tilted
            write(frame)
    return path


@contextmanager
def av_writer(path, size):
    with av.open(path, "w") as out:
        stream = out.add_stream("libx264", 30, {"preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = size
        yield lambda frame: out.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        out.mux(stream.encode())


def photos(data, count):
    folder = Path(f"photos-{count}")
    folder.mkdir()
    pictures = itertools.cycle(sorted((data / "london").glob("*/*_front.jpg")))
    for number in range(count):
        shutil.copy(next(pictures), folder / f"{number}.jpg")
    return folder


def labels(data, people):
    path = Path(f"labels-{people}.csv")
    rows = [
        f"{person / f'{look}_front.jpg'},{person.name},{expression}\n"
        for person in sorted((data / "london").glob("*/"))[:people]
        for look, expression in (("neutral", "neutral"), ("smiling", "happiness"))
    ]
    path.write_text("path,subject,expression\n" + "".join(rows))
    return path


def subscribed(video):
    """A run with a subscriber beside it, until the subscriber has printed every row."""
    endpoint = f"ipc://{Path.cwd()}/stream"
    rig = subprocess.Popen(
        [EDGE, "run", video, "--fast", "--publish", endpoint], env=ENVIRONMENT, stderr=subprocess.DEVNULL
    )
    took = measure(EDGE, "subscribe", endpoint)
    rig.wait()
    return took


def cases(data):
    """Name, unit, the small size, and how to measure a size. Later cases use what earlier ones wrote."""

    def edge(*arguments):
        return measure(EDGE, *arguments)

    def analyze(given, *flags):
        return edge("analyze", given, "--out", "rows.csv", "--force", *flags)

    def enrolled(count):
        for person in sorted((data / "london").glob("*/"))[:count]:
            edge(
                "identity",
                "enroll",
                person.name,
                person / "neutral_front.jpg",
                "--gallery",
                f"gallery-{count}",
            )
        return analyze("one-150.mp4", "--gallery", f"gallery-{count}")

    def simulated(seconds):
        one = ("--motions", "yaw", "--expressions", "happiness", "--seconds", seconds)
        return edge("simulate", labels(data, 1), "--out", f"takes-{seconds}", *one)

    def take(seconds):
        return next(Path(f"takes-{seconds}").glob("*.mcap"))

    study = ("--registration", "mesh", "--features", "lbp")
    yield "analyze, one face", "frames", 150, lambda n: analyze(film("one", n))
    yield "analyze, no face", "frames", 60, lambda n: analyze(film("none", n, faces=0))
    yield "analyze, eight faces", "frames", 30, lambda n: analyze(film("eight", n, faces=8))
    yield "analyze, 4K", "frames", 20, lambda n: analyze(film("4k", n, size=(3840, 2160)))
    yield "analyze, photos", "photos", 100, lambda n: analyze(photos(data, n))
    yield (
        "analyze to Parquet",
        "frames",
        150,
        lambda n: edge("analyze", f"one-{n}.mp4", "--out", f"{n}.parquet"),
    )
    yield "analyze --overlay", "frames", 150, lambda n: analyze(f"one-{n}.mp4", "--overlay", f"drawn-{n}.mp4")
    yield "summarize a video", "frames", 150, lambda n: edge("summarize", f"one-{n}.mp4")
    yield (
        "calibrate",
        "frames",
        150,
        lambda n: edge("calibrate", f"one-{n}.mp4", "--out", f"rest-{n}.npz", "--allow-smile"),
    )
    yield "library", "frames", 150, lambda n: measure(sys.executable, "-c", LIBRARY, f"one-{n}.mp4")
    yield (
        "run --fast",
        "frames",
        150,
        lambda n: edge("run", f"one-{n}.mp4", "--fast", "--publish", "tcp://127.0.0.1:*"),
    )
    yield "subscribe to that", "rows", 150, lambda n: subscribed(f"one-{n}.mp4")
    yield "analyze --gallery", "people", 1, enrolled
    yield "simulate", "seconds", 2, simulated
    yield "analyze, recording", "seconds", 2, lambda n: analyze(take(n))
    yield "recording info", "seconds", 2, lambda n: edge("recording", "info", take(n))
    yield (
        "recording recover",
        "seconds",
        2,
        lambda n: edge("recording", "recover", take(n), "--out", f"{n}.mcap"),
    )
    yield (
        "recording export",
        "seconds",
        2,
        lambda n: edge("recording", "export", take(n), "--out", f"export-{n}"),
    )
    yield (
        "evaluate",
        "people",
        7,
        lambda n: edge("evaluate", labels(data, n), "--out", f"report-{n}", *study, "--cache", f"cache-{n}"),
    )
    yield (
        "train",
        "people",
        7,
        lambda n: edge("train", labels(data, n), "--out", f"{n}.onnx", *study, "--cache", f"train-{n}"),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data.resolve()
    print("| Interface | Small | Seconds | MB | Ten times: seconds | MB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        measure(EDGE, "analyze", film("warm", 20))  # compiles
        for name, unit, size, timed in cases(data):
            figures = " | ".join(
                f"{seconds:.1f} | {peak:.0f}" for seconds, peak in map(timed, (size, 10 * size))
            )
            print(f"| {name} | {size} {unit} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
