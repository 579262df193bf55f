"""Do memory and open files stay flat while the full rig records for an hour?

python benchmarks/soak.py --minutes 60

The simulated rig runs with the recorder, --out, the dashboard's server and a subscriber, and a marker is sent
each second. At 1080p the recording grows by 1 GB a minute, so a hole is punched in it behind the recorder,
and it takes about 1 GB of --folder. Linux only.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from live_rig import add_camera_flags, anonymous_bytes, bench_of, live_rig

import edge

SETTLING = 1 / 6  # of the run
FLAT = 0.02
KEPT_BYTES = 2**26


def sample(process):
    """Anonymous memory, since the shares of mapped libraries move with whatever else runs."""
    return anonymous_bytes(process) / 1e6, process.num_fds(), process.num_threads()


def free_the_disk(recording):
    """The recorder never reads what it has written."""
    if (written := recording.stat().st_size - KEPT_BYTES) > 0:
        subprocess.run(["fallocate", "--punch-hole", "--length", str(written), recording], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=60)
    add_camera_flags(parser, (1920, 1080))
    parser.add_argument("--folder", help="where to record (default: the temporary folder)")
    arguments = parser.parse_args()
    statuses, samples = Counter(), []

    with (
        bench_of(arguments) as bench,
        tempfile.TemporaryDirectory(dir=arguments.folder) as folder,
    ):
        recording = Path(folder) / "soak.mcap"
        flags = ["--record", recording, "--out", Path(folder) / "soak.csv"]
        flags += ["--dashboard", "--dashboard-address", "127.0.0.1:0"]
        with live_rig(bench.config, *flags, on_row=lambda row: statuses.update([row["status"]])) as rig:
            processes, end = rig.processes(), time.monotonic() + 60 * arguments.minutes
            while time.monotonic() < end:
                time.sleep(1)
                edge.mark("tick", rig.info.marks, timeout=20)
                samples.append([sample(process) for process in processes.values()])
                if len(samples) % 30 == 0:
                    free_the_disk(recording)
                if len(samples) % 300 == 0:
                    memory = (
                        f"{name} {now[0]:.1f}" for name, now in zip(processes, samples[-1], strict=True)
                    )
                    print(f"Minute {len(samples) // 60}, MB:", ", ".join(memory), flush=True)
            cpu = sum(sum(process.cpu_times()[:2]) for process in processes.values())
            health, code = rig.health, rig.stop()

    settled = np.array(samples[int(len(samples) * SETTLING) :])
    window = max(1, len(settled) // 10)
    early, late = np.median(settled[:window], axis=0), np.median(settled[-window:], axis=0)
    print(f"\nFrom minute {arguments.minutes * SETTLING:.1f} to minute {arguments.minutes:g}:")
    print(f"{'process':18}{'memory, MB':>18}{'open files':>18}{'threads':>18}")
    for name, first, last in zip(
        [*processes, "all"], [*early, early.sum(0)], [*late, late.sum(0)], strict=True
    ):
        print(f"{name:18}" + "".join(f"{a:10.1f} >{b:6.1f}" for a, b in zip(first, last, strict=True)))
    growth = late[:, 0].sum() / early[:, 0].sum() - 1
    drops = {name: process["drops"] for name, process in health["processes"].items() if process["drops"]}
    print(f"Memory grew by {growth:.2%}. Rows: {dict(statuses)}. Drops: {drops or 0}. Exit code: {code}.")
    print(f"The rig took {cpu / (60 * arguments.minutes):.0%} of a core.")
    sys.exit(int(growth > FLAT or (late[:, 1:] > early[:, 1:]).any() or code != 0))


if __name__ == "__main__":
    main()
