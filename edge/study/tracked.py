"""Decodes and tracks each file once, and keeps its largest face's crops on disk."""

import hashlib
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np

from edge.capture.files import open_input
from edge.capture.stream import Input
from edge.errors import EdgeError
from edge.face.points import COUNT
from edge.messages import VIEW_SIZE, Array, Control, Crop, Frame, ImuSample, View
from edge.registration import REGISTRATIONS
from edge.resting import read_calibration
from edge.settings import Settings
from edge.study.cache import Arrays, content_of, key_of
from edge.study.datasets.dataset import Clip, Take
from edge.study.timeline import (
    FRAMES_PER_TAKE,
    Timeline,
    TimelineWriter,
    expressive_frames,
    label_faults,
    spread,
)
from edge.study.work import Work
from edge.support.files import replacing
from edge.tracking.stage import TrackingStage

_NOMINAL_FPS = 30.0  # only orders the frames of a folder whose rate is not known
_POINT_BYTES = COUNT * 3 * 4
_NO_FACE = (-1, 0, 0, 0)


@dataclass(frozen=True)
class TrackedClip:
    """One camera of one file. Each row of `crops` is a face id (-1 for none), an offset, a height, a width.

    `digest` names all that was tracked. `fault` says why the file could not be read to its end.
    """

    timeline: Timeline
    crops: Array
    file: Path
    digest: str
    still: bool
    fault: str

    def crop(self, frame: int) -> Crop:
        _, offset, height, width = self.crops[frame].tolist()
        stored = np.fromfile(self.file, np.uint8, _POINT_BYTES + height * width, offset=offset)
        points = stored[:_POINT_BYTES].view(np.float32).reshape(COUNT, 3)
        return Crop(stored[_POINT_BYTES:].reshape(height, width), points)

    def with_face(self, frames: Array) -> list[int]:
        return [frame for frame in frames.tolist() if self.crops[frame, 0] >= 0]

    def registered(self, name: str, frames: Array) -> Iterator[tuple[int, bool, View, Crop, float]]:
        """Each frame with a face: its number, whether that face is new, its view, its crop and its time."""
        create, last = REGISTRATIONS[name], None
        for frame in self.with_face(frames):
            face, crop, time = self.crops[frame, 0], self.crop(frame), float(self.timeline.times[frame])
            if face != last or self.still:
                method = create()
            view = method.register(crop, time)
            if view.image.shape != (VIEW_SIZE, VIEW_SIZE) or view.image.dtype != np.uint8:
                given = f"{view.image.dtype} {view.image.shape}"
                raise EdgeError(f"The registration {name!r} gave {given}, not a {VIEW_SIZE} px uint8 square.")
            yield frame, bool(face != last), view, crop, time
            last = face


def track_take(take: Take, work: Work) -> dict[str, TrackedClip]:
    return {camera: _track(clip, work) for camera, clip in take.clips.items()}


def held_frames(take: Take, tracks: dict[str, TrackedClip]) -> dict[str, list[int]]:
    """A few of each camera's frames that show the expression."""
    frames = expressive_frames(take, {camera: track.timeline for camera, track in tracks.items()})
    return {camera: spread(found, FRAMES_PER_TAKE).tolist() for camera, found in frames.items()}


def faults_in(take: Take, tracks: dict[str, TrackedClip]) -> list[str]:
    """Why a take's files could not be read, or do not fit its label."""
    faults = [f"{take.name}: {track.fault}" for track in tracks.values() if track.fault]
    return faults or label_faults(take, {camera: track.timeline for camera, track in tracks.items()})


def read_clip(clip: Clip, faults: list[str]) -> Iterator[Frame | ImuSample | Control]:
    """Every readable message of the clip's file. Without a rate, a folder's frames are each judged alone."""
    try:
        for message in open_input(Input(clip.path.name, clip.path, clip.fps or _NOMINAL_FPS)):
            if clip.untimed and isinstance(message, Frame):
                message = replace(message, stamp=replace(message.stamp, still=True))
            if isinstance(message, Frame | ImuSample | Control):  # not the session's resting faces
                yield message
    except EdgeError as error:
        faults.append(str(error))


def clip_key(clip: Clip) -> str | None:
    """Names the frames that `read_clip` gives, and the timeline that is made of them."""
    return key_of(content_of(clip.path), [clip.fps])


def columns_for(arrays: Arrays, camera: str) -> Arrays:
    """One camera's arrays, from a cache entry that holds those of all the file's cameras."""
    return {
        name.partition("/")[0]: array for name, array in arrays.items() if name.partition("/")[2] == camera
    }


def tagged_with(arrays: Arrays, camera: str) -> Arrays:
    """Named so that `columns_for` finds them again."""
    return {f"{name}/{camera}": array for name, array in arrays.items()}


def _track(clip: Clip, work: Work) -> TrackedClip:
    key = key_of("tracked", clip_key(clip))
    assert key, "every part has a name"
    file = work.cache.place(key, ".crops")
    with work.cache.lock(key):
        index = work.cache.load(key)
        if index is None or not file.is_file() or file.stat().st_size != index["bytes"]:
            faults: list[str] = []
            with replacing(file, private=True) as draft, draft.open("wb") as out:
                index = _write_crops(read_clip(clip, faults), out, work.models)
            index["fault"] = np.array(" ".join(faults))
            # A fault may be the disk's and pass, so it is not remembered.
            work.cache.save(None if faults else key, index)
        os.utime(file)  # in use, so not to be pruned
    columns = columns_for(index, clip.camera) or {
        **TimelineWriter().columns(),
        "crops": np.zeros((0, 4), int),
    }
    digest = f"{key_of(index['digest'], clip.camera, clip.untimed, *columns.values())}"
    return TrackedClip(
        Timeline.of(columns), columns["crops"], file, digest, clip.untimed, str(index["fault"])
    )


@lru_cache(64)
def _tracking(models: Path | None, camera: str, thread: int) -> TrackingStage:
    """Loading the networks takes longer than tracking a picture, so a thread keeps its stages."""
    return TrackingStage(Settings(models=models, faces=1))


def _write_crops(
    messages: Iterable[Frame | ImuSample | Control], out: BinaryIO, models: Path | None
) -> Arrays:
    timelines: dict[str, TimelineWriter] = defaultdict(TimelineWriter)
    crops: dict[str, list[tuple[int, ...]]] = defaultdict(list)
    digest = hashlib.sha256()
    for frame in messages:
        if not isinstance(frame, Frame):
            continue
        camera = frame.stamp.camera
        tracking = _tracking(models, camera, threading.get_ident())
        if camera not in timelines:
            tracking.reset()
        face = next(iter(tracking.step(frame).faces), None)
        timelines[camera].add(frame.stamp.time, face)
        crops[camera].append(
            (face.id, out.tell(), *face.crop.pixels.shape) if face and face.crop else _NO_FACE
        )
        if face and face.crop:
            content = face.crop.points.astype(np.float32).tobytes() + face.crop.pixels.tobytes()
            digest.update(content)
            out.write(content)
    index = {"bytes": np.array(out.tell()), "digest": np.array(digest.hexdigest())}
    for camera, timeline in timelines.items():
        index |= tagged_with({**timeline.columns(), "crops": np.array(crops[camera])}, camera)
    return index


def resting_crops(path: Path, work: Work) -> tuple[Crop, ...]:
    """The resting face that a labels CSV names. That it is at rest is a label too, so it may smile."""
    return read_calibration(path, Settings(models=work.models), allow_smile=True).crops
