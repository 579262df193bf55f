"""Compiled code and networks load when they are first used, which would cost the first face its frames."""

from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from edge.messages import Frame, Stamp
from edge.pipeline import Pipeline, Stages
from edge.settings import Settings

WARM_UP_FRAMES = 4


@cache
def stages_for(settings: Settings) -> Stages:
    """A forked process gets the fork server's, and so shares its copy of the model."""
    return Stages(settings)


def warm_up_frames() -> list[Frame]:
    portrait = np.frombuffer((files("skimage") / "data" / "astronaut.png").read_bytes(), np.uint8)
    pixels = cv2.imdecode(portrait, cv2.IMREAD_COLOR)
    assert pixels is not None
    jpeg = cv2.imencode(".jpg", pixels)[1].tobytes()
    return [Frame(Stamp("", "main", number, number / 30), jpeg) for number in range(WARM_UP_FRAMES)]


def load_shared_parts(settings: Settings) -> None:
    """For the fork server. It runs the default model, since another's methods may not survive a fork."""
    stages_for(settings)
    pipeline = Pipeline(models=settings.models)
    for frame in warm_up_frames():
        pipeline.step(frame)
