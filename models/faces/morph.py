"""New registered faces out of known ones: a blend of two, or one's expression on the other."""

from functools import cache

import cv2
import numpy as np

from edge.face import points as parts
from edge.face.render import rasterize
from edge.face.shape import load_shape
from edge.messages import VIEW_SIZE, Array, View
from faces.examples import Example

_MIDDLE = slice(16, 80), slice(16, 80)
_BLACK = 8  # added before a ratio is taken
# Teeth and eyes are not skin, so they are copied. At the face's edge a ratio would show hair.
_COPIED, _SHADED = np.zeros((parts.COUNT, 1), np.float32), np.ones((parts.COUNT, 1), np.float32)
_COPIED[[*parts.INNER_LIPS, *parts.LEFT_EYE, *parts.RIGHT_EYE]], _COPIED[list(parts.OUTER_LIPS)] = 1, 0.5
_SHADED[list(parts.OVAL)] = 0


def _redraw(places: Array, views: list[View], *values: Array) -> tuple[list[Array], Array, Array]:
    """The views with their landmarks moved to `places`, any per-point `values`, and where the face is."""
    shape = load_shape()
    carried = np.hstack([*(view.points for view in views), *values])
    drawn, depth = rasterize(
        np.hstack([places, shape.mean[:, 2:]]), shape.triangles, carried, VIEW_SIZE, VIEW_SIZE
    )
    images = [
        cv2.remap(
            view.image, drawn[..., 2 * at : 2 * at + 2], None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        for at, view in enumerate(views)
    ]
    return [image.astype(np.float32) for image in images], drawn[..., 2 * len(views) :], np.isfinite(depth)


def blend(first: View, second: View, share: float) -> Array:
    """`share` of the first face and the rest of the second, in shape and in texture."""
    places = second.points + np.float32(share) * (first.points - second.points)
    (one, other), _, face = _redraw(places, [first, second])
    other = (other - other[_MIDDLE].mean()) * one[_MIDDLE].std() / (other[_MIDDLE].std() + 1)
    image = share * one + (1 - share) * (other + one[_MIDDLE].mean())
    return np.where(face, image, one[_MIDDLE].mean()).clip(0, 255)


def transfer(shown: View, rest: View, other: View, strength: float, copy: bool = True) -> View:
    """The `other` face, moved and shaded as `shown` is from its own `rest`. `copy` brings teeth and eyes."""
    places = other.points + np.float32(strength) * (shown.points - rest.points)
    images, weights, face = _redraw(places, [shown, rest, other], _COPIED, _SHADED)
    expressive, resting, image = (each + _BLACK for each in images)
    light = image[_MIDDLE].mean() / resting[_MIDDLE].mean()
    ratio = cv2.GaussianBlur(expressive, (3, 3), 0.6) / cv2.GaussianBlur(resting, (3, 3), 0.6)
    shaded = weights[..., 1] * (1 if copy else 1 - weights[..., 0])
    image *= np.exp(np.log(ratio).clip(-1.5, 0.7) * shaded * np.float32(strength))
    if copy:
        image += weights[..., 0] * (expressive * light - image)
    return View(cv2.convertScaleAbs(np.where(face, image, image[face].mean()), beta=-_BLACK), places, face)


@cache
def _around_eye(side: int) -> Array:
    centre = load_shape().template[list(parts.RIGHT_EYE if side > 0 else parts.LEFT_EYE)].mean(0)
    down, across = np.indices((VIEW_SIZE, VIEW_SIZE), np.float32)
    return (4 * (1.1 - np.hypot((across - centre[0]) / 16, (down - centre[1]) / 8.5))).clip(0, 1)


def with_eye(image: Array, points: Array, donor: View, side: int) -> Array:
    """`image` with the `donor`'s eye on the picture's right (1) or left (-1), as in a wink."""
    corners, weight = [362, 263] if side > 0 else [33, 133], _around_eye(side)
    mapping = np.column_stack([np.eye(2), (points - donor.points)[corners].mean(0)])
    eye = cv2.warpAffine(donor.image, mapping, image.shape, borderMode=cv2.BORDER_REPLICATE).astype(
        np.float32
    )
    rim = weight * (1 - weight)
    return image + weight * (eye * ((image * rim).sum() / ((eye * rim).sum() + 1)) - image)


def _lip_gap(view: View) -> float:
    return float(view.points[14, 1] - view.points[13, 1])


def _resting_face(views: list[View]) -> View:
    """The average of the half of a person's neutral pictures in which the lips are closest."""
    usual = np.median([_lip_gap(view) for view in views])
    closed = [view for view in views if _lip_gap(view) <= usual]
    places = np.mean([view.points for view in closed], axis=0)
    images, _, face = _redraw(places, closed)
    return View(np.mean(images, axis=0), places, face)


class ExpressionTransfer:
    """The posed sets have few people. This lends their expressions to thousands of resting faces."""

    def __init__(self, examples: list[Example], views: list[View]) -> None:
        neutral: dict[str, list[View]] = {}
        self.sharp: list[View] = []
        self._wild: list[View] = []
        for example, view in zip(examples, views, strict=True):
            if example.view != "front" or example.target[0] <= 0.75:
                continue
            if example.is_posed:
                neutral.setdefault(example.subject, []).append(view)
            if example.split == "train" and example.source == "london":
                self.sharp.append(view)
            elif example.split == "train" and example.source == "ferplus" and _lip_gap(view) < 1.5:
                yaw, _, _ = example.pose
                self._wild += [view] * (abs(yaw) < 20)
        self._rests = {subject: _resting_face(own) for subject, own in neutral.items()}

    def turned_like(self, example: Example, view: View, other: View, random: np.random.Generator) -> View:
        """`other`, with its own expression, as if registered in the real pose of a resting `view`."""
        return transfer(view, self._rests[example.subject], other, random.uniform(0.6, 1.1), copy=False)

    def on_another_face(self, example: Example, view: View, random: np.random.Generator) -> View:
        faces = self._wild if random.random() < 0.5 and self._wild else self.sharp
        other = faces[random.integers(len(faces))]
        made = transfer(view, self._rests[example.subject], other, random.uniform(0.8, 1.2))
        if faces is self.sharp:
            return made
        return View(cv2.GaussianBlur(made.image, (5, 5), random.uniform(0.3, 1)), made.points, made.seen)
