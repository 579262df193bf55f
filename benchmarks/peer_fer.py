"""Clips, Front and Turned for the `fer` package, on the same test people. It needs its own environment:

make build/fer/.installed && build/fer/bin/python benchmarks/peer_fer.py ../shared/data
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from fer.fer import FER

NAMES = {"angry": "anger", "happy": "happiness", "sad": "sadness"}
data, peer = Path(sys.argv[1]), FER()


def answer(images):
    totals = defaultdict(float)
    for image in images:
        for face in sorted(peer.detect_emotions(image), key=lambda face: face["box"][2])[-1:]:
            for name, probability in face["emotions"].items():
                totals[NAMES.get(name, name)] += probability
    return max(totals, key=totals.get, default=None)


def rows(name):
    return csv.DictReader((data / name / "labels.csv").read_text().splitlines())


hits = defaultdict(list)
for row in rows("ravdess"):
    if int(row["subject"][-2:]) > 12:
        # Padded, since its detector misses a tight crop.
        frames = (cv2.imread(str(path)) for path in (data / "ravdess" / row["path"]).iterdir())
        padded = (cv2.copyMakeBorder(frame, *[56] * 4, cv2.BORDER_REPLICATE) for frame in frames)
        hits[row["expression"]].append(answer(padded))
recall = np.mean([answers.count(name) / len(answers) for name, answers in hits.items()])
print(f"Clips: {recall:.1%}; {sum(answers.count(None) for answers in hits.values())} clips with no face")

hits = defaultdict(list)
for row in rows("london"):
    if int(row["subject"]) % 3 == 0 and "profile" not in row["view"]:
        given = answer([cv2.imread(str(data / "london" / row["path"]))])
        hits["Front" if row["view"] == "front" else "Turned"].append(given == row["expression"])
for name, each in hits.items():
    print(f"{name}: {np.mean(each):.1%} ({sum(each)} of {len(each)})")
