"""Inject faults into the simulated rig, and time how soon its predictions are back.

python benchmarks/faults.py --faults 100

Predictions are back when both cameras give an `ok` row, with its IMU columns, of a frame captured after the
fault's end. The full disk is a limit on the recorder's file size, and the jump of the wall clock is made
inside the run's Python processes. Afterwards every recording is replayed. Linux only.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from live_rig import EDGE, live_rig, wait_for

import edge
from edge.capture.rig import CAMERAS
from edge.client.control import request
from edge.errors import EdgeError
from edge.simulation.rig import simulated_bench

LIMIT = 3.0
GAP = 0.5  # seconds between two frames that must show in their numbers
SHIFTED_CLOCK = """
import os, time
true_time = time.time
time.time = lambda: true_time() + os.stat({path!r}).st_mtime - 1e9
time.time_ns = lambda: int(time.time() * 1e9)
"""


class Saboteur:
    """Each fault is a method that returns when the fault has ended."""

    def __init__(self, bench, folder, seed):
        self.bench, self.folder, self.random = bench, folder, random.Random(seed)
        self.latest, self.wrong, self.recordings = {}, [], 0
        self.clock = folder / "sitecustomize.py"
        self.clock.write_text(SHIFTED_CLOCK.format(path=str(self.clock)))
        os.utime(self.clock, (1e9, 1e9))

    def on_row(self, row):
        last = self.latest.get(row["camera"])
        if last and (row["frame"] < last["frame"] or row["time"] < last["time"]):
            self.wrong.append(f"{row['camera']} went back to frame {row['frame']}")
        if not 0 <= time.monotonic() - row["captured"] < 30:
            self.wrong.append(f"{row['camera']} frame {row['frame']} has a wrong time")
        self.latest[row["camera"]] = row

    def kinds(self):
        faults = {"full disk": self.fill_disk, "clock jump": self.jump_clock, "second run": self.second_run}
        for name in self.rig.health["processes"]:
            faults |= {f"kill {name}": partial(self.kill, name), f"hang {name}": partial(self.hang, name)}
        for name, how in itertools.product(self.bench.devices, ("unplug", "freeze", "silence")):
            faults[f"{how} {name}"] = partial(self.disturb, name, how)
        return faults

    def kill(self, name):
        self.rig.processes()[name].kill()

    def hang(self, name):
        (process := self.rig.processes()[name]).suspend()
        time.sleep(self.random.uniform(0.5, 4))
        with suppress(psutil.NoSuchProcess):
            process.resume()

    def disturb(self, name, how):
        getattr(self.bench.devices[name], how)()
        time.sleep(self.random.uniform(0.3, 6.5 if (name, how) == ("imu", "freeze") else 3))
        self.bench.devices[name].replug()

    def fill_disk(self):
        recorder = self.rig.processes()["recorder"]
        limits = recorder.rlimit(psutil.RLIMIT_FSIZE)
        # Not the file that health names, which just after a restart may still be the one before.
        (recording,) = wait_for(lambda: [f.path for f in recorder.open_files() if ".mcap" in f.path], 30)
        # A file whose disk fills before its first chunk rightly holds no frames.
        wait_for(lambda: os.path.getsize(recording) > 10**5, 30)
        recorder.rlimit(psutil.RLIMIT_FSIZE, (os.path.getsize(recording) + 10**6, limits[1]))
        if not wait_for(lambda: any("ended early" in text for text in self.rig.health["problems"]), 30):
            self.wrong.append("the full disk was not reported")
        recorder.rlimit(psutil.RLIMIT_FSIZE, limits)

    def jump_clock(self):
        shift = self.random.uniform(-1e7, 1e7)
        os.utime(self.clock, (1e9, 1e9 + shift))
        if not wait_for(lambda: abs(self.rig.health["clock_shift"] - shift) < 1, 30):
            self.wrong.append("the jump of the clock was not reported")

    def second_run(self):
        command = [*EDGE, "run", "--config", self.bench.config, "--publish", self.rig.info.publish]
        if b"is in use" not in subprocess.run(command, capture_output=True, timeout=60).stderr:
            self.wrong.append("a second run was not refused")

    def predicts_since(self, moment):
        rows = [self.latest.get(camera) for camera in CAMERAS]
        return all(
            r and r["captured"] > moment and r["status"] == "ok" and r["imu_yaw"] is not None for r in rows
        )

    def settle(self):
        """Wait until all processes run again, and something is being recorded."""
        now = time.monotonic() - self.rig.info.origin.monotonic + 0.3

        def all_running():
            health = self.rig.health
            return health["time"] > now and {p["state"] for p in health["processes"].values()} == {"running"}

        if not wait_for(all_running, 60):
            sys.exit(f"The rig did not recover: {self.rig.health['problems']}")
        if not self.rig.health["recording"]:
            self.recordings += 1
            request(self.rig.info.control, "record", path=self.folder / f"take-{self.recordings}.mcap")
            wait_for(lambda: self.rig.health["recording"], 30)


def replay(path):
    """How many gaps the recording's rows have, and what is wrong with them."""
    last, gaps, wrong = {}, 0, []
    try:
        for row in edge.analyze(path):
            before, last[row["camera"]] = last.get(row["camera"]), row
            if before and row["time"] - before["time"] > GAP:
                gaps += 1
                if row["frame"] - before["frame"] < 2:
                    wrong.append(
                        f"{path.name}: the gap before {row['camera']} frame {row['frame']} is not marked"
                    )
    except EdgeError as error:
        wrong.append(str(error))
    return gaps, wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    delays = defaultdict(list)

    with simulated_bench() as bench, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        saboteur = Saboteur(bench, folder, arguments.seed)
        env, log = os.environ | {"PYTHONPATH": scratch}, folder / "log"
        with (
            log.open("w") as file,
            live_rig(bench.config, on_row=saboteur.on_row, env=env, stderr=file) as rig,
        ):
            saboteur.rig = rig
            kinds = list(saboteur.kinds().items())
            rounds = (saboteur.random.sample(kinds, len(kinds)) for _ in itertools.count())
            for name, fault in itertools.islice(itertools.chain.from_iterable(rounds), arguments.faults):
                saboteur.settle()
                fault()
                ended = time.monotonic()
                wait_for(partial(saboteur.predicts_since, ended), 60)
                delays[name].append(time.monotonic() - ended)
                print(f"{name}: {delays[name][-1]:.2f} s", file=sys.stderr)
            saboteur.settle()
            children = rig.process.children(recursive=True)
            rig.process.kill()
            _, alive = psutil.wait_procs(children, 3)
            survivors = [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
        replays = [replay(path) for path in sorted(folder.glob("*.mcap"))]
        wrong = saboteur.wrong + [text for _, texts in replays for text in texts]
        wrong += ["a traceback was printed"] * ("Traceback" in log.read_text())

    print(f"\n{'fault':24}{'times':>6}{'slowest, s':>12}")
    for name, seconds in sorted(delays.items()):
        print(f"{name:24}{len(seconds):6}{max(seconds):12.2f}")
    every = sorted(itertools.chain(*delays.values()))
    late = sum(seconds > LIMIT for seconds in every)
    print(f"\n{len(every)} faults, {late} over {LIMIT:g} s")
    print(f"Median {every[len(every) // 2]:.2f} s, slowest {every[-1]:.2f} s")
    print(f"{len(replays)} recordings replayed, with {sum(gaps for gaps, _ in replays)} gaps")
    print(f"{len(survivors)} of {len(children)} children outlived SIGKILL of the supervisor")
    print(*wrong or ["Nothing else was wrong"], sep="\n")
    sys.exit(int(bool(late or wrong or survivors)))


if __name__ == "__main__":
    main()
