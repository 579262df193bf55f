"""Can an `ok` row be trusted? Orientation, covers and faceless pictures.

python benchmarks/trust.py --objects DIR --faceless DIR...

`--objects` holds cut-out photographs (PNG with transparency), a kind of cover that the quality network is not
trained on. `--faceless` are folders of pictures with no face. Each gives its whole self and some crops.
"""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from accuracy import london_pictures, share

import edge
from edge.capture.images import read_image

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
MOUTH = 13


def orientations(pipeline, pictures):
    """Right means `ok`, the upright picture's expression, and its roll plus the turn to within 10 degrees."""
    hits, found = ({degrees: [] for degrees in TURNS} for _ in range(2))
    for pixels in pictures:
        (upright,) = pipeline.process(pixels)
        for degrees, code in TURNS.items():
            row = pipeline.process(cv2.rotate(pixels, code))[0]
            error = (
                (row["roll"] - upright["roll"] - degrees + 180) % 360 - 180 if row["status"] == "ok" else 180
            )
            found[degrees].append(abs(error) < 10)
            hits[degrees].append(found[degrees][-1] and row["expression"] == upright["expression"])
    for degrees, each in hits.items():
        print(f"Right at {degrees}°: {share(each)}; ok with the true roll {share(found[degrees])}")


def solid_objects(folder):
    """Those that would hide a mouth: compact, and opaque in the middle."""
    for path in sorted(folder.rglob("*.png")):
        image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        if image is not None and image.shape[2:] == (4,) and image.dtype == np.uint8:
            opacity = cv2.resize(image[..., 3], (8, 8), interpolation=cv2.INTER_AREA)
            if 0.7 < image.shape[0] / image.shape[1] < 1.4 and opacity[2:6, 1:7].mean() > 245:
                yield image


def covers(pipeline, pictures, folder):
    objects, random, withheld = list(solid_objects(folder)), np.random.default_rng(0), []
    for pixels in pictures:
        pipeline.process(pixels)
        face = pipeline.scene.faces[0]
        side = round(face.box[2] * random.uniform(0.5, 0.8))
        thing = cv2.resize(objects[random.integers(len(objects))], (side, side), interpolation=cv2.INTER_AREA)
        left, top = (face.landmarks[MOUTH, :2] - side / 2).astype(int)
        behind = (pixels := pixels.copy())[top : top + side, left : left + side]
        behind[:] = behind + thing[..., 3:] / 255 * (thing[..., :3].astype(int) - behind)
        withheld.append(pipeline.process(pixels)[0]["status"] != "ok")
    print(f"Not ok with one of {len(objects)} objects over the mouth: {share(withheld)}")


def faceless(pipeline, folders, crops):
    random, statuses = np.random.default_rng(0), Counter()
    for path in sorted(
        path for folder in folders for path in folder.rglob("*") if path.suffix in (".png", ".jpg")
    ):
        try:
            whole = read_image(path)
        except edge.EdgeError:  # too large
            continue
        whole = cv2.resize(
            whole, None, fx=(zoom := min(640 / max(whole.shape), 1)), fy=zoom, interpolation=cv2.INTER_AREA
        )
        for number in range(crops + 1):
            size = np.maximum(
                np.array(whole.shape[:2]) * (random.uniform(0.4, 0.9) if number else 1), 1
            ).astype(int)
            top, left = random.integers(0, whole.shape[:2] - size + 1)
            found = {
                row["status"] for row in pipeline.process(whole[top : top + size[0], left : left + size[1]])
            }
            statuses["ok" if "ok" in found else found.pop()] += 1
            if "ok" in found:
                print(f"  ok: {path}, crop {number}")
    print(f"{statuses.total()} faceless pictures: {dict(statuses)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--objects", type=Path)
    parser.add_argument("--faceless", type=Path, nargs="*", default=[])
    parser.add_argument("--crops", type=int, default=1)
    parser.add_argument("--tuning", action="store_true", help="use training people")
    given = parser.parse_args()
    portraits = [
        cv2.imread(row["path"]) for row in london_pictures(given.data, given.tuning) if row["view"] == "front"
    ]
    orientations(edge.Pipeline(), portraits)
    if given.objects:
        covers(edge.Pipeline(), portraits, given.objects)
    if given.faceless:
        faceless(edge.Pipeline(), given.faceless, given.crops)
