import cv2
import numpy as np
import pytest

from edge.face.render import rasterize
from edge.face.shape import load_shape
from edge.features.hog import Hog
from edge.messages import VIEW_SIZE, Frame, Stamp, View
from edge.registration.mesh import Mesh
from edge.settings import Settings
from edge.tracking.stage import TrackingStage


@pytest.fixture(scope="module")
def view(portrait):
    (face,) = TrackingStage(Settings()).step(Frame(Stamp("", "", 0, 0, still=True), pixels=portrait)).faces
    return Mesh().register(face.crop, 0)


def hog(image, points):
    return Hog().describe(View(image, points, None), None, 0)


def apart(first, second):
    return np.linalg.norm(first - second) / np.linalg.norm(first)


def test_level_folds_fall_in_the_directions_up_and_down():
    folds = np.tile(np.uint8([90, 110, 130, 130, 110, 90])[:, None], (VIEW_SIZE // 6, VIEW_SIZE))
    cells = hog(folds, load_shape().template).reshape(12, 6, 12)
    assert set(cells[3:9, 2:].argsort(2)[..., -2:].ravel()) == {3, 9}  # 90° and 270°, in 12 directions


def test_a_blank_face_has_no_edges():
    assert hog(np.full((VIEW_SIZE, VIEW_SIZE), 90, np.uint8), load_shape().template).max() < 0.2


def test_light_and_mirroring_change_little(view):
    mirrored = view.points[load_shape().mirror] * (-1, 1) + (VIEW_SIZE - 1, 0)
    plain = hog(view.image, view.points)
    assert apart(plain, hog(view.image // 2 + 20, view.points)) < 0.05
    from_above = (view.image * np.linspace(1, 0.3, VIEW_SIZE)[:, None]).astype(np.uint8)
    assert apart(plain, hog(from_above, view.points)) < 0.1
    assert apart(plain, hog(view.image[:, ::-1], mirrored)) < 0.05
    assert apart(plain, hog(view.image[::-1], view.points)) > 0.25


def test_a_face_of_other_proportions_gives_the_same_cells(view):
    shape, places = load_shape(), view.points.copy()
    places[:, 1] -= 5 * np.sin(np.pi * places[:, 1] / VIEW_SIZE)
    corners = np.column_stack([places, shape.mean[:, 2]])
    sources, _ = rasterize(corners, shape.triangles, view.points, VIEW_SIZE, VIEW_SIZE)
    longer_chin = cv2.remap(view.image, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    plain = hog(view.image, view.points)
    assert apart(plain, hog(longer_chin, places)) < 0.5 * apart(plain, hog(longer_chin, view.points))
