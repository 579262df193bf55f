"""Agreement, Likeness, Drift and Stronger of the facial actions, on the test people, beside MediaPipe's.

`--sheets DIR` also saves test faces sorted by each action. Do not publish them.
"""

import argparse
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from accuracy import frames_of, genki_pictures, pointing_pictures, ravdess_clips, share, table
from sklearn.metrics import roc_auc_score

import edge
from edge.rows.columns import BOX
from edge.settings import ACTIONS

CHECKOUT = Path(__file__).parent.parent
sys.path.insert(0, str(CHECKOUT / "models"))
from faces.teacher import BLENDSHAPES, MEDIAPIPE, OPENFACE, Teacher  # noqa: E402

AGREEMENT = ("brow_lower", "cheek_raise", "lid_tighten", "upper_lip_raise", "smile")
# MediaPipe has these too, though it is not their teacher.
NEAREST = {name: each[0] for name, each in MEDIAPIPE.items()} | {
    "brow_lower": "browDown",
    "lid_tighten": "eyeSquint",
    "upper_lip_raise": "mouthUpperUp",
    "lip_corner_lower": "mouthFrown",
}
SHOWN_IN = {
    "brow_inner_raise": ("surprise", "fear", "sadness"),
    "brow_outer_raise": ("surprise", "fear"),
    "brow_lower": ("anger", "disgust"),
    "eye_widen": ("fear", "surprise"),
    "cheek_raise": ("happiness",),
    "lid_tighten": ("anger", "disgust"),
    "nose_wrinkle": ("disgust",),
    "upper_lip_raise": ("disgust",),
    "smile": ("happiness",),
    "lip_corner_lower": ("sadness", "disgust"),
    "lip_stretch": ("fear",),
    "lips_part": ("happiness", "fear", "surprise"),
    "jaw_drop": ("surprise", "fear"),
    "eye_closure_left": ("disgust",),
    "eye_closure_right": ("disgust",),
}


def read(pipeline, teacher, pictures):
    """The `ok` rows, each with its label, a small picture and MediaPipe's blendshapes."""
    rows = []
    for label, pixels in pictures:
        if (row := pipeline.process(pixels)[0])["status"] == "ok":
            x, y, width, height = box = [row[name] for name in BOX]
            blendshapes = teacher.blendshapes(pixels, box) if teacher else None
            row |= dict(
                zip(
                    BLENDSHAPES,
                    np.full(len(BLENDSHAPES), np.nan) if blendshapes is None else blendshapes,
                    strict=True,
                )
            )
            face = cv2.getRectSubPix(pixels, (round(height),) * 2, (x + width / 2, y + height / 2))
            rows.append(
                row | {"label": label, "picture": cv2.resize(face, (80, 80), interpolation=cv2.INTER_AREA)}
            )
    return rows


def column(rows, name):
    return np.array([row[name] for row in rows])


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[row["label"][key]].append(row)
    return groups


def correlation(first, second):
    known = ~np.isnan(first + second)
    return np.corrcoef(first[known], second[known])[0, 1]


def report_actions(acted, resting, openface):
    clips, people = grouped(acted, "path").values(), grouped(resting, "subject").values()
    shown = np.array([rows[0]["label"]["expression"] for rows in clips])
    units = [openface["/".join(rows[0]["label"]["path"].parts[-2:])] for rows in clips]

    def drift(name):
        return np.mean([np.nanstd(column(rows, name)) for rows in people]) / np.nanstd(column(acted, name))

    def separation(means, expression):
        compared = np.isin(shown, ("neutral", expression))
        return roc_auc_score(shown[compared] == expression, means[compared])

    agreements, drifts = {}, []
    print("| Action | Likeness | Agreement | AUC against neutral | Drift | MediaPipe's drift |")
    for name in ACTIONS:
        means, cells = (
            np.array([column(rows, name).mean() for rows in clips]),
            ["", "", "", f"{drift(name):.2f}", ""],
        )
        if name in MEDIAPIPE:
            cells[0] = f"{correlation(column(acted, name), column(acted, NEAREST[name])):.2f}"
        if name in OPENFACE:
            agreements[name] = correlation(means, column(units, OPENFACE[name][0]).astype(float))
            cells[1] = f"{agreements[name]:.2f}"
        cells[2] = ", ".join(f"{each} {separation(means, each):.2f}" for each in SHOWN_IN[name])
        if name in NEAREST:
            drifts.append((drift(name), drift(NEAREST[name])))
            cells[4] = f"{drifts[-1][1]:.2f}"
        print(f"| `{name}` | {' | '.join(cells)} |")
    print(f"Agreement: {np.mean([agreements[name] for name in AGREEMENT if name in agreements]):.3f}")
    print(
        "Mean drift over the actions that both have: ours {:.3f}, MediaPipe's {:.3f}".format(
            *np.mean(drifts, axis=0)
        )
    )


def report_stronger(acted):
    """A clip's name is modality-channel-expression-strength-statement-repetition-actor."""
    pairs = defaultdict(dict)
    for path, rows in grouped(acted, "path").items():
        pairs[path.name[:9] + path.name[11:]][rows[0]["label"]["intensity"]] = column(
            rows, "intensity"
        ).mean()
    print(
        "Stronger:",
        share([bool(pair["strong"] > pair["normal"]) for pair in pairs.values() if len(pair) == 2]),
    )


def report_smiles(rows):
    turned = [row for row in rows if abs(float(row["label"]["yaw"])) >= 20]
    for name, each in {"GENKI": rows, "turned": turned}.items():
        truth = [row["label"]["smile"] == "1" for row in each]
        print(f"AUC of smile, {name}: {roc_auc_score(truth, column(each, 'smile')):.3f} ({len(each)} faces)")


def save_sheets(rows, folder):
    folder.mkdir(0o700, exist_ok=True)
    for name in ("intensity", *ACTIONS):
        values = column(rows, name)
        noise = np.random.default_rng(0).normal(
            0, 0.01, len(rows)
        )  # so that equal values show several people
        nearest = [np.abs(values + noise - level).argmin() for level in np.linspace(0, values.max(), 16)]
        cv2.imwrite(folder / f"{name}.png", np.hstack([rows[at]["picture"] for at in nearest]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--peer-python", default=CHECKOUT / ".peer/bin/python")
    parser.add_argument("--sheets", type=Path)
    given = parser.parse_args()
    data, peers, pipeline = given.data, given.data.parent / "peers", edge.Pipeline(faces=1)
    with closing(Teacher(given.peer_python, peers / "face_landmarker.task")) as teacher:
        frames = ((clip, cv2.imread(path)) for clip in ravdess_clips(data) for path in frames_of(clip))
        acted = read(pipeline, teacher, frames)
        resting = read(
            pipeline,
            teacher,
            ((row, cv2.imread(row["path"])) for row in pointing_pictures(data) if row["rest"]),
        )
    web = read(pipeline, None, genki_pictures(data))
    report_actions(acted, resting, {row["path"]: row for row in table(peers / "openface-ravdess.csv")})
    report_stronger(acted)
    report_smiles(web)
    rows = list(edge.analyze(data / "video/sad-then-happy.mp4"))
    for frame in (240, 340):
        print(
            f"Frame {frame} of the video: smile {rows[frame]['smile']}, intensity {rows[frame]['intensity']}"
        )
    if given.sheets:
        save_sheets(acted + web, given.sheets)


if __name__ == "__main__":
    main()
