"""`mesh` on a painted mean face, whose every pose and marking is known."""

import cv2
import numpy as np
import pytest

from edge.face import points as parts
from edge.face.pose import rotation
from edge.face.render import rasterize
from edge.face.shape import load_shape
from edge.messages import Crop
from edge.registration.mesh import Mesh

SHAPE = load_shape()
RIGHT_CHEEK, LEFT_CHEEK, RIGHT_OF_MOUTH, LEFT_OF_MOUTH = 425, 205, 291, 61


def photograph(yaw=0, marks=(), jaw=0.0):
    skin = 150 + 40 * np.cos(SHAPE.mean[:, 1] / 9) * np.cos(SHAPE.mean[:, 0] / 14)
    for mark in marks:
        skin[np.linalg.norm(SHAPE.mean - SHAPE.mean[mark], axis=1) < 11] = 10
    face = SHAPE.mean.copy()
    face[face[:, 1] > face[13, 1] + 0.5, 1] += jaw
    turn = np.sin(np.radians(yaw))
    face += turn * SHAPE.turn_bias[0] + turn**2 * SHAPE.turn_bias[1]  # as the tracker would report it
    points = (face @ rotation(yaw, 0, 0).T + 110).astype(np.float32)
    drawn, _ = rasterize(points, SHAPE.triangles, skin[:, None].astype(np.float32), 220, 220)
    return Crop(cv2.convertScaleAbs(drawn), points)


def at(view, landmark, layer="image"):
    x, y = view.points[landmark].round().astype(int)
    return getattr(view, layer)[y, x]


@pytest.mark.parametrize("yaw", [-40, -20, 20, 40])
def test_a_turned_face_looks_as_it_does_from_the_front(yaw):
    front, turned = (Mesh().register(photograph(angle), 0) for angle in (0, yaw))
    assert np.abs(turned.points - front.points).mean() < 1
    assert np.abs(turned.image.astype(int) - front.image)[front.seen].mean() < 6


def test_the_expression_keeps_its_shape():
    view = Mesh().register(photograph(30, jaw=15), 0)
    assert view.points[parts.CHIN, 1] - SHAPE.template[parts.CHIN, 1] == pytest.approx(8.7, abs=1)


@pytest.mark.parametrize("yaw", [-18, 0, 18])
def test_a_one_sided_look_stays_one_sided_while_both_sides_are_visible(yaw):
    view = Mesh().register(photograph(yaw, marks=[RIGHT_OF_MOUTH]), 0)
    assert at(view, RIGHT_OF_MOUTH) < 50 < 100 < at(view, LEFT_OF_MOUTH)


def test_hidden_skin_comes_from_earlier_frames_before_symmetry():
    mesh, turned = Mesh(), photograph(42, marks=[RIGHT_CHEEK])
    mesh.register(photograph(0, marks=[RIGHT_CHEEK]), 0)
    remembered, mirrored = mesh.register(turned, 0.5), Mesh().register(turned, 0.5)
    assert not at(remembered, RIGHT_CHEEK, "seen") and at(remembered, LEFT_CHEEK, "seen")
    assert at(remembered, RIGHT_CHEEK) < 50 < 100 < at(mirrored, RIGHT_CHEEK)
    assert at(mesh.register(turned, 10), RIGHT_CHEEK) > 100


@pytest.mark.parametrize(
    "before", [{"marks": [LEFT_CHEEK, RIGHT_CHEEK]}, {"marks": [RIGHT_CHEEK], "jaw": 12}]
)
def test_old_pixels_do_not_bring_back_an_old_expression(before):
    mesh = Mesh()
    mesh.register(photograph(0, **before), 0)
    assert at(mesh.register(photograph(42), 0.5), RIGHT_CHEEK) > 100


def test_no_triangle_crosses_a_lip_or_an_eyelid():
    edges = {frozenset(pair) for a, b, c in SHAPE.triangles.tolist() for pair in ((a, b), (b, c), (c, a))}
    for outline in (parts.LEFT_EYE, parts.RIGHT_EYE, parts.INNER_LIPS, parts.OUTER_LIPS):
        assert {frozenset(pair) for pair in zip(outline, outline[1:] + outline[:1], strict=True)} <= edges
    assert SHAPE.mean[SHAPE.mirror] * (-1, 1, 1) == pytest.approx(SHAPE.mean, abs=1e-4)
