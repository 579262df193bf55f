"""Simulated rows for the figure in docs/trials.md. `python -m tests.support.simulated_study` redraws it."""

import tempfile
from pathlib import Path

import numpy as np

import edge
from edge.messages import Stamp
from edge.rows.columns import Layout
from edge.rows.formats import write_rows
from edge.settings import Settings
from tests.conftest import ROOT

PEOPLE, TRIALS, RATE, TRIAL_SECONDS = 12, 8, 15, 8
# How much each condition raises each measure.
EFFECTS = {
    "amusing": {"happiness": 0.5, "smile": 0.4, "intensity": 0.4},
    "unpleasant": {"brow_lower": 0.3, "intensity": 0.2},
}
MEASURES = ("happiness", "smile", "brow_lower", "intensity")


def write_study(folder):
    random, layout, log = np.random.default_rng(0), Layout(Settings()), ["source,onset,duration,condition"]
    times = np.arange(RATE * TRIAL_SECONDS * TRIALS) / RATE
    for person in range(1, PEOPLE + 1):
        source, strength = f"P{person:02}.mp4", random.uniform(0.3, 1.5)
        values = {name: 0.1 + random.normal(0, 0.03, len(times)) for name in MEASURES}
        for trial, condition in enumerate(random.permutation([*EFFECTS] * (TRIALS // 2))):
            log.append(f"{source},{(onset := 2 + TRIAL_SECONDS * trial)},3,{condition}")
            response = np.exp(-(((times - onset - random.normal(1.8, 0.3)) / 0.8) ** 2))
            for name, size in EFFECTS[condition].items():
                values[name] += strength * size * response
        with write_rows(folder / f"P{person:02}.csv", layout.columns) as writer:
            for frame, time in enumerate(times.tolist()):
                row = layout.empty_row(Stamp(source, "main", frame, time), "ok") | dict.fromkeys(
                    layout.classes, 0
                )
                row |= {name: float(series[frame].clip(0, 1)) for name, series in values.items()}
                writer.write([row | {"face": 0, "neutral": 1 - row["happiness"]}])
    (folder / "trials.csv").write_text("\n".join(log))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_study(folder := Path(scratch))
        epochs = {"events": folder / "trials.csv", "window": (-1, 4), "baseline": (-1, 0)}
        edge.summarize(
            folder, **epochs, plot=ROOT / "docs/trials.png", group="condition", measures=MEASURES, force=True
        )
