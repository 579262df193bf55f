"""Reaching the middle of a video without decoding what comes before it.

A frame's number is the count of frames before it, and at a variable rate no sum gives that. So the packets
that are passed over are counted: in the file's index where it lists them all, and otherwise one by one.
"""

from collections.abc import Callable, Iterator
from copy import copy
from itertools import chain, islice
from typing import Any

import av

from edge.capture.timeline import VideoPosition

# The timestamp of a packet that is decoded only because later frames may refer to it.
WARM_UP = -(2**60)
_PROBED_PACKETS = 12
_MAX_GROUP_BYTES = 2**26


def probe(stream: Any, packets: Iterator[Any]) -> tuple[bool, Iterator[Any]]:
    """Whether each packet is one frame, judged by the first few, and the same packets again.

    It is not so in some interlaced videos, nor in a stream that was cut between two key frames.
    """
    first = list(islice(packets, _PROBED_PACKETS))
    codec = stream.codec_context
    try:
        frames = sum(len(codec.decode(packet)) for packet in [*first, None])
    except av.FFmpegError:
        frames = -1
    codec.flush_buffers()
    return frames == sum(not packet.is_discard for packet in first), chain(first, packets)


def jump(container: Any, stream: Any, timeline: VideoPosition, start: float) -> bool:
    """Move an MP4 or MOV file to a key frame some way before `start`. False if it stays where it is."""
    index = stream.index_entries
    if len(index) != stream.frames or not stream.frames:
        return False
    entry = index.search_timestamp(int(min((start - timeline.shift) / stream.time_base, 2**62)))
    # The index holds the times of decoding. This key frame may be shown after `start`, and the group
    # that `start` lies in may refer to the one before it.
    for _ in range(2):
        entry = index.search_timestamp(index[entry].timestamp - 1) if entry > 0 else -1
    if entry <= 0:
        return False
    # FFmpeg seeks by the time of showing, so ask for the last moment before the next key frame.
    following = index.search_timestamp(index[entry].timestamp + 1, backward=False)
    container.seek(index[following].timestamp - 1, stream=stream)
    return True


def frames_before(stream: Any, packet: Any) -> int:
    """By the index. Packets that an edit list hides are no frames."""
    index = stream.index_entries
    entry = index.search_timestamp(packet.dts, any_frame=True)
    return sum(not earlier.is_discard for earlier in islice(index, entry))


def pass_over(
    packets: Iterator[Any], timeline: VideoPosition, start: float, timestamps: Callable[[Any], float | None]
) -> tuple[VideoPosition, list[Any], list[Any]]:
    """Count off the groups of pictures that end before `start`.

    Gives the timeline after them, the last of them, and the further packets that were taken to find out.
    """
    behind: list[Any] = []
    group: list[Any] = []
    size = 0
    for packet in packets:
        if packet.is_keyframe and group:
            after = _after(group, timeline, timestamps)
            if after is None or after.shown_time >= start:
                group.append(packet)
                break
            timeline, behind, group, size = after, group, [], 0
        group.append(packet)
        size += packet.size
        if size > _MAX_GROUP_BYTES:
            break
    return timeline, behind, group


def is_closed(group: list[Any]) -> bool:
    """False if a frame of the group is shown before its key frame, and so refers to the group before."""
    return all(packet.pts is not None and packet.pts >= group[0].pts for packet in group)


def _after(
    group: list[Any], timeline: VideoPosition, timestamps: Callable[[Any], float | None]
) -> VideoPosition | None:
    """The timeline at the end of `group`, or None if only decoding can tell the order of its frames."""
    stated = [timestamps(packet) for packet in group if not packet.is_discard]
    known = sorted(timestamp for timestamp in stated if timestamp is not None)
    if 0 < len(known) < len(stated):
        return None
    after = copy(timeline)
    for timestamp in known or stated:
        after.advance(timestamp)
    return after
