"""`residual-flow`: how far the skin has moved since the face's first frame, less the head's own movement."""

import cv2
import numpy as np

from edge.face.alignment import FittedHead, Template, facing, lighting, smoothed
from edge.face.pose import Rigid
from edge.features.expression_flow import SKULL, expression_flow
from edge.features.hoof import DenseFlow
from edge.features.recent import face_mask
from edge.messages import VIEW_SIZE, Array, Crop, View

CELLS = 8
_ROUNDS = 10
_LIGHT_SPREAD, _MID_GREY = (41, 41), 128
_SEEN_ENOUGH = 0.3  # flow bears more slant than the pose does
_EDGE_ON = 0.2  # the cosine of a turn that is taken for a profile
_STILL = 4.0  # the length of all cells' displacements, in pixels, that `finish` takes to one half


def flow_at(flow: Array, places: Array) -> Array:
    """The flow (n, 2) at `places` (n, 2)."""
    where = np.ascontiguousarray(places[None], np.float32)
    sampled: Array = cv2.remap(
        flow, where[..., 0], where[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )[0]
    return sampled


def skull_shift(flow: Array, places: Array) -> Array:
    """How far the nose's ridge and the eyes' corners moved, among the landmarks' `places`."""
    shift: Array = np.median(flow_at(flow, places[SKULL]), axis=0)
    return shift


def _slant(pose: Rigid) -> Array:
    """The tangents of the angles, across and down, from which the camera sees the head."""
    slant: Array = pose.rotation[2, :2] / max(pose.rotation[2, 2], _EDGE_ON)
    return slant


class FlowReference:
    """Measures later frames against one crop. Both are seen from the front, on that crop's 3D surface."""

    def __init__(self, crop: Crop) -> None:
        self._head = FittedHead.of(crop.pixels, crop.points)
        self.places = self._head.places
        # With any weight on mobile skin, the pose takes part of an opening mouth for a nod.
        self._template = Template(self._head, smoothed(crop.pixels), mobile=0)
        self._surface, on_face = self._head.surface(VIEW_SIZE)
        self._on_face = on_face.astype(np.float32)
        self._grey, self._seen = self._from_front(crop.pixels, self._head.pose)
        self._gain = _MID_GREY / (cv2.mean(self._grey, on_face.astype(np.uint8))[0] + 1)
        self._flow = DenseFlow()

    def displacement(self, crop: Crop) -> Array:
        """(VIEW_SIZE, VIEW_SIZE, 2) in a view's pixels. Unseen skin follows its mirror image."""
        pose = self._template.align(
            smoothed(crop.pixels), FittedHead.of(crop.pixels, crop.points).pose, _ROUNDS
        )
        grey, seen = self._from_front(crop.pixels, pose)
        seen = np.minimum(np.minimum(seen, self._seen) / _SEEN_ENOUGH, 1)
        grey *= lighting(self._grey, seen, _LIGHT_SPREAD) / lighting(grey, seen, _LIGHT_SPREAD)
        # Hidden skin is given its mirror image's change, or else the wall behind it would pull the flow.
        shown = cv2.blur(seen, (3, 3))
        change = (grey - self._grey) * shown
        grey = self._grey + change + cv2.flip(change, 1) * (1 - shown)
        flow = self._flow(*(cv2.convertScaleAbs(each, alpha=self._gain) for each in (self._grey, grey)))
        flow -= skull_shift(flow, self.places)
        return expression_flow(flow, seen, self._surface, _slant(pose) - _slant(self._head.pose))

    def _from_front(self, pixels: Array, pose: Rigid) -> tuple[Array, Array]:
        landing = cv2.transform(self._surface, np.column_stack([pose.rotation * pose.scale, pose.offset])[:2])
        grey = cv2.remap(pixels, landing, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return grey.astype(np.float32), facing(self._surface, self._on_face, pose, pixels)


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
        """Large movements are scaled toward one length, because a turned face shows less of them."""
        scaled: Array = pooled / (np.linalg.norm(pooled) + _STILL)
        return scaled
