"""Is an id a person? Cuts, returns and resting faces, over all pairs of test people.

python benchmarks/people.py [--takes DIR]

`--takes` is a folder from `edge simulate`, for the resting face in both simulated cameras.
"""

import argparse
import itertools
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from accuracy import frames_of, london_pictures, ravdess_clips, share

import edge
from edge.recording.reader import Recording

SHOT = 3  # frames, so a cut that is noticed at all is noticed within three


def ids(pipeline, shots, fps):
    """The ids in each shot of a video that shows them one after the other. None is two seconds of nobody."""
    pipeline.reset()
    time, seen = 0.0, []
    for shot in shots:
        if shot is None:
            pipeline.process(np.zeros_like(shots[0][0]), time)
            time += 2
        else:
            seen.append([pipeline.process(pixels, time := time + 1 / fps)[0]["face"] for pixels in shot])
    return seen


def pairs(name, people, fps):
    """`people` have two shots each, with different expressions."""
    pipeline, cuts, returns, inherited = edge.Pipeline(faces=1), [], [], []
    for (first, again), (other, _) in itertools.permutations(people, 2):
        before, cut, after = ids(pipeline, [first, other, again], fps)
        cuts.append(cut[-1] != before[-1])
        returns.append(after[-1] == before[-1])
        before, after = ids(pipeline, [first, None, other], fps)
        inherited.append(after[-1] == before[-1])
    print(f"{name}: cuts noticed {share(cuts)}; returns recognised {share(returns)}")
    print(f"  strangers who inherit an id after an absence: {share(inherited)}")


def actors_keep_their_id(clips):
    pipeline, counts = edge.Pipeline(faces=1), {}
    for actor, own in clips.items():
        pipeline.reset()
        frames = (cv2.imread(path) for clip in own for path in frames_of(clip))
        rows = [pipeline.process(pixels, number / 3)[0] for number, pixels in enumerate(frames)]
        seen = [row["face"] for row in rows if row["status"] == "ok"]
        counts[actor] = f"{len(set(seen))} ({seen.count(seen[0])} of {len(seen)} frames under the first)"
    print("Ids over all of an actor's clips, joined:", counts)


def resting_faces(london):
    own, strangers = defaultdict(list), []
    people = list(london.values())
    for number, views in enumerate(people):
        pipeline = edge.Pipeline(faces=1, neutral=views["neutral", "front"])
        for (_, view), path in views.items():
            if (row := pipeline.process(cv2.imread(path))[0])["status"] == "ok":
                own["front" if view == "front" else "turned"].append(row["calibrated"])
        for other in (people[number - step] for step in range(1, 6)):
            strangers.append(pipeline.process(cv2.imread(other["happiness", "front"]))[0]["calibrated"])
    for view, hits in own.items():
        print(f"Own resting face applies, London {view}: {share(hits)}")
    print(f"A stranger's applies, London front: {share(strangers)}")


def simulated(folder, clips):
    hits = defaultdict(list)
    for path in sorted(folder.glob("*.mcap")):
        if own := clips.get(Recording(path).header.take.subject):
            for row in edge.analyze(
                path, neutral=next(clip for clip in own if clip["expression"] == "neutral")["path"]
            ):
                if row["status"] == "ok":
                    hits[row["camera"]].append(row["calibrated"])
    for camera, each in hits.items():
        print(f"Own resting face applies, simulated {camera} camera: {share(each)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--takes", type=Path)
    parser.add_argument("--tuning", action="store_true", help="use training people")
    given = parser.parse_args()
    london, clips = defaultdict(dict), defaultdict(list)
    for row in london_pictures(given.data, given.tuning):
        london[row["subject"]][row["expression"], row["view"]] = row["path"]
    for clip in ravdess_clips(given.data, given.tuning):
        clips[clip["subject"]].append(clip)
    portraits = [
        [
            [cv2.resize(cv2.imread(views[shown, "front"]), (400, 400), interpolation=cv2.INTER_AREA)] * SHOT
            for shown in ("neutral", "happiness")
        ]
        for views in london.values()
    ]
    pairs("London", portraits, 30)
    # The middle of a neutral clip, and a whole one of strong surprise. The set holds every tenth frame.
    acted = [(frames_of(own[0])[4 : 4 + SHOT], frames_of(own[-1])) for own in clips.values()]
    pairs("RAVDESS", [[[cv2.imread(path) for path in shot] for shot in shots] for shots in acted], 3)
    actors_keep_their_id(clips)
    resting_faces(london)
    if given.takes:
        simulated(given.takes, clips)


if __name__ == "__main__":
    main()
