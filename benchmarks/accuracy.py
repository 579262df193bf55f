"""Clips, Front, Turned, Wild and the other accuracy figures of the model card, on the test people."""

import argparse
import csv
import zipfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import binomtest

import edge
from edge.settings import EXPRESSIONS

NOISE = np.random.default_rng(0)
CONDITIONS = {
    "dim (a quarter of the light, noise of 2)": lambda image: image / 4 + NOISE.normal(0, 2, image.shape),
    "noisy (12 grey levels)": lambda image: image + NOISE.normal(0, 12, image.shape),
    "blurred (1.5% of the face)": lambda image: cv2.GaussianBlur(image, (0, 0), 2.7),
    "grey": lambda image: cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
}
CREMA = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happiness",
    "NEU": "neutral",
    "SAD": "sadness",
}


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def share(hits):
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{np.mean(hits):.1%} ({sum(hits)} of {len(hits)}; {low:.0%} to {high:.0%})"


def answer(rows):
    """The top class of the mean probabilities, or None with no `ok` row."""
    trusted = [[row[name] for name in EXPRESSIONS] for row in rows if row["status"] == "ok"]
    return EXPRESSIONS[np.mean(trusted, axis=0).argmax()] if trusted else None


def recalls(clips):
    return {
        name: np.mean(hits)
        for name in EXPRESSIONS
        if (hits := [clip["answer"] == name for clip in clips if clip["expression"] == name])
    }


def mean_recall(clips):
    return np.mean(list(recalls(clips).values()))


def report_clips(name, clips):
    actors = [
        [clip for clip in clips if clip["subject"] == actor]
        for actor in sorted({c["subject"] for c in clips})
    ]
    draws = np.random.default_rng(0).integers(len(actors), size=(500, len(actors)))
    low, high = np.percentile(
        [mean_recall([c for at in draw for c in actors[at]]) for draw in draws], [2.5, 97.5]
    )
    mild = mean_recall([clip for clip in clips if clip["intensity"] == "normal"])
    print(
        f"{name}: {mean_recall(clips):.1%} ({len(clips)} clips; {low:.0%} to {high:.0%} over actors); "
        f"mild {mild:.1%}"
    )
    print("  " + ", ".join(f"{name} {recall:.0%}" for name, recall in recalls(clips).items()))


def test_clips(data):
    clips = [row for row in table(data / "ravdess/labels.csv") if int(row["subject"][-2:]) > 12]
    return [clip | {"path": data / "ravdess" / clip["path"]} for clip in clips]


def judged(pipeline, clips, change=lambda image: image, every=1):
    """The clips with their answers, each frame judged alone as `edge analyze` does with a folder."""

    def rows(clip):
        for path in sorted(clip["path"].iterdir(), key=lambda path: int(path.stem))[every // 2 :: every]:
            yield from pipeline.process(np.clip(change(cv2.imread(str(path))), 0, 255).astype(np.uint8))

    return [clip | {"answer": answer(rows(clip))} for clip in clips]


def clips(data, model):
    report_clips(
        "Clips",
        [clip | {"answer": answer(edge.analyze(clip["path"], model=model))} for clip in test_clips(data)],
    )


def calibrated(data, model):
    scored = []
    for actor in sorted({clip["subject"] for clip in test_clips(data)}):
        own = [clip for clip in test_clips(data) if clip["subject"] == actor]
        rest = next(clip for clip in own if clip["expression"] == "neutral")
        scored += judged(edge.Pipeline(model=model, neutral=rest["path"]), [c for c in own if c is not rest])
    report_clips("Clips, calibrated", scored)


def conditions(data, model):
    pipeline = edge.Pipeline(model=model)
    for name, change in {"as they are": lambda image: image, **CONDITIONS}.items():
        print(
            f"Clips, every fourth frame, {name}: "
            f"{mean_recall(judged(pipeline, test_clips(data), change, 4)):.1%}"
        )


def london(data, model):
    pipeline, hits = edge.Pipeline(model=model, faces=1), {"Front": [], "Turned": [], "Profiles": []}
    for row in table(data / "london/labels.csv"):
        profile = "profile" in row["view"]  # none is trained on, so all eight people count
        if profile or int(row["subject"]) % 3 == 0:
            (result,) = pipeline.process(cv2.imread(str(data / "london" / row["path"])))
            name = "Profiles" if profile else "Front" if row["view"] == "front" else "Turned"
            hits[name].append(
                result["expression"] == row["expression"] or (profile and result["status"] != "ok")
            )
    for name, each in hits.items():
        print(f"{name}{' withheld or right' * (name == 'Profiles')}: {share(each)}")


def wild(data, model):
    pipeline, results = edge.Pipeline(model=model, faces=1), []
    with zipfile.ZipFile(data / "ferplus/images.zip") as images:
        for row in table(data / "ferplus/votes.csv"):
            label = max(EXPRESSIONS, key=lambda name: int(row[name]))
            if row["split"] == "test" and int(row[label]) > 5:
                pixels = cv2.imdecode(np.frombuffer(images.read(row["path"]), np.uint8), cv2.IMREAD_COLOR)
                (result,) = pipeline.process(pixels)
                results.append(result | {"answer": result["expression"], "expression": label})
    ok = [result for result in results if result["status"] == "ok"]
    right = np.array([result["answer"] == result["expression"] for result in ok])
    confidence = np.array([result[result["answer"]] for result in ok])
    error = np.abs(np.bincount(np.minimum(confidence * 15, 14).astype(int), right - confidence)).sum() / len(
        ok
    )
    print(
        f"Wild: {share(right.tolist())}; ok {len(ok) / len(results):.1%}; "
        f"calibration error (15 bins) {error:.3f}"
    )
    counts = Counter(result["expression"] for result in ok)
    print("  " + ", ".join(f"{name} {recall:.0%} of {counts[name]}" for name, recall in recalls(ok).items()))


def videos(data, model):
    """Sources that no training saw."""
    crema = sorted((data / "video/crema-d").iterdir())
    rest = next(path for path in crema if "NEU" in path.name)
    for name, flags in {"CREMA-D": {}, "CREMA-D, calibrated": {"neutral": rest}}.items():
        answers = {CREMA[p.name.split("_")[2]]: answer(edge.analyze(p, model=model, **flags)) for p in crema}
        print(f"{name}: " + ", ".join(f"{truth} read as {given}" for truth, given in answers.items()))
    for name, frames in [
        ("sad-then-happy", range(15, 56)),
        ("sad-then-happy", range(240, 472)),
        ("head-turn", range(23)),
        ("smile", range(62)),
    ]:
        rows = edge.analyze(data / f"video/{name}.mp4", model=model)
        print(
            f"{name}, frames {frames[0]} to {frames[-1]}:",
            dict(Counter(r["expression"] or r["status"] for r in rows if r["frame"] in frames)),
        )


def steadiness(data, model):
    """Each test actor's first clip of each expression, its middle frame held still under sensor noise."""
    stills = {}
    for clip in test_clips(data):
        paths = sorted(clip["path"].iterdir(), key=lambda path: int(path.stem))
        stills.setdefault((clip["subject"], clip["expression"]), cv2.imread(str(paths[len(paths) // 2])))
    noise, pipeline = (
        NOISE.normal(0, 3, (600, 224, 224, 3)).astype(np.int16),
        edge.Pipeline(model=model, faces=1),
    )

    def labels(images):
        pipeline.reset()
        noisy = (
            np.clip(image + noise[at % len(noise)], 0, 255).astype(np.uint8)
            for at, image in enumerate(images)
        )
        return [pipeline.process(image, at / 30)[0]["expression"] for at, image in enumerate(noisy)]

    held = {key: labels([image] * 300) for key, image in stills.items()}
    changes = [sum(a != b for a, b in pairwise(each)) for each in held.values()]
    print(
        "Label changes in 300 frames of a still face, by count of faces: "
        f"{dict(sorted(Counter(changes).items()))}"
    )
    delays = []
    for (actor, expression), image in stills.items():
        if (
            expression != "neutral"
            and held[actor, expression][-1] == expression != held[actor, "neutral"][-1]
        ):
            after = labels([stills[actor, "neutral"]] * 30 + [image] * 60)[30:]
            delays.append(1000 * after.index(expression) / 30 if expression in after else np.inf)
    print(
        f"A change from rest shows after: median {np.median(delays):.0f} ms, "
        f"worst {max(delays):.0f} ms; {share([d <= 200 for d in delays])} within 200 ms"
    )
    print("A smile held for a minute:", dict(Counter(labels([stills["actor13", "happiness"]] * 1800))))


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (clips, calibrated, london, wild, videos, conditions, steadiness)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", default="default")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    given = parser.parse_args()
    for name in given.only:
        parts[name](given.data, given.model)
