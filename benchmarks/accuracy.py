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

REPEATED = 0.985  # the correlation from which a test image counts as a copy of a training image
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
    frames = [row | {"truth": clip["expression"]} for clip in clips for row in clip["rows"]]
    print(f"  calibration error of single frames against their clip's label {calibration_error(frames):.3f}")
    report_ok("Frames", frames)


def ravdess_clips(data, tuning=False):
    """Those of the test actors, or for `tuning`, of the training actors."""
    clips = [row for row in table(data / "ravdess/labels.csv") if (int(row["subject"][-2:]) > 12) != tuning]
    return [clip | {"path": data / "ravdess" / clip["path"]} for clip in clips]


def frames_of(clip):
    return sorted(clip["path"].iterdir(), key=lambda path: int(path.stem))


def london_pictures(data, tuning=False):
    """The test people's frontal and three-quarter views, or for `tuning`, half of the others'."""
    rows = [row for row in table(data / "london/labels.csv") if int(row["subject"]) % 3 == tuning]
    return [row | {"path": data / "london" / row["path"]} for row in rows if "profile" not in row["view"]]


def pointing_pictures(data, tuning=False):
    """`rest` says whether a picture's marker is within 45° sideways and 30° up or down."""
    return [
        row
        | {
            "path": data / "pointing" / row["path"],
            "rest": abs(int(row["target_yaw"])) <= 45 and abs(int(row["target_pitch"])) <= 30,
        }
        for row in table(data / "pointing/labels.csv")
        if (row["split"] == "train") == tuning
    ]


def zipped(folder, rows):
    """Each row with its picture."""
    with zipfile.ZipFile(folder / "images.zip") as images:
        for row in rows:
            yield row, cv2.imdecode(np.frombuffer(images.read(row["path"]), np.uint8), cv2.IMREAD_COLOR)


def genki_pictures(data, tuning=False):
    rows = table(data / "genki/labels.csv")
    return zipped(data / "genki", [row for row in rows if (row["split"] == "train") == tuning])


def judged(pipeline, clips, change=lambda image: image, every=1):
    """The clips with their answers, each frame judged alone as `edge analyze` does with a folder."""

    def rows(clip):
        for path in frames_of(clip)[every // 2 :: every]:
            yield from pipeline.process(np.clip(change(cv2.imread(str(path))), 0, 255).astype(np.uint8))

    return [clip | {"rows": (own := list(rows(clip))), "answer": answer(own)} for clip in clips]


def clips(data, model):
    report_clips("Clips", judged(edge.Pipeline(model=model), ravdess_clips(data)))


def calibrated(data, model):
    scored = []
    for actor in sorted({clip["subject"] for clip in ravdess_clips(data)}):
        own = [clip for clip in ravdess_clips(data) if clip["subject"] == actor]
        rest = next(clip for clip in own if clip["expression"] == "neutral")
        scored += judged(edge.Pipeline(model=model, neutral=rest["path"]), [c for c in own if c is not rest])
    report_clips("Clips, calibrated", scored)


def conditions(data, model):
    pipeline = edge.Pipeline(model=model)
    for name, change in {"as they are": lambda image: image, **CONDITIONS}.items():
        print(
            f"Clips, every fourth frame, {name}: "
            f"{mean_recall(judged(pipeline, ravdess_clips(data), change, 4)):.1%}"
        )


def report_ok(name, rows):
    print(
        f"  {name} ok: {share([row['status'] == 'ok' for row in rows])}",
        dict(Counter(r["reason"] or r["status"] for r in rows if r["status"] != "ok")),
    )


def london(data, model):
    pipeline, results = edge.Pipeline(model=model, faces=1), {"Front": [], "Turned": []}
    for row in london_pictures(data):
        (result,) = pipeline.process(cv2.imread(row["path"]))
        results["Front" if row["view"] == "front" else "Turned"].append(result | {"truth": row["expression"]})
    for name, rows in results.items():
        print(f"{name}: {share([row['expression'] == row['truth'] for row in rows])}")
        report_ok(name, rows)
    print(f"  calibration error {calibration_error([*results['Front'], *results['Turned']]):.3f}")
    hits = []
    for row in table(data / "london/labels.csv"):
        if "profile" in row["view"]:  # none is trained on, so all eight people count
            (result,) = pipeline.process(cv2.imread(data / "london" / row["path"]))
            hits.append(result["expression"] in (None, row["expression"]))
    print(f"Profiles withheld or right: {share(hits)}")


def pointing(data, model):
    pipeline, rest, steep = edge.Pipeline(model=model, faces=1), [], []
    for row in pointing_pictures(data):
        (rest if row["rest"] else steep).extend(pipeline.process(cv2.imread(row["path"])))
    print(f"Rest: {share([row['expression'] == 'neutral' for row in rest])}")
    report_ok("Rest", rest)
    print(f"Steep: {share([row['expression'] not in (None, 'neutral') for row in steep])}")
    report_ok("Steep", steep)


def genki(data, model):
    pipeline, rows, hits = edge.Pipeline(model=model, faces=1), [], {"Smiles": [], "Smiles turned": []}
    for label, pixels in genki_pictures(data):
        rows += pipeline.process(pixels)
        right = (rows[-1]["expression"] == "happiness") == (label["smile"] == "1")
        hits["Smiles" if abs(float(label["yaw"])) < 20 else "Smiles turned"].append(right)
    for name, each in hits.items():
        print(f"{name}: {share(each)}")
    report_ok("GENKI", rows)


def calibration_error(rows):
    """The expected gap, over 15 bins, between the answer's probability and how often it is the `truth`."""
    ok = [row for row in rows if row["status"] == "ok"]
    right = np.array([row["expression"] == row["truth"] for row in ok])
    confidence = np.array([row[row["expression"]] for row in ok])
    return np.abs(np.bincount(np.minimum(confidence * 15, 14).astype(int), right - confidence)).sum() / len(
        ok
    )


def fingerprints(pictures):
    """Unit vectors whose product is near 1 for two copies of a picture."""
    small = np.array(
        [
            cv2.resize(pixels[..., 0], (16, 16), interpolation=cv2.INTER_AREA).ravel()
            for _, pixels in pictures
        ],
        np.float32,
    )
    small -= small.mean(1, keepdims=True)
    return small / (np.linalg.norm(small, axis=1, keepdims=True) + 1e-6)


def wild(data, model):
    votes = table(data / "ferplus/votes.csv")
    labelled = [row | {"truth": max(EXPRESSIONS, key=lambda name: int(row[name]))} for row in votes]
    tested = list(
        zipped(
            data / "ferplus",
            [row for row in labelled if row["split"] == "test" and int(row[row["truth"]]) > 5],
        )
    )
    trained = fingerprints(zipped(data / "ferplus", [row for row in votes if row["split"] != "test"]))
    repeats = (fingerprints(tested) @ trained.T).max(1) > REPEATED
    pipeline = edge.Pipeline(model=model, faces=1)
    rows = [
        pipeline.process(pixels)[0] | {"truth": row["truth"]}
        for (row, pixels), repeat in zip(tested, repeats, strict=True)
        if not repeat
    ]
    ok = [row for row in rows if row["status"] == "ok"]
    print(
        f"Wild, without {repeats.sum()} repeats: {share([row['expression'] == row['truth'] for row in ok])}"
    )
    report_ok("Wild", rows)
    print(f"  calibration error {calibration_error(rows):.3f}")
    counts, by_class = (
        Counter(row["truth"] for row in ok),
        recalls([{"answer": row["expression"], "expression": row["truth"]} for row in ok]),
    )
    print("  " + ", ".join(f"{name} {recall:.0%} of {counts[name]}" for name, recall in by_class.items()))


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
    for clip in ravdess_clips(data):
        paths = frames_of(clip)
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
        part.__name__: part
        for part in (clips, calibrated, london, pointing, genki, wild, videos, conditions, steadiness)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", default="default")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    given = parser.parse_args()
    for name in given.only:
        parts[name](given.data, given.model)
