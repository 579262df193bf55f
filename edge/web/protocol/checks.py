"""Whether a take is what was asked for, judged from its rows and IMU samples."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge.messages import Array, ImuSample, Row
from edge.rows.columns import BOX, POSE
from edge.web.protocol.script import Schedule

FACE_SHARE = 0.9
GAP_SECONDS = 0.5
FACE_WIDTH_MM = 150
STILL_DEGREES, STILL_MM = 10, 40
MOVED_DEGREES, MOVED_MM = 20, 100
DIAGONAL_SHARE = 0.4  # of the larger of yaw and pitch, which the other must reach
# Turning on the neck carries the face sideways at 0.4°/mm or more. Sliding past a webcam 50 cm away
# changes the angle from which it sees the face by about 0.1°/mm.
SLIDE_DEGREES_PER_MM = 0.2
SLIP_MM, SLIP_DEGREES = 8, 6

_MOTION_WORDS = {
    "static": "keeping still",
    "tx": "sliding sideways",
    "roll": "tilting",
    "pitch": "nodding",
    "yaw": "turning",
    "diagonal": "a diagonal movement",
    None: "too small a movement",
}


@dataclass(frozen=True)
class Check:
    """`passed` is None where this rig, or this take, cannot tell."""

    name: str
    passed: bool | None
    detail: str


@dataclass(frozen=True)
class ModelHint:
    """The commonest expression while it was held. `as_asked` is None if the model has no such class."""

    expression: str
    share: float
    as_asked: bool | None


def read_expression(rows: Mapping[str, Iterable[Row]], asked: str, timeline: Schedule) -> ModelHint | None:
    """By the helmet's camera if it saw the face. It is no check, since takes may test the model."""
    for camera in sorted(rows, key=lambda camera: camera != "helmet"):
        frames = _largest_faces(rows[camera], timeline)
        held = [
            row for row in frames if timeline.held <= row["time"] <= timeline.release and row["expression"]
        ]
        if held:
            ((expression, count),) = Counter(row["expression"] for row in held).most_common(1)
            return ModelHint(expression, count / len(held), expression == asked if asked in held[0] else None)
    return None


def check_take(
    rows: Mapping[str, Iterable[Row]], imu: Sequence[ImuSample], motion: str, timeline: Schedule
) -> list[Check]:
    """`rows` are each camera's. An IMU that fell silent is not used."""
    frames = {camera: _largest_faces(given, timeline) for camera, given in rows.items()}
    fixed = next((seen for camera, seen in frames.items() if camera != "helmet"), [])
    imu = [sample for sample in imu if timeline.start <= sample.time <= timeline.end]
    steady = _longest_gap([sample.time for sample in imu], timeline) <= GAP_SECONDS
    checks = [check_face(frames, timeline), check_movement(fixed, imu if steady else [], motion)]
    return checks + ([check_helmet(frames["helmet"], timeline)] if "helmet" in frames else [])


def _longest_gap(times: Sequence[float], timeline: Schedule) -> float:
    return float(np.diff(np.clip([-np.inf, *times, np.inf], timeline.start, timeline.end)).max())


def _largest_faces(rows: Iterable[Row], timeline: Schedule) -> list[Row]:
    """One row a frame: the participant's, and not that of someone behind them."""
    during = (row for row in rows if timeline.start <= row["time"] <= timeline.end)
    largest = {row["frame"]: row for row in sorted(during, key=lambda row: row["width"] or 0)}
    return sorted(largest.values(), key=lambda row: row["time"])


def _values(rows: Sequence[Row], columns: Sequence[str]) -> Array:
    complete = [[row[name] for name in columns] for row in rows if row[columns[0]] is not None]
    return np.array(complete, float).reshape(-1, len(columns))


def check_face(frames: Mapping[str, Sequence[Row]], timeline: Schedule) -> Check:
    """The held interval is what a study uses, so it must pass by itself as well."""

    def share(rows: Sequence[Row]) -> float:
        return sum(row["status"] == "ok" for row in rows) / max(len(rows), 1)

    shares = {
        camera: min(
            share(rows), share([row for row in rows if timeline.held <= row["time"] <= timeline.release])
        )
        for camera, rows in frames.items()
    }
    detail = ", ".join(f"{value:.0%} of the {camera} camera's frames" for camera, value in shares.items())
    return Check("Face", min(shares.values()) >= FACE_SHARE, f"Clearly seen in {detail}.")


def _span(values: Array) -> Array:
    """From one end of a movement to the other, less stray frames."""
    low, high = np.percentile(values, (3, 97), axis=0)
    span: Array = high - low
    return span


def name_movement(yaw: float, pitch: float, roll: float, sideways: float) -> str | None:
    """The motion that these spans (degrees, and mm) are, or None between still and moving."""
    turn = max(yaw, pitch, roll)
    if turn < STILL_DEGREES and sideways < STILL_MM:
        return "static"
    if turn >= MOVED_DEGREES and min(yaw, pitch) >= DIAGONAL_SHARE * turn:
        return "diagonal"
    if sideways >= MOVED_MM and turn < SLIDE_DEGREES_PER_MM * sideways:
        return "tx"
    return POSE[(yaw, pitch, roll).index(turn)] if turn >= MOVED_DEGREES else None


def check_movement(fixed: Sequence[Row], imu: Sequence[ImuSample], motion: str) -> Check:
    """Rotation is the IMU's, or else the fixed camera's. Only that camera sees a slide."""
    boxes = _values(fixed, BOX)
    sees_slide = len(boxes) > len(fixed) / 2
    if not sees_slide and (not imu or motion == "tx"):
        return Check("Movement", None, "Not measured: that needs the face in a fixed camera.")
    angles = np.array([(one.yaw, one.pitch, one.roll) for one in imu]) if imu else _values(fixed, POSE)
    yaw, pitch, roll = _span(np.unwrap(angles, period=360, axis=0)).tolist()
    figures = f"turn {yaw:.0f}°, nod {pitch:.0f}°, tilt {roll:.0f}° by the {'IMU' if imu else 'camera'}"
    sideways = 0.0
    if sees_slide:
        left, _, width, _ = boxes.T
        sideways = float(_span(left + width / 2) / np.median(width) * FACE_WIDTH_MM)
        figures += f"; {sideways / 10:.0f} cm sideways"
    seen = name_movement(yaw, pitch, roll, sideways)
    verdict = (
        "As asked" if seen == motion else f"Asked for {_MOTION_WORDS[motion]}, saw {_MOTION_WORDS[seen]}"
    )
    return Check("Movement", seen == motion, f"{verdict} ({figures}).")


def check_helmet(rows: Sequence[Row], timeline: Schedule) -> Check:
    """A firm helmet shows the resting face in the same place after the movement as before it."""
    clear, rest = [row for row in rows if row["status"] == "ok"], timeline.cue - timeline.start
    before = _values([row for row in clear if row["time"] <= timeline.cue], BOX + POSE)
    after = _values([row for row in clear if row["time"] >= timeline.end - rest], BOX + POSE)
    if not len(before) or not len(after):
        return Check(
            "Helmet", None, "Not measured: its camera did not see the face at both ends of the take."
        )
    first = np.median(before, axis=0)
    left, top, width, _, *turn = np.median(after, axis=0) - first
    # The top of the box, since the bottom follows the jaw.
    shift = float(np.hypot(left + width / 2, top) / first[2] * FACE_WIDTH_MM)
    degrees = float(np.abs(turn).max())
    firm = shift <= SLIP_MM and degrees <= SLIP_DEGREES
    verdict = "Stayed in place" if firm else "Slipped: tighten it before going on"
    return Check("Helmet", firm, f"{verdict} (the face moved {shift:.0f} mm and {degrees:.0f}° in its view).")


def check_gaps(times: Mapping[str, Sequence[float]], timeline: Schedule) -> list[Check]:
    """A failed check if a camera fell silent, given the times of each one's recorded frames."""
    gap, camera = max((_longest_gap(stamps, timeline), camera) for camera, stamps in times.items())
    detail = f"The {camera} camera gave no picture for {gap:.1f} s."
    return [Check("Recording", False, detail)] if gap > GAP_SECONDS else []
