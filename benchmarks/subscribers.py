"""Do slow subscribers cost a fast one anything, and how old are their rows with --latest?

python benchmarks/subscribers.py

Three subscribers read the simulated rig twice a second, beside one that reads at once.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from live_rig import EDGE, live_rig, wait_for

import edge
from edge.simulation.rig import simulated_bench


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=int, default=30)
    seconds = parser.parse_args().seconds
    heard, ages = [], defaultdict(list)

    with simulated_bench() as bench, tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "rows.jsonl"
        with live_rig(bench.config, "--out", out, on_row=heard.append) as rig:
            endpoint = rig.info.publish
            with subprocess.Popen(
                [*EDGE, "subscribe", endpoint, "--latest"], stdout=subprocess.PIPE
            ) as piped:
                readers = {
                    "edge.subscribe()": edge.subscribe(endpoint),
                    "edge.subscribe(latest=True)": edge.subscribe(endpoint, latest=True),
                    "edge subscribe --latest | ...": map(json.loads, piped.stdout),
                }
                for _ in range(2 * seconds):
                    for name, rows in readers.items():
                        captured = next(rows)["captured"]
                        ages[name].append(time.monotonic() - captured)
                    time.sleep(0.5)
                piped.terminate()
            rig.stop()
        written = list(map(json.loads, out.read_text().splitlines()))

    expected = written[written.index(heard[0]) :]
    wait_for(lambda: len(heard) >= len(expected), 2)
    print(f"\nThe fast subscriber got {len(heard)} of the {len(expected)} rows since it connected")
    for name, values in ages.items():
        print(f"{name:32} median age {median(values) * 1e3:6.0f} ms, oldest {max(values) * 1e3:6.0f} ms")


if __name__ == "__main__":
    main()
