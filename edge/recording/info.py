"""What a recording holds, and what is missing from it."""

from array import array
from collections import Counter, defaultdict
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import numpy as np

from edge.recording import topics
from edge.recording.reader import Recording, marker_text
from edge.support.jpeg import jpeg_size

_GAP_INTERVALS = 2.5  # a pause of this many usual intervals is a gap
_IMU_BURSTS = 0.1  # seconds: a serial adapter may deliver in batches
_RAGGED_END = 0.5  # seconds by which one device may start or stop before another
_LISTED = 20


def describe(recording: Recording) -> dict[str, Any]:
    """Reads the whole file. Times are in the recording's own seconds."""
    header = recording.header
    times: dict[str, array[float]] = defaultdict(lambda: array("d"))
    numbers: dict[str, array[int]] = defaultdict(lambda: array("q"))
    sizes: dict[str, tuple[int, int] | None] = {}
    counts: Counter[str] = Counter()
    markers = []
    for entry in recording.entries():
        counts[entry.topic] += 1
        if entry.topic == topics.IMU:
            times[entry.topic].append(entry.message.time)
        elif entry.is_frame:
            times[entry.topic].append(entry.time)
            numbers[entry.topic].append(entry.message.stamp.frame)
            sizes[entry.topic] = sizes.get(entry.topic) or jpeg_size(entry.message.jpeg)
        elif (text := marker_text(entry.message)) is not None:
            markers.append({"time": entry.time, "text": text})
    start = min((stamps[0] for stamps in times.values()), default=0.0)
    end = max((stamps[-1] for stamps in times.values()), default=0.0)
    cameras = {}
    for name in header.cameras:
        topic = topics.CAMERA + name
        skipped = np.diff(numbers[topic]).clip(1) - 1
        cameras[name] = {"size": sizes.get(topic), "dropped": int(skipped.sum())}
        cameras[name] |= _device(times[topic], start, end, skipped > 0, 0.0)
    return asdict(header) | {
        "state": recording.state,
        "parts": [str(path) for path in recording.paths],
        "start": start,
        "end": end,
        "cameras": cameras,
        "imu": _device(times[topics.IMU], start, end, False, _IMU_BURSTS) if header.imu else None,
        "markers": markers,
        "topics": dict(sorted(counts.items())),
    }


def _device(stamps: array[float], start: float, end: float, skips: Any, shortest: float) -> dict[str, Any]:
    """A gap runs from the last message before it to the first one after."""
    if not stamps:
        return {"count": 0, "rate": None, "gaps": [(start, end)]}
    intervals = np.diff(stamps)
    longest = max(_GAP_INTERVALS * float(np.median(intervals)) if len(intervals) else 0.0, shortest)
    gaps = [(stamps[index], stamps[index + 1]) for index in np.flatnonzero((intervals > longest) | skips)]
    gaps += [(a, b) for a, b in ((start, stamps[0]), (stamps[-1], end)) if b - a > max(longest, _RAGGED_END)]
    span = stamps[-1] - stamps[0]
    return {"count": len(stamps), "rate": len(intervals) / span if span else None, "gaps": sorted(gaps)}


def as_text(source: str, facts: dict[str, Any]) -> str:
    state = facts["state"] + ("" if facts["state"] == "complete" else " (`edge recording recover` mends it)")
    started = datetime.fromtimestamp(facts["origin"]["unix"] + facts["start"], UTC)
    lines = [
        ("file", source),
        *_listed("part", facts["parts"] if len(facts["parts"]) > 1 else []),
        ("state", state),
        (
            "made",
            f"{'simulated' if facts['simulated'] else f'{started:%F %T} UTC'}, by edge {facts['software']}",
        ),
        ("time", f"{_span(facts['start'], facts['end'])} ({facts['end'] - facts['start']:.3f} s)"),
    ]
    if take := facts["take"]:
        held = "" if None in (take["start"], take["end"]) else f", held {_span(take['start'], take['end'])}"
        lines.append(("take", f"subject {take['subject']}, {take['expression']}, {take['motion']}{held}"))
    for name, camera in facts["cameras"].items():
        size = " of {}x{}".format(*camera["size"]) if camera["size"] else ""
        lines += _device_lines(f"camera {name}", camera, f"frames{size}, {camera['dropped']} dropped")
    if facts["imu"]:
        lines += _device_lines("imu", facts["imu"], "samples")
    lines += _listed("marker", [f"{marker['time']:.3f} s {marker['text']!r}" for marker in facts["markers"]])
    lines += [("model", f"{name} {digest}") for name, digest in facts["models"].items()]
    lines.append(("settings", ", ".join(f"{k}={v}" for k, v in facts["settings"].items() if v is not None)))
    lines.append(("topics", ", ".join(f"{topic} ({count})" for topic, count in facts["topics"].items())))
    return "\n".join(f"{name:<14} {text}" for name, text in lines if text)


def _device_lines(name: str, device: dict[str, Any], what: str) -> list[tuple[str, str]]:
    rate = f", {device['rate']:.1f} a second" if device["rate"] else ""
    gaps = [f"{_span(start, end)} ({end - start:.3f} s)" for start, end in device["gaps"]]
    return [(name, f"{device['count']} {what}{rate}"), *_listed("  gap", gaps)]


def _listed(name: str, texts: list[str]) -> list[tuple[str, str]]:
    more = [f"and {len(texts) - _LISTED} more, which --json lists"] if len(texts) > _LISTED else []
    return [(name, text) for text in texts[:_LISTED] + more]


def _span(start: float, end: float) -> str:
    return f"{start:.3f} to {end:.3f} s"
