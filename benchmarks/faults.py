"""Inject faults into the simulated rig, time how soon its predictions are back, and check what it recorded.

sudo python benchmarks/faults.py --faults 300

A fault stops predictions if a camera gives no `ok` row with its IMU columns for half a second. Recovery is
timed from when the fault began until those rows are back. The limit is 3 s, on top of the time for which a
device was kept away. A marker is sent five times a second throughout, and each that is acknowledged as kept
must be in a file. No frame may be missing from a recording because of a disk stall or a size limit.

Stalls and full disks are real, on a scratch file system, and are left out without root. The jump of the wall
clock is made inside the run's Python processes. Afterwards every recording is replayed. Linux only.
"""

import argparse
import itertools
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import psutil
from live_rig import EDGE, add_camera_flags, bench_of, live_rig, wait_for
from scratch_disk import filled, frozen, scratch_disk

import edge
from edge.capture.rig import CAMERAS
from edge.client.control import request
from edge.errors import EdgeError
from edge.recording.mcap_files.parts import first_part
from edge.recording.reader import Recording
from edge.support.signals import exit_on_signals

LIMIT = 3.0
GAP = 0.5  # seconds without a row that count as a stop, and between two frames that their numbers must show
PATIENCE = 120
SHIFTED_CLOCK = """
import os, time
true_time = time.time
time.time = lambda: true_time() + os.stat({path!r}).st_mtime - 1e9
time.time_ns = lambda: int(time.time() * 1e9)
"""


class Observer:
    """A subscriber, and a program that sends markers."""

    def __init__(self):
        self.latest, self.wrong = {}, []
        self.good = {camera: [] for camera in CAMERAS}  # when each `ok` row with IMU columns arrived
        self.frames, self.markers, self.marker_delays = [], [], []

    def on_row(self, row):
        now, camera = time.monotonic(), row["camera"]
        last = self.latest.get(camera)
        if last and (row["frame"] < last["frame"] or row["time"] < last["time"]):
            self.wrong.append(f"{camera} went back to frame {row['frame']}")
        if not 0 <= now - row["captured"] < 30:
            self.wrong.append(f"{camera} frame {row['frame']} has a wrong time")
        self.latest[camera] = row
        self.frames.append((row["captured"], camera, row["frame"]))
        if row["status"] == "ok" and row["imu_yaw"] is not None:
            self.good[camera].append(now)

    def send_markers(self, rig, stop):
        for number in itertools.count():
            sent = time.monotonic() - rig.origin.monotonic
            reply = request(rig.marks, "mark", text=str(number))
            self.marker_delays.append(reply["time"] - sent)
            self.markers += [(reply["time"], str(number))] * reply["kept"]
            if stop.wait(0.2):
                return

    def predicts_since(self, moment):
        return all(times and times[-1] > moment for times in self.good.values())

    def stops(self, began):
        """Each camera's stops since then, with the number of rows that came during them."""
        found = []
        for camera, times in self.good.items():
            for earlier, later in itertools.pairwise([began, *(at for at in times if at > began)]):
                if later - earlier > GAP:
                    rows = sum(earlier < at < later and name == camera for at, name, _ in self.frames)
                    span = f"from {earlier - began:.2f} to {later - began:.2f} s"
                    found.append(f"{camera} stopped {span}; {rows} frames of that time gave rows")
        return found

    def recovery(self, began):
        """Seconds from then until the end of the longest stop, or None if predictions did not stop."""
        ends = []
        for times in self.good.values():
            since = [began, *(at for at in times if at > began)]
            earlier, later = max(
                itertools.pairwise(since), key=lambda pair: pair[1] - pair[0], default=(0, 0)
            )
            ends += [later - began] * (later - earlier > GAP)
        return max(ends, default=None)


class Saboteur:
    """Each fault is a method that returns when it has ended, with the seconds that a device was kept away."""

    def __init__(self, bench, folder, disk, observer, seed):
        self.bench, self.disk, self.observer, self.random = bench, disk, observer, random.Random(seed)
        self.wrong, self.recordings, self.lossless = observer.wrong, 0, []
        self.history = []  # when each fault began, and its number and name
        self.log = folder / "log"
        self.clock = folder / "sitecustomize.py"
        self.clock.write_text(SHIFTED_CLOCK.format(path=str(self.clock)))
        os.utime(self.clock, (1e9, 1e9))

    def kinds(self):
        faults = {"size limit": self.limit_size, "clock jump": self.jump_clock, "second run": self.second_run}
        if os.path.ismount(self.disk):
            faults |= {"disk stall": self.stall_disk, "full disk": self.fill_disk}
        for name in self.rig.health["processes"]:
            faults |= {f"kill {name}": partial(self.kill, name), f"hang {name}": partial(self.hang, name)}
        faults |= {f"{how} fork server": partial(self.strike_fork_server, how) for how in ("kill", "hang")}
        for name, how in itertools.product(self.bench.devices, ("unplug", "freeze", "silence")):
            faults[f"{how} {name}"] = partial(self.disturb, name, how)
        return faults

    def kill(self, name):
        (process := self.rig.processes()[name]).kill()
        self.await_successor(name, process)

    def hang(self, name):
        (process := self.rig.processes()[name]).suspend()
        self.await_successor(name, process)

    def strike_fork_server(self, how):
        server = self.rig.processes()["fork server"]
        server.kill() if how == "kill" else server.suspend()

        def is_replaced():
            successor = self.rig.processes().get("fork server", server)
            return successor != server and successor.status() == psutil.STATUS_SLEEPING  # it has loaded

        if not wait_for(is_replaced, PATIENCE):
            self.wrong.append("the fork server was not replaced")

    def fault_at(self, moment):
        """The last that began by that time on the monotonic clock."""
        began, fault = max((entry for entry in self.history if entry[0] <= moment), default=(moment, "none"))
        return f"{moment - began:.2f} s after fault {fault}"

    def await_successor(self, name, process):
        if not wait_for(
            lambda: self.rig.health["processes"][name]["pid"] not in (None, process.pid), PATIENCE
        ):
            self.wrong.append(f"{name} was not replaced")

    def disturb(self, name, how):
        getattr(self.bench.devices[name], how)()
        time.sleep(away := self.random.uniform(0.3, 6.5 if (name, how) == ("imu", "freeze") else 3))
        self.bench.devices[name].replug()
        return away

    def stall_disk(self):
        began = time.monotonic()
        with frozen(self.disk):
            time.sleep(self.random.uniform(2, 10))
        self.lossless.append((began, time.monotonic()))
        wait_for(lambda: not any("waits in memory" in text for text in self.rig.health["problems"]), PATIENCE)
        time.sleep(1)  # The next fault may kill the recorder, which would lose what it has not synced.

    def limit_size(self):
        began, recorder, part = (
            time.monotonic(),
            self.rig.processes()["recorder"],
            self.rig.health["recording"],
        )
        limits = recorder.rlimit(psutil.RLIMIT_FSIZE)
        recorder.rlimit(
            psutil.RLIMIT_FSIZE, (os.path.getsize(part) + 2**20 + self.second_of_frames(), limits[1])
        )
        if not wait_for(lambda: self.rig.health["recording"] not in (None, part), PATIENCE):
            self.wrong.append("the recording did not go on in a new part")
        recorder.rlimit(psutil.RLIMIT_FSIZE, limits)
        self.lossless.append((began, time.monotonic() + 0.5))
        time.sleep(1.5)

    def second_of_frames(self):
        loops = [self.bench.devices[camera].loop for camera in CAMERAS]
        return int(sum(len(jpeg) / loop.seconds for loop in loops for _, jpeg in loop.items))

    def fill_disk(self):
        time.sleep(1)  # A file whose disk fills before its first chunk rightly holds no frames.
        with filled(self.disk):
            if not wait_for(
                lambda: any("ended early" in text for text in self.rig.health["problems"]), PATIENCE
            ):
                self.wrong.append("the full disk was not reported")

    def jump_clock(self):
        shift = self.random.uniform(-1e7, 1e7)
        os.utime(self.clock, (1e9, 1e9 + shift))
        if not wait_for(lambda: abs(self.rig.health["clock_shift"] - shift) < 1, PATIENCE):
            self.wrong.append("the jump of the clock was not reported")

    def second_run(self):
        command = [*EDGE, "run", "--config", self.bench.config, "--publish", self.rig.info.publish]
        if b"is in use" not in subprocess.run(command, capture_output=True, timeout=PATIENCE).stderr:
            self.wrong.append("a second run was not refused")

    def settle(self):
        """Wait until all processes run again, predictions come, and something is being recorded."""
        now = time.monotonic() - self.rig.info.origin.monotonic

        def all_running():
            health = self.rig.health
            return health["time"] > now and {p["state"] for p in health["processes"].values()} == {"running"}

        if not wait_for(all_running, PATIENCE):
            raise TimeoutError(f"the rig did not recover: {self.rig.health['problems']}")
        wait_for(partial(self.observer.predicts_since, time.monotonic() + 0.2), PATIENCE)
        if not self.rig.health["recording"]:
            self.recordings += 1
            request(self.rig.info.control, "record", path=self.disk / f"take-{self.recordings}.mcap")
            wait_for(lambda: self.rig.health["recording"], PATIENCE)


def inject(saboteur, count, deadline):
    """Yield each fault's name, its recovery time or None, and the limit on that."""
    kinds = list(saboteur.kinds().items())
    rounds = (saboteur.random.sample(kinds, len(kinds)) for _ in itertools.count())
    saboteur.settle()
    for number, (name, fault) in enumerate(itertools.islice(itertools.chain.from_iterable(rounds), count), 1):
        began, faults, said = time.monotonic(), len(saboteur.wrong), saboteur.log.stat().st_size
        if began > deadline:
            print(f"Out of time after {number - 1} faults.")
            return
        saboteur.history.append((began, f"{number} ({name})"))
        away = fault() or 0.0
        saboteur.settle()
        seconds = saboteur.observer.recovery(began)
        outcome = "no stop" if seconds is None else f"{seconds:.2f} s of {away + LIMIT:.2f} allowed"
        print(f"{number} {name}: {outcome}", file=sys.stderr)
        if (seconds or 0) > away + LIMIT or saboteur.wrong[faults:]:
            story = saboteur.log.read_bytes()[said:].decode(errors="replace").splitlines()
            story += saboteur.observer.stops(began) + saboteur.wrong[faults:][:10]
            print(*(f"    {line}" for line in story), sep="\n", file=sys.stderr)
        yield name, seconds, away + LIMIT


def replay(path, frames, saboteur):
    """Add the recording's frames to `frames`, and give how many gaps its rows have."""
    last, gaps, wrong = {}, 0, saboteur.wrong
    try:
        for row in edge.analyze(path):
            frames.add((row["camera"], row["frame"]))
            before, last[row["camera"]] = last.get(row["camera"]), row
            if before and row["time"] - before["time"] > GAP:
                gaps += 1
                if row["frame"] - before["frame"] < 2:
                    wrong.append(
                        f"{path.name}: no gap is marked in the {row['time'] - before['time']:.3f} s before "
                        f"{row['camera']} frame {row['frame']}, {saboteur.fault_at(row['captured'])}"
                    )
    except EdgeError as error:
        wrong.append(str(error))
    return gaps


def check_recordings(saboteur):
    observer, wrong, frames = saboteur.observer, saboteur.wrong, set()
    paths = sorted({first_part(path) for path in saboteur.disk.glob("*.mcap")})
    stored = [marker for path in paths for marker in Recording(path).markers()]
    lost = set(observer.markers) - set(stored)
    print(f"{len(observer.markers)} markers were acknowledged as kept, and {len(lost)} are in no file")
    print(f"The latest stamp came {max(observer.marker_delays):.3f} s after its marker was sent")
    origin, twice = saboteur.rig.info.origin.monotonic, Counter(stored) - Counter(set(stored))
    for markers, what in ((lost, "lost"), (twice, "stored twice")):
        for at, text in sorted(markers)[:10]:
            wrong.append(f"marker {text} was {what}, {saboteur.fault_at(origin + at)}")
    gaps = sum(replay(path, frames, saboteur) for path in paths)
    print(f"{len(paths)} recordings replayed, with {gaps} gaps")
    due = {frame for frame in observer.frames if any(a < frame[0] < b for a, b in saboteur.lossless)}
    missing = sorted(frame for frame in due if frame[1:] not in frames)
    print(f"{len(missing)} of {len(due)} frames were lost to disk stalls and size limits")
    for captured, camera, number in missing[:: len(missing) // 20 + 1]:
        wrong.append(f"{camera} frame {number} is in no recording, {saboteur.fault_at(captured)}")


def print_recoveries(outcomes):
    """Gives how many were over their limit."""
    by_kind = defaultdict(list)
    for name, seconds, _ in outcomes:
        by_kind[name].append(seconds)
    print(f"\n{'fault':24}{'times':>6}{'stopped':>9}{'median, s':>11}{'slowest, s':>12}")
    for name, times in sorted(by_kind.items()):
        stops = [seconds for seconds in times if seconds is not None]
        figures = f"{statistics.median(stops):11.2f}{max(stops):12.2f}" if stops else ""
        print(f"{name:24}{len(times):6}{len(stops):9}{figures}")
    stops = [(seconds, limit) for _, seconds, limit in outcomes if seconds is not None]
    late = sum(seconds > limit for seconds, limit in stops)
    print(f"\n{len(outcomes)} faults: {len(stops)} stopped predictions, {late} for too long")
    if times := [seconds for seconds, _ in stops]:
        print(
            f"From the fault's beginning: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s"
        )
    return late


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--minutes", type=float, default=math.inf, help="begin no fault after this long")
    parser.add_argument("--seed", type=int, default=0)
    add_camera_flags(parser, (640, 480))
    arguments = parser.parse_args()
    exit_on_signals()  # so that a frozen disk is always thawed
    observer, stop, outcomes = Observer(), threading.Event(), []
    if os.geteuid():
        print("Without root, disk stalls and full disks are left out.")

    with (
        bench_of(arguments) as bench,
        tempfile.TemporaryDirectory() as scratch,
        nullcontext(Path(scratch)) if os.geteuid() else scratch_disk(Path(scratch)) as disk,
    ):
        saboteur = Saboteur(bench, Path(scratch), disk, observer, arguments.seed)
        paths = os.pathsep.join(filter(None, (scratch, os.environ.get("PYTHONPATH"))))
        env, log = os.environ | {"PYTHONPATH": paths}, saboteur.log
        with (
            log.open("w") as file,
            live_rig(bench.config, on_row=observer.on_row, env=env, stderr=file) as rig,
        ):
            saboteur.rig = rig
            marker_thread = threading.Thread(target=observer.send_markers, args=(rig.info, stop), daemon=True)
            marker_thread.start()
            try:
                outcomes.extend(inject(saboteur, arguments.faults, time.monotonic() + 60 * arguments.minutes))
            except KeyboardInterrupt:
                print("Interrupted, so this report is of the faults so far.")
            except (TimeoutError, EdgeError, psutil.Error) as error:
                when = saboteur.fault_at(time.monotonic())
                observer.wrong.append(f"{error!r}, {when}. The rig last said:\n{log.read_text()[-2000:]}")
            observer.wrong += ["a marker was not answered"] * (not marker_thread.is_alive())
            time.sleep(3)  # for the markers of a last full disk
            stop.set()
            marker_thread.join()
            children = {*rig.process.children(recursive=True), *rig.processes().values()} - {rig.process}
            rig.process.kill()
            _, alive = psutil.wait_procs(children, LIMIT)
            survivors = [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
        late = print_recoveries(outcomes)
        check_recordings(saboteur)
        if traceback := "".join(log.read_text().partition("Traceback")[1:]):
            observer.wrong.append(f"The rig printed this:\n{traceback[:3000]}")

    print(f"{len(survivors)} of {len(children)} children outlived SIGKILL of the supervisor")
    print(*observer.wrong or ["Nothing else was wrong"], sep="\n")
    sys.exit(int(bool(late or observer.wrong or survivors)))


if __name__ == "__main__":
    main()
