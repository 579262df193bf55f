"""An id is a person. Both faces are the astronaut's, so a stand-in encoder goes by their light."""

import numpy as np

from edge.messages import Frame, Stamp
from edge.settings import Settings
from edge.tracking.people import People
from edge.tracking.stage import TrackingStage
from tests.tracking.test_tracking import scene

ANN, BO, CY = np.eye(3)


def test_a_cut_ends_an_id_and_a_return_brings_it_back(portrait):
    first, second = scene(portrait, (200, 60, 90)), scene(portrait[:, ::-1][:, 62:] // 2, (200, 60, 90))
    tracking = TrackingStage(Settings(), encode=lambda crop: ANN if crop.pixels.mean() > 110 else BO)
    frames = [first] * 3 + [second] * 3 + [first] * 3
    scenes = [
        tracking.step(Frame(Stamp("", "main", n, n / 30), pixels=each)) for n, each in enumerate(frames)
    ]
    assert [[face.id for face in each.faces] for each in scenes] == [[0]] * 3 + [[1]] * 3 + [[0]] * 3
    assert scenes[3].alive == (1,)  # so the later stages forget the first person's smoothing


def test_nobody_is_recognised_in_doubt_or_while_in_view():
    people = People(0)
    ann, bo = people.new(), people.new()
    ann.learn(ANN)
    bo.learn(BO)
    assert people.recognise(ANN, in_view=[]) is ann
    assert people.recognise(ANN, in_view=[ann]) is None
    assert people.recognise(CY, in_view=[]) is None
    assert people.recognise((ANN + BO) / np.sqrt(2), in_view=[]) is None
