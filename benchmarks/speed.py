"""Frame, File and start-up, each beside MediaPipe's Face Landmarker. Run on a quiet Linux machine."""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2

import edge
from edge.capture.images import pixels_of
from edge.messages import Frame
from edge.simulation.head import build_head
from edge.simulation.pictures import find_portrait
from edge.simulation.take import FPS, SimulatedTake, Staging

HERE = Path(__file__).parent
HD = (1280, 720)
EDGE = Path(sys.executable).with_name("edge")
# As users run it: bytecode cached, and thread pools left to their defaults.
ENVIRONMENT = {
    k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE" and "NUM_THREADS" not in k
}


def write_video(path, frames, rate, count):
    """720p H.264, with `frames` played forwards and backwards until it has `count`."""
    planes = [frame.reformat(*HD, "yuv420p").to_ndarray() for frame in frames]
    with av.open(path, "w") as out:
        stream = out.add_stream("libx264", rate, {"preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = HD
        for each in itertools.islice(itertools.cycle(planes + planes[::-1]), count):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(each, "yuv420p")))
        out.mux(stream.encode())
    return path


def write_720p(source, path, count):
    with av.open(source) as clip:
        return write_video(path, clip.decode(video=0), clip.streams.video[0].average_rate, count)


def write_restless(person, path, count):
    """A simulated diagonal take in the fixed camera: the head swings out and back every 1.5 s, and smiles."""
    rest, smile = (find_portrait(cv2.imread(person / f"{look}_front.jpg")) for look in ("neutral", "smiling"))
    staging = Staging(HD)
    head = build_head(rest, smile, staging.random(person.name))
    messages = SimulatedTake(head, person.name, "happiness", "diagonal", staging).messages()
    frames = [
        pixels_of(each) for each in messages if isinstance(each, Frame) and each.stamp.camera == "fixed"
    ]
    return write_video(path, [av.VideoFrame.from_ndarray(each, "bgr24") for each in frames], FPS, count)


def run(*command):
    done = subprocess.run(
        list(map(str, command)), env=ENVIRONMENT, capture_output=True, text=True, check=True
    )
    return done.stdout


def wall(*command):
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def side_by_side(rounds, **timers):
    """Median seconds of each timer, taking turns so that all meet the same noise."""
    times = [[timer() for timer in timers.values()] for _ in range(rounds)]
    return dict(zip(timers, map(statistics.median, zip(*times, strict=True)), strict=True))


def frame(title, peer, video, rounds):
    with av.open(video) as clip:
        frames = [(each.to_ndarray(format="bgr24"), each.time) for each in clip.decode(video=0)]

    def ours(**flags):
        edge.Pipeline(**flags).process(*frames[0])  # loads the compiled code
        pipeline, start = edge.Pipeline(**flags), time.perf_counter()
        rows = [row for pixels, at in frames for row in pipeline.process(pixels, at)]
        assert all(row["faces"] == 1 for row in rows)
        return time.perf_counter() - start

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    cv2.setNumThreads(1)
    took = side_by_side(
        rounds, peer=lambda: float(run(*peer("frames"), video)), one=lambda: ours(faces=1), default=ours
    )
    os.sched_setaffinity(0, cores)
    each = {name: f"{1000 * seconds / len(frames):.2f} ms" for name, seconds in took.items()}
    print(
        f"Frame, {title}: peer {each['peer']}; --faces 1 {each['one']}, "
        f"{took['peer'] / took['one']:.2f} times its speed;"
    )
    print(f"       default {each['default']}, {took['peer'] / took['default']:.2f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--peer-python", default=HERE.parent / ".peer/bin/python")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=["frame", "file", "start"])
    given = parser.parse_args()
    clip = given.data / "video/sad-then-happy.mp4"

    def peer(job):
        return given.peer_python, HERE / "peer.py", job, given.data.parent / "peers/face_landmarker.task"

    with tempfile.TemporaryDirectory() as scratch:
        out = ("--out", Path(scratch, "rows.csv"), "--force")
        if given.only in (None, "frame"):
            frame(clip.stem, peer, write_720p(clip, Path(scratch, "short.mp4"), 300), given.rounds)
            restless = write_restless(given.data / "london/003", Path(scratch, "restless.mp4"), 300)
            frame("a simulated head that never rests", peer, restless, given.rounds)
        if given.only in (None, "file"):
            video = write_720p(clip, Path(scratch, "long.mp4"), 3000)
            took = side_by_side(
                given.rounds,
                peer=lambda: wall(*peer("file"), video),
                ours=lambda: wall(EDGE, "analyze", video, *out),
            )
            print(
                f"File: peer {took['peer']:.1f} s, ours {took['ours']:.1f} s, "
                f"{took['peer'] / took['ours']:.2f} times its speed"
            )
        if given.only in (None, "start"):
            photo = given.data / "london/001/smiling_front.jpg"
            took = side_by_side(
                4 * given.rounds + 1,
                imports=lambda: wall(sys.executable, "-c", "import numpy, cv2"),
                help=lambda: wall(EDGE, "--help"),
                peer=lambda: wall(*peer("photo"), photo),
                ours=lambda: wall(EDGE, "analyze", photo, *out),
            )
            print(
                f"edge --help: {took['help']:.3f} s, "
                f"{took['help'] / took['imports']:.2f} of importing numpy and cv2"
            )
            print(
                f"One photo: {took['ours']:.2f} s, "
                f"{took['ours'] / took['peer']:.2f} of the peer's {took['peer']:.2f} s"
            )


if __name__ == "__main__":
    main()
