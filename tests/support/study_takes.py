"""A tiny twin-camera study made from the astronaut's portrait: her smile, and the same face gaping."""

import itertools

import cv2
import numpy as np

from edge.messages import Frame, Stamp
from edge.recording.header import Header, TakeLabel
from edge.recording.writer import RecordingWriter
from edge.study.allaert.experiments import run_study
from edge.study.allaert.report import study_report
from edge.study.report.parts import Table
from tests.support.media import ORIGIN, jpeg

PEOPLE = ("ann", "<b>bo</b>", "=cy")
RATE, HELD = 10, (0.3, 0.5)
STRENGTHS = (0, 0, 0.5, 1, 1, 1, 0.5)
MOUTH = (128, 122)


def picture(portrait, person=0, gape=0.0, roll=0.0, seed=0):
    """256×192 BGR. People differ in size and skin tone."""
    pixels = portrait[24:216, 96:352].copy()
    if gape:
        rows, columns = np.indices(pixels.shape[:2], np.float32)
        drop = 9 * gape * np.clip((rows - MOUTH[1] + 4) / 8, 0, 1)
        pixels = cv2.remap(pixels, columns, (rows - drop).astype(np.float32), cv2.INTER_LINEAR)
        cv2.ellipse(pixels, (MOUTH[0], MOUTH[1] + 4), (14, round(8 * gape)), 0, 0, 360, (20, 20, 40), -1)
    turn = cv2.getRotationMatrix2D((128, 96), roll, 1 + 0.04 * person)
    pixels = cv2.warpAffine(pixels, turn, (256, 192), borderMode=cv2.BORDER_REPLICATE)
    noise = np.random.default_rng(seed).normal(0, 1, pixels.shape)
    return (255 * (pixels / 255) ** (1 + 0.1 * person) + noise).clip(0, 255).astype(np.uint8)


def film(portrait, person, expression, rolling=False):
    return [
        picture(portrait, person, strength * (expression == "surprise"), 7 * frame * rolling, frame)
        for frame, strength in enumerate(STRENGTHS)
    ]


def write_take(path, films, take, simulated=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    with RecordingWriter(path, Header(ORIGIN, tuple(films), simulated=simulated, take=take)) as writer:
        for frame, views in enumerate(zip(*films.values(), strict=True)):
            for camera, pixels in zip(films, views, strict=True):
                writer.write(Frame(Stamp("", camera, frame, frame / RATE), jpeg=jpeg(pixels)))
    return path


def write_study(folder, portrait):
    """Three people, two expressions and two motions: twelve takes."""
    for person, expression, motion in itertools.product(
        range(3), ("neutral", "surprise"), ("static", "roll")
    ):
        films = {
            "helmet": film(portrait, person, expression),
            "fixed": film(portrait, person, expression, motion == "roll"),
        }
        take = TakeLabel(PEOPLE[person], expression, motion, *HELD)
        write_take(folder / f"{person}-{expression}-{motion}.mcap", films, take)
    return folder


def tables(takes, work, features="lbp,hoof", registrations="eyes"):
    report = study_report(run_study(takes, registrations, features, "person", work))
    return {part.name: part.cells for part in report.parts if isinstance(part, Table)}
