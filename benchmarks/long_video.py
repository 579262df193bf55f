"""`edge analyze` on a video and on one ten times as long: peak memory and time per frame. Linux only."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import av
from speed import EDGE, ENVIRONMENT, write_720p

ALLOWED = 1.1
TIMES = 10


def repeat(source, path, times):
    """The same packets again and again, so that both videos cost the same to decode."""
    with av.open(source) as clip, av.open(path, "w") as out:
        stream = out.add_stream_from_template(clip.streams.video[0])
        length = clip.streams.video[0].duration
        for turn in range(times):
            clip.seek(0)
            for packet in clip.demux(video=0):
                if packet.size:
                    packet.pts, packet.dts = packet.pts + turn * length, packet.dts + turn * length
                    packet.stream = stream
                    out.mux(packet)
    return path


def measure(*arguments):
    """A command's seconds and peak megabytes. The kernel's `maxrss` would count this process's too."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([EDGE, *arguments], env=ENVIRONMENT) as process:
        while process.poll() is None:
            with suppress(OSError, TypeError):  # it has just ended
                peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
            time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--frames", type=int, default=2000, help="of the shorter video")
    given = parser.parse_args()
    clip = given.data / "video/sad-then-happy.mp4"
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "rows.csv")
        one = write_720p(clip, Path(scratch, "one.mp4"), 1)
        short = write_720p(clip, Path(scratch, "short.mp4"), given.frames)
        long = repeat(short, Path(scratch, "long.mp4"), TIMES)
        start_up = min(measure("analyze", one, "--out", out, "--force")[0] for _ in range(3))
        figures = []
        for video, frames in ((short, given.frames), (long, TIMES * given.frames)):
            seconds, megabytes = measure("analyze", video, "--out", out, "--force")
            assert len(out.read_text().splitlines()) > frames
            figures.append((1000 * (seconds - start_up) / frames, megabytes))
            print(f"{frames} frames: {figures[-1][0]:.2f} ms a frame after start-up, peak {megabytes:.0f} MB")
    slower, larger = (after / before for before, after in zip(*figures, strict=True))
    print(f"Ten times the frames: {slower:.2f} of the time per frame, {larger:.2f} of the memory")
    sys.exit(max(slower, larger) > ALLOWED)


if __name__ == "__main__":
    main()
