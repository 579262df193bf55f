"""A head that holds still: quick movement comes from the pixels, and slow correction from the landmarks."""

import math

import cv2
import numpy as np

from edge.face.alignment import FittedHead, Template, smoothed
from edge.face.points import RIGID
from edge.face.pose import Rigid
from edge.messages import Array

_LONGEST_STEP = 0.25  # seconds between frames that still count as one video
# Seconds in which the landmarks take over. They are right from the front, and distort a turned face.
_SETTLES_FRONTAL, _SETTLES_TURNED = 0.5, 2.0
_FRONTAL_WITHIN = 0.2  # the sine of the angle to the camera
_STRAYS_AT_MOST = 6.0  # millimetres between the steady head and the landmarks
_RESCALED = 0.15  # a face that grows by more in one frame was cut out at another scale
_MOBILE = 0.3  # an expression moves little between two frames, so all the skin helps
_ROUNDS = 3
_RIGID = np.array(RIGID)


def _expected(before: FittedHead, tracked_before: FittedHead, tracked: FittedHead) -> Rigid:
    """Moved as the landmarks' centre moved, and not turned: their turn stalls and then jumps."""
    growth = tracked.pose.scale / tracked_before.pose.scale
    start, end = (head.pose.apply(head.shape.take(_RIGID, 0).mean(0)) for head in (tracked_before, tracked))
    if abs(math.log(growth)) < _RESCALED:
        growth = 1.0
    offset = end + growth * (before.pose.offset - start)
    return Rigid(before.pose.rotation, before.pose.scale * growth, offset)


def _between(pose: Rigid, target: Rigid, share: float) -> Rigid:
    turn = cv2.Rodrigues(share * cv2.Rodrigues(target.rotation @ pose.rotation.T)[0])[0]
    scale, offset = (
        pose.scale + share * (target.scale - pose.scale),
        pose.offset + share * (target.offset - pose.offset),
    )
    return Rigid(turn @ pose.rotation, scale, offset)


class SteadyHead:
    """Follows one face. A first frame, and one after a gap, is returned as it is."""

    def __init__(self) -> None:
        self._last: tuple[float, FittedHead, FittedHead] | None = None
        self._image: Array | None = None

    def step(self, tracked: FittedHead, time: float) -> FittedHead:
        head, image = tracked, None
        if self._last and 0 < (elapsed := time - self._last[0]) <= _LONGEST_STEP:
            _, before, tracked_before = self._last
            template = Template(
                before, smoothed(before.pixels) if self._image is None else self._image, _MOBILE
            )
            image = smoothed(tracked.pixels)
            pose = template.align(image, _expected(before, tracked_before, tracked), _ROUNDS)
            share = _correction(pose, before, tracked, elapsed)
            shape, frontal = (
                old + np.float32(share) * (new - old)
                for old, new in ((before.shape, tracked.shape), (before.frontal, tracked.frontal))
            )
            head = FittedHead(tracked.pixels, _between(pose, tracked.pose, share), shape, frontal)
        self._last, self._image = (time, head, tracked), image
        return head


def _correction(pose: Rigid, before: FittedHead, tracked: FittedHead, elapsed: float) -> float:
    """How much of the way to the landmarks to go in this frame."""
    turned = 1 - float(tracked.pose.rotation[2, 2]) ** 2
    rate = 1 / _SETTLES_TURNED + math.exp(-turned / _FRONTAL_WITHIN**2) / _SETTLES_FRONTAL
    apart = (pose.apply(before.shape) - tracked.pose.apply(tracked.shape))[:, :2] / tracked.pose.scale
    strayed = math.sqrt(np.vdot(apart, apart) / len(apart))
    return max(-math.expm1(-rate * elapsed), 1 - _STRAYS_AT_MOST / max(strayed, _STRAYS_AT_MOST))
