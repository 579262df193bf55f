"""A data set as a list of takes: from a folder of recordings, a labels CSV or SNaP-2DFe's frames."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edge.capture.files import SUPERSEDED, VIDEO_SUFFIXES, is_image, is_recording
from edge.errors import EdgeError, UsageError
from edge.recording.header import Header
from edge.recording.mcap_files.parts import first_part
from edge.recording.reader import Recording
from edge.rows.tables import refuse_problems
from edge.settings import EXPRESSIONS
from edge.study.datasets import snap
from edge.study.datasets.labels import Label, read_labels
from edge.study.datasets.names import class_named, classes_advice
from edge.study.datasets.protocol_log import failed_checks
from edge.support.people import Spellings

HELMET, FIXED, MAIN = "helmet", "fixed", "main"
_KINDS = (
    "A data set is a folder of recordings from `edge protocol` or `edge simulate`, "
    "a CSV with the columns path,subject,expression, or SNaP-2DFe's folder."
)


@dataclass(frozen=True)
class Clip:
    """One camera's part of a take. `camera` is its name inside the file, and `fps` a frame folder's rate."""

    path: Path
    camera: str = MAIN
    fps: float | None = None

    @property
    def untimed(self) -> bool:
        return self.fps is None and self.path.is_dir()

    @property
    def lone_image(self) -> bool:
        return is_image(self.path) and not self.path.is_dir()


@dataclass(frozen=True)
class Take:
    """One person making one expression, which is held from `start` to `end`.

    An `excerpt` is that interval alone, because other takes lie in the same file. `failed_checks` are
    those of `edge protocol` that the operator accepted it in spite of.
    """

    name: str
    subject: str
    expression: str
    clips: dict[str, Clip]
    motion: str | None = None
    intensity: str | None = None
    start: float | None = None
    end: float | None = None
    neutral: Path | None = None
    simulated: bool = False
    excerpt: bool = False
    failed_checks: tuple[str, ...] = ()
    listed_in: Path | None = None

    @property
    def at_rest(self) -> bool:
        """Also for a class of one's own that is spelt `Neutral`."""
        return self.expression.casefold() == "neutral"

    @property
    def held(self) -> tuple[float, float] | None:
        if self.start is None and self.end is None:
            return None
        return self.start or 0.0, math.inf if self.end is None else self.end


def load_dataset(path: Path, fps: float | None = None, classes: Sequence[str] = EXPRESSIONS) -> list[Take]:
    """Every take, checked. `fps` is the rate of the frame folders, if it has any."""
    if fps is not None and not 0 < fps < math.inf:
        raise UsageError(f"--fps must be more than 0, not {fps}.")
    if not path.exists():
        raise EdgeError(f"{path} is missing.")
    takes = _read_takes(path.absolute(), fps, classes)  # a cluster's workers start in other folders
    named = {label: class_named(label, classes) for label in dict.fromkeys(take.expression for take in takes)}
    if others := [label for label, name in named.items() if not name]:
        raise EdgeError(f"{path} has takes of {', '.join(others)}. {classes_advice(named, classes)}")
    logs = {
        folder: failed_checks(folder)
        for folder in {clip.path.parent for take in takes for clip in take.clips.values()}
    }

    def failed(take: Take) -> tuple[str, ...]:
        paths = (clip.path for clip in take.clips.values())
        return tuple(dict.fromkeys(check for at in paths for check in logs[at.parent].get(at.name, ())))

    return [
        replace(take, expression=named[take.expression] or "", failed_checks=failed(take)) for take in takes
    ]


def flagged_takes(takes: Iterable[Take]) -> dict[str, tuple[str, ...]]:
    """The failed checks of each take that has any."""
    return {take.name: take.failed_checks for take in takes if take.failed_checks}


def flagged_note(count: int) -> str:
    takes = "1 take was" if count == 1 else f"{count} takes were"
    return f"{takes} accepted with a failed check, and used here. --passed-only leaves such takes out."


def passing(takes: Sequence[Take]) -> list[Take]:
    """The takes that failed no check."""
    if kept := [take for take in takes if not take.failed_checks]:
        return kept
    raise EdgeError("Every take failed a check, so --passed-only leaves none.")


def files_of(takes: Sequence[Take], out: Path) -> list[Path]:
    """The files that the takes consist of, with the frames of the folder that `out` lies in, if it is one."""
    named = {file for take in takes for file in (take.neutral, take.listed_in) if file}
    named |= {clip.path for take in takes for clip in take.clips.values()}
    beside = [path for path in named if path.is_dir() and path.resolve() == out.resolve().parent]
    return [*named, *(frame for folder in beside for frame in folder.iterdir() if is_image(frame))]


def _read_takes(path: Path, fps: float | None, classes: Sequence[str]) -> list[Take]:
    if snap_list := snap.find_list(path):
        return _from_labels(snap_list, snap.read_list(snap_list), fps or snap.FPS)
    if path.is_dir():
        path = next((file for file in sorted(path.iterdir()) if file.name.lower() == "labels.csv"), path)
    if path.is_dir() or is_recording(path):
        return _from_recordings(path)
    if is_image(path) or path.suffix.lower() in VIDEO_SUFFIXES:
        raise EdgeError(f"{path} has no labels. {_KINDS}")
    return _from_labels(path, read_labels(path, classes), fps)


def cameras_of(takes: Iterable[Take]) -> list[str]:
    """The cameras' names, the helmet's first."""
    return sorted(
        {camera for take in takes for camera in take.clips}, key=lambda name: (name != HELMET, name)
    )


def _from_recordings(root: Path) -> list[Take]:
    takes: list[Take] = []
    unlabelled = 0
    people = Spellings()
    for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
        inside = path.relative_to(root).parts or (path.name,)
        hidden = any(part.startswith(".") or part == SUPERSEDED for part in inside)
        if hidden or not is_recording(path) or first_part(path) != path:
            continue
        header = Recording(path).header
        if (label := header.take) is None:
            unlabelled += 1
            continue
        subject = people.of(label.subject)
        clips = {camera: Clip(path, camera) for camera in header.cameras}
        take = Take("/".join(inside), subject, label.expression, clips, label.motion or None)
        take = replace(take, intensity=label.intensity or None)
        takes.append(replace(take, start=label.start, end=label.end, simulated=header.simulated))
    if not takes:
        raise EdgeError(f"{root} holds no labelled take. {_KINDS}")
    if unlabelled:
        print(f"Left out {unlabelled} recordings that name no subject and expression.", file=sys.stderr)
    return takes


def _from_labels(table: Path, labels: list[Label], fps: float | None) -> list[Take]:
    problems: list[tuple[int, str]] = []
    groups: dict[tuple[str | None, ...], list[tuple[Label, Take]]] = defaultdict(list)
    intervals: dict[Path, set[tuple[float, float] | None]] = defaultdict(set)
    first_lines: dict[tuple[object, ...], Label] = {}
    for label in labels:
        first = first_lines.setdefault((label.path, label.camera, label.take, label.start, label.end), label)
        if first is not label:
            if (first.subject, first.expression) != (label.subject, label.expression):
                problems.append((label.line, f"Line {first.line} gives {label.path} another label."))
            continue
        try:
            take = _take_of(table, label, fps)
        except EdgeError as error:
            problems.append((label.line, str(error)))
            continue
        groups[label.subject, label.take, label.expression, label.motion, label.intensity].append(
            (label, take)
        )
        intervals[label.path].add(take.held)

    takes: list[Take] = []
    for group in groups.values():
        label, take = group[0]
        cameras = [camera for _, part in group for camera in part.clips]
        if len(set(cameras)) == len(cameras):
            clips = {camera: clip for _, part in group for camera, clip in part.clips.items()}
            timed = next((part for _, part in group if part.held), take)
            takes.append(replace(take, clips=clips, start=timed.start, end=timed.end))
        elif len({tuple(part.clips) for _, part in group}) == 1:
            takes += [part for _, part in group]
        else:
            lines = ", ".join(str(other.line) for other, _ in group)
            advice = "Give the rows that were filmed together a `take` name of their own."
            problems.append(
                (label.line, f"The cameras of lines {lines} can be paired in many ways. {advice}")
            )
    refuse_problems(table, sorted(problems))
    return [
        replace(
            take, listed_in=table, excerpt=any(len(intervals[clip.path]) > 1 for clip in take.clips.values())
        )
        for take in takes
    ]


def _take_of(table: Path, label: Label, fps: float | None) -> Take:
    path = label.path
    name = (path.relative_to(table.parent) if path.is_relative_to(table.parent) else path).as_posix()
    clip = Clip(path, fps=fps if path.is_dir() else None)
    take = Take(name, label.subject, label.expression, {label.camera or MAIN: clip}, label.motion)
    take = replace(take, intensity=label.intensity, start=label.start, end=label.end, neutral=label.neutral)
    if clip.untimed and take.held:
        raise EdgeError(f"{path} is a folder of frames, so its start and end need --fps.")
    if path.is_dir() and not any(path.iterdir()):
        raise EdgeError(f"{path} is empty.")
    if is_recording(path):
        return _with_header(take, path, label.camera, Recording(path).header)
    return take


def _with_header(take: Take, path: Path, camera: str | None, header: Header) -> Take:
    """A recording knows its cameras, and may know what its row leaves out."""
    clips = {name: Clip(path, name) for name in header.cameras}
    if camera:
        if camera not in clips and len(clips) > 1:
            raise EdgeError(f"{path} has no camera {camera!r}, only {', '.join(clips)}.")
        clips = {camera: clips.get(camera) or next(iter(clips.values()))}
    if header.take and not take.held:
        take = replace(take, start=header.take.start, end=header.take.end)
    motion = take.motion or (header.take and header.take.motion) or None
    return replace(take, clips=clips, motion=motion, simulated=header.simulated)
