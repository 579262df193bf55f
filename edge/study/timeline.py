"""What tracking saw in each frame of one camera, and which frames show a take's expression."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from edge.face.pose import fit_rigid
from edge.face.shape import load_shape
from edge.messages import Array, Face
from edge.study.cache import Arrays
from edge.study.datasets.dataset import HELMET, Take
from edge.support.nearest import nearest

FRAMES_PER_TAKE = 8
_APEX_SHARE = 0.6  # of the largest change from the first frame
_SAME_MOMENT = 0.05  # seconds


@dataclass(frozen=True)
class Timeline:
    """One value for each frame. A `usable` frame has a face whose status is ok.

    Both measure the landmarks' mean distance from the first usable frame's: `change` in millimetres with
    the head's pose undone, and `drift` in the frame's pixels.
    """

    times: Array
    usable: Array
    change: Array
    drift: Array

    @classmethod
    def of(cls, columns: Arrays) -> Timeline:
        return cls(*(columns[field.name] for field in fields(cls)))

    def span(self, take: Take) -> Array:
        """The numbers of the take's frames."""
        return self.during(*take.held) if take.excerpt and take.held else np.arange(len(self.times))

    def of_take(self, take: Take) -> Timeline:
        span = self.span(take)
        return Timeline(self.times[span], self.usable[span], self.change[span], self.drift[span])

    def during(self, start: float, end: float) -> Array:
        inside = np.flatnonzero((self.times >= start - 1e-6) & (self.times <= end + 1e-6))
        return inside if len(inside) else self.at(np.array([start]))

    def at(self, times: Array) -> Array:
        """The frames nearest to `times`, leaving out those that are too far to be the same moment."""
        if not len(self.times):
            return np.zeros(0, int)
        frames = nearest_each(self.times, times)
        return np.unique(frames[np.abs(self.times[frames] - times) <= _SAME_MOMENT])

    def apex(self) -> Array:
        return np.flatnonzero(self.usable & (self.change >= _APEX_SHARE * self.change.max(initial=0)))


class TimelineWriter:
    def __init__(self) -> None:
        self._rows: list[tuple[float, bool, float, float]] = []
        self._first: tuple[Array, Array] | None = None

    def add(self, time: float, face: Face | None) -> None:
        if face is None or face.status != "ok":
            self._rows.append((time, False, 0.0, 0.0))
            return
        shape = load_shape()
        shapes = shape.frontal(face.landmarks, fit_rigid(face.landmarks, shape.mean)), face.landmarks
        self._first = self._first or shapes
        change, drift = (
            float(np.hypot(*(now - first).T[:2]).mean())
            for now, first in zip(shapes, self._first, strict=True)
        )
        self._rows.append((time, True, change, drift))

    def columns(self) -> Arrays:
        times, usable, change, drift = np.array(self._rows).reshape(-1, 4).T
        return {"times": times, "usable": usable.astype(bool), "change": change, "drift": drift}


def nearest_each(times: Array, wanted: Array) -> Array:
    """For each of `wanted`, the index of the closest of the sorted `times`."""
    rising = times.tolist()
    return np.array([nearest(rising, time) for time in wanted.tolist()], int)


def spread(items: Array, count: int) -> Array:
    """At most `count` of the items, evenly spaced."""
    return items if len(items) <= count else items[(np.arange(count) * 2 + 1) * len(items) // (2 * count)]


def expressive_frames(take: Take, timelines: Mapping[str, Timeline]) -> dict[str, Array]:
    """Each camera's usable frames in the held interval, or else at the apex found in the helmet view."""
    helmet = timelines.get(HELMET)
    chosen = {}
    for camera, own in timelines.items():
        if len(own.times) == 1:
            frames = np.zeros(1, int)
        elif take.held:
            frames = own.during(*take.held)
        elif helmet and helmet.usable.sum() > 1:
            frames = own.at(helmet.times[helmet.apex()])
        else:
            frames = own.apex()
        chosen[camera] = frames[own.usable[frames]]
    return chosen


def paired_frames(take: Take, helmet: Timeline, fixed: Timeline) -> Array:
    """Rows of (helmet frame, fixed frame) that are of one moment, and both usable."""
    first = helmet.span(take)
    if not len(fixed.times):
        return np.zeros((0, 2), int)
    second = nearest_each(fixed.times, helmet.times[first])
    together = np.abs(fixed.times[second] - helmet.times[first]) <= _SAME_MOMENT
    pairs: Array = np.column_stack([first, second])[together & helmet.usable[first] & fixed.usable[second]]
    return pairs


def label_faults(take: Take, timelines: Mapping[str, Timeline]) -> list[str]:
    """Labels that do not fit the take's files."""
    return [
        f"{take.clips[camera].path} has no frame between {take.held[0]:g} and {take.held[1]:g} s: "
        f"its frames run from {own.times[0]:g} to {own.times[-1]:g} s."
        for camera, own in timelines.items()
        if take.held and len(own.times) > 1 and not len(own.during(*take.held))
    ]
