"""`residual-flow`: how far the skin has moved since the face's first frame, less the head's own movement."""

import math

import cv2
import numpy as np

from edge.face.alignment import FittedHead, Template, facing, lighting, smoothed
from edge.face.points import OVAL, RIGID
from edge.face.pose import Rigid
from edge.features.hoof import DenseFlow
from edge.features.recent import face_mask
from edge.messages import VIEW_SIZE, Array, Crop, View

CELLS = 8
_MOBILE = 0.03  # more, and the pose takes part of an opening mouth for a nod
_ROUNDS = 10
_LIGHT_SPREAD, _MID_GREY = (19, 19), 128
_MIRROR_FROM = 1 / 3  # the sine of the turn at which both halves of the face count alike
_FIXED = np.setdiff1d(RIGID, OVAL)


def flow_at(flow: Array, places: Array) -> Array:
    """The flow (n, 2) at `places` (n, 2)."""
    where = np.ascontiguousarray(places[None], np.float32)
    sampled: Array = cv2.remap(
        flow, where[..., 0], where[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )[0]
    return sampled


def skull_shift(flow: Array, places: Array) -> Array:
    """How far the nose's ridge and the eyes' corners moved, among the landmarks' `places`."""
    shift: Array = np.median(flow_at(flow, places[_FIXED]), axis=0)
    return shift


class FlowReference:
    """Measures later frames against one crop. Both are seen from the front, on that crop's 3D surface."""

    def __init__(self, crop: Crop) -> None:
        self._head = FittedHead.of(crop.pixels, crop.points)
        self.places = self._head.places
        self._template = Template(self._head, smoothed(crop.pixels), _MOBILE)
        self._surface, on_face = self._head.surface(VIEW_SIZE)
        self._on_face = on_face.astype(np.float32)
        self._grey, self._seen = self._from_front(crop.pixels, self._head.pose)
        self._flow = DenseFlow()

    def displacement(self, crop: Crop) -> Array:
        """(VIEW_SIZE, VIEW_SIZE, 2) in a view's pixels. Unseen skin takes its mirror image's, or else 0."""
        pose = self._template.align(
            smoothed(crop.pixels), FittedHead.of(crop.pixels, crop.points).pose, _ROUNDS
        )
        grey, seen = self._from_front(crop.pixels, pose)
        seen = np.minimum(seen, self._seen)
        flow = self._flow(self._lit(self._grey, seen), self._lit(grey, seen))
        flow -= skull_shift(flow, self.places)
        # An error in the surface's depth shifts both halves the same way, and an expression mirrors them.
        turn = math.hypot(*(pose.rotation - self._head.pose.rotation)[2, :2])
        own = cv2.merge([seen, seen])
        twin = cv2.flip(own, 1) * np.maximum(1 - own, min(turn / _MIRROR_FROM, 1))
        mirrored = cv2.flip(flow, 1)
        mirrored[..., 0] *= -1
        blended: Array = (flow * own + mirrored * twin) / np.maximum(own + twin, 0.5)
        return blended

    def _from_front(self, pixels: Array, pose: Rigid) -> tuple[Array, Array]:
        landing = cv2.transform(self._surface, np.column_stack([pose.rotation * pose.scale, pose.offset])[:2])
        grey = cv2.remap(pixels, landing, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return grey.astype(np.float32), facing(self._surface, self._on_face, pose, pixels)

    def _lit(self, grey: Array, seen: Array) -> Array:
        even = np.where(self._on_face, grey / lighting(grey, seen, _LIGHT_SPREAD), 1)
        return cv2.convertScaleAbs(even, alpha=_MID_GREY)


class ResidualFlow:
    """Works from the crop, so it gives the same with every registration."""

    dynamic = True
    reads_view = False

    def __init__(self) -> None:
        self._first: FlowReference | None = None

    def describe(self, view: View, crop: Crop, time: float) -> Array | None:
        """Each cell's mean displacement, across and down."""
        if self._first is None:
            self._first = FlowReference(crop)
            return None
        flow = self._first.displacement(crop) * face_mask()[..., None]
        return cv2.resize(flow, (CELLS, CELLS), interpolation=cv2.INTER_AREA).ravel()

    def finish(self, pooled: Array) -> Array:
        """Square roots, so that a brow's small movement counts beside a jaw's."""
        roots: Array = np.sign(pooled) * np.sqrt(np.abs(pooled))
        return roots
