"""`edge summarize --events` on one and on ten hours of simulated rows: time and peak memory. Linux only."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from long_video import measure

from edge.messages import Stamp
from edge.rows.columns import POSE, Layout
from edge.rows.formats import write_rows
from edge.settings import ACTIONS, EXPRESSIONS, Settings

RATE = 30
TRIAL_EVERY, TRIAL_SECONDS = 36, 6


def simulated_rows(layout, frames):
    random = np.random.default_rng(0)
    for frame in range(frames):
        row = layout.empty_row(Stamp("P01.mp4", "main", frame, frame / RATE), "ok")
        row.update(faces=1, face=0, expression="neutral", x=410.5, y=220.5, width=301.5, height=350.5)
        row.update(
            zip(EXPRESSIONS, random.dirichlet(np.ones(len(EXPRESSIONS))).round(8).tolist(), strict=True)
        )
        others = (*POSE, "quality", "intensity", *ACTIONS)
        yield row | dict(zip(others, random.random(len(others)).round(3).tolist(), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10, help="of the longer file")
    parser.add_argument("--format", default="csv", choices=("csv", "jsonl", "parquet"))
    given = parser.parse_args()
    layout = Layout(Settings())
    with tempfile.TemporaryDirectory() as scratch:
        rows, log, out = (Path(scratch, name) for name in (f"rows.{given.format}", "log.csv", "trials.csv"))
        for hours in (given.hours / 10, given.hours):
            with write_rows(rows, layout.columns) as writer:
                writer.write(simulated_rows(layout, round(hours * 3600 * RATE)))
            onsets = range(2, round(hours * 3600) - TRIAL_SECONDS, TRIAL_EVERY)
            log.write_text("onset,duration\n" + "".join(f"{onset},{TRIAL_SECONDS}\n" for onset in onsets))
            for flags in ([], ["--bin", "0.5"]):
                command = ["summarize", rows, "--events", log, "--baseline", "-1,0", *flags]
                seconds, megabytes = measure(*command, "--out", out, "--force")
                print(f"{hours:g} h, {len(onsets)} trials", *flags, f"{seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
