"""Tracked head pose against the simulator's truth and the IMU, on the fixed camera.

edge simulate ../shared/data/ravdess/labels.csv --out takes --subjects actor13,actor14
python benchmarks/pose.py takes
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from edge import Pipeline
from edge.messages import Frame
from edge.recording.reader import Recording
from edge.rows.columns import IMU, POSE, Layout
from edge.settings import MOTIONS
from edge.simulation.sittings import TRUTH

CLEAR_TURN = 10  # degrees; under this, a sign says little


def angles_of_take(pipeline, recording):
    """Tracked and true angles from the first frame with a face, the IMU's, and the frames with no face."""
    pipeline.reset(Layout(pipeline.settings, imu=True))
    truth = {body["frame"]: body for body in recording.json(TRUTH) if body["camera"] == "fixed"}
    wanted = (m for m in recording.messages() if not isinstance(m, Frame) or m.stamp.camera == "fixed")
    rows = [row for message in wanted for row in pipeline.step(message) if row["yaw"] is not None]
    tracked, true, imu = (
        np.array([[record[name] for name in names] for record in records], float).reshape(-1, 3)
        for records, names in ((rows, POSE), ([truth[row["frame"]] for row in rows], POSE), (rows, IMU))
    )
    return tracked - tracked[:1], true - true[:1], imu, len(truth) - len(rows)


def report(name, takes):
    tracked, true, imu = (np.concatenate([take[part] for take in takes]) for part in range(3))
    error, turned = np.abs(tracked - true), np.abs(imu) > CLEAR_TURN
    agree = (np.sign(tracked) == np.sign(imu))[turned]
    # How much of a large turn the tracker reports: 1 if it has no systematic error.
    large = np.abs(true) > CLEAR_TURN
    gains = [
        f"{np.mean(tracked[at, k] / true[at, k]):.2f}" if at.any() else "-" for k, at in enumerate(large.T)
    ]
    cells = [len(takes), *(f"{value:.2f}" for value in (*error.mean(0), error.mean())), " ".join(gains)]
    cells += [f"{agree.sum()}/{agree.size}", f"{sum(take[3] for take in takes)}"]
    print(f"| {name} | {' | '.join(map(str, cells))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("takes", type=Path, help="a folder that `edge simulate` wrote")
    parser.add_argument("--subjects", help="only these people, as a,b")
    parser.add_argument("--expressions", help="only these expressions, as a,b")
    arguments = parser.parse_args()

    pipeline, by_motion = Pipeline(faces=1), defaultdict(list)
    for recording in map(Recording, sorted(arguments.takes.rglob("*.mcap"))):
        take = recording.header.take
        chosen = (take.subject, arguments.subjects), (take.expression, arguments.expressions)
        if all(not listed or name in listed.split(",") for name, listed in chosen):
            by_motion[take.motion].append(angles_of_take(pipeline, recording))
    if not by_motion:
        parser.error("no takes match")
    print("Mean absolute error in degrees, on simulated takes.\n")
    print("| Motion | Takes | Yaw | Pitch | Roll | Mean | Tracked / true | IMU sign agrees | No face |")
    print("|---" * 9 + "|")
    for motion in filter(by_motion.__contains__, MOTIONS):
        report(motion, by_motion[motion])
    report("all", [take for takes in by_motion.values() for take in takes])


if __name__ == "__main__":
    main()
