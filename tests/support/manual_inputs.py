"""Tiny stand-ins for the files that the manual names."""

import itertools
import shutil

import cv2

from edge.model import weights
from edge.recording.header import TakeLabel
from tests.conftest import ROOT
from tests.support.manual import blocks
from tests.support.media import gliding, jpeg, session, write_recording, write_video
from tests.support.resting import resting
from tests.support.study_takes import HELD, film, picture, write_take


def write_inputs(folder, portrait):
    """What a command finds in its working folder."""
    frames = gliding(portrait, 6)
    for name in ("talk.mp4", "session.mp4", "video.mp4"):
        write_video(folder / name, frames)
    write_video(folder / "rest.mp4", gliding(resting(portrait), 6))
    (folder / "frames").mkdir()
    for name in ("photo.jpg", "resting.jpg", "frames/1.jpg", "frames/2.jpg"):
        cv2.imwrite(folder / name, frames[0])
    messages = session([jpeg(frame) for frame in frames], start=0.0, marks=[(0.05, "trial")])
    write_recording(folder / "session.mcap", messages)

    for person in range(2):
        write_video(folder / f"videos/P0{person + 1}.mp4", [picture(portrait, person)] * 12, rate=1)
    (folder / "trials.csv").write_text(*blocks("docs/trials.md", "csv"))

    # The shipped weights know actor09, and not the other two.
    people = enumerate(("actor09", "actor13", "actor14"))
    for (person, name), expression in itertools.product(people, ("neutral", "surprise")):
        films = {
            camera: film(portrait, person, expression, camera == "fixed") for camera in ("helmet", "fixed")
        }
        write_take(
            folder / f"takes/{name}-{expression}-roll.mcap", films, TakeLabel(name, expression, "roll", *HELD)
        )
    for name in ("study", "turning"):
        shutil.copytree(folder / "takes", folder / name, ignore=shutil.ignore_patterns("actor09*"))

    # `edge models` then has nothing to download, and only checks them.
    (folder / "networks").mkdir()
    for path in weights.fetch(weights.cache_folder()):
        shutil.copy(path, folder / "networks")

    shutil.copytree(ROOT / "benchmarks", folder / "benchmarks")
    return folder


def write_data_sets(folder, portrait):
    """The layouts of RAVDESS and the London set."""
    (ravdess := folder / "ravdess").mkdir(parents=True)
    cv2.imwrite(ravdess / "face.png", picture(portrait))
    rows = ["path,subject,expression", "face.png,actor10,neutral", "face.png,actor10,anger"]
    (ravdess / "labels.csv").write_text("\n".join(rows))

    rows = ["path,subject,expression,view"]
    looks, views = {"neutral": "neutral", "smiling": "happiness"}, {"front": 0, "left_3quarter": 10}
    for (person, name), look, view in itertools.product(enumerate(("003", "006")), looks, views):
        (folder / "london" / name).mkdir(parents=True, exist_ok=True)
        path = f"{name}/{look}_{view}.jpg"
        cv2.imwrite(folder / "london" / path, picture(portrait, person, look == "neutral", views[view]))
        rows.append(f"{path},{name},{looks[look]},{view}")
    (folder / "london/labels.csv").write_text("\n".join(rows))
