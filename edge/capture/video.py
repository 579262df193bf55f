"""Video files: every frame upright, with square pixels, at the file's own time."""

import heapq
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import av
from av.video.frame import PictureType

from edge.capture import seeking
from edge.capture.images import refuse_oversize, unreadable
from edge.capture.stream import Input, Stream
from edge.capture.timeline import VideoPosition
from edge.capture.upright import Upright
from edge.errors import EdgeError
from edge.messages import Frame, Stamp
from edge.settings import MAX_PIXELS

_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw a text file as a video
_BARE_FORMATS = {"h264", "hevc", "mjpeg", "jpeg_pipe"}  # pictures with no timestamps
_FORMATS_THAT_STATE_LENGTH = {"mov", "avi", "flv", "asf"}
_DEFAULT_RATE = 25
_LIGHT_TO_DECODE = 1280 * 720  # pixels


def open_video(found: Input) -> Stream:
    with _open(found) as container:
        video = _Video(found, container)
        return Stream(lambda: _read(found), frames=video.frame_count(), fps=video.rate, seconds=video.seconds)


def _read(found: Input) -> Iterator[Frame]:
    try:
        with _open(found) as container:
            yield from _Video(found, container).frames(seek=True)
    except _NoEntry:
        with _open(found) as container:
            yield from _Video(found, container).frames(seek=False)


class _NoEntry(Exception):
    """Decoding cannot begin at a frame that the file calls a key frame, as with intra refresh."""


def _open(found: Input) -> Any:
    # Local files only, whatever the name looks like or a playlist inside it says.
    options = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
    try:
        return av.open(f"file:{found.path}", options=options)
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged, unfinished or not a video"
        raise EdgeError(f"{found.source} cannot be opened: {cause}.") from error


class _Video:
    def __init__(self, found: Input, container: Any) -> None:
        self._found, self._container = found, container
        self._format = container.format.name.split(",")[0]
        cover = av.stream.Disposition.attached_pic
        streams = [stream for stream in container.streams.video if not stream.disposition & cover]
        if not streams or self._format in _TEXT_FORMATS:
            raise EdgeError(f"{found.source} holds no video.")
        self.stream = streams[0]
        if self.stream.codec_context is None:
            raise EdgeError(f"{found.source} uses a video codec that FFmpeg cannot decode.")
        refuse_oversize(found.source, self.stream.codec_context.width, self.stream.codec_context.height)
        stated = self.stream.guessed_rate or self.stream.average_rate or _DEFAULT_RATE
        self.rate = float(found.fps if found.fps and self._format in _BARE_FORMATS else stated)
        self.seconds: float | None = None
        if container.duration and self._format not in _BARE_FORMATS:
            self.seconds = container.duration / av.time_base
        self._size = (self.stream.codec_context.width, self.stream.codec_context.height)
        self._time_base = float(self.stream.time_base)
        self._timeline = VideoPosition(self.rate, shift=-max(container.start_time or 0, 0) / av.time_base)
        self._damaged = False
        self._reached = 0.0

    def frame_count(self) -> int | None:
        """By the file's header. For a part of the file, it is an estimate."""
        if self._found.is_whole or not self.seconds:
            return self.stream.frames or None
        start, end = self._found.span
        return max(round((min(end, self.seconds) - max(start, 0)) * self.rate), 1)

    def frames(self, seek: bool) -> Iterator[Frame]:
        source, (start, end) = self._found.source, self._found.span
        codec = self.stream.codec_context
        codec.thread_type = "AUTO"
        if codec.width * codec.height <= _LIGHT_TO_DECODE and (os.process_cpu_count() or 1) <= 2:
            codec.thread_count = 1  # more would only take turns with tracking, which is the slower
        if codec.name == "mjpeg":  # or a frame that lost a USB packet would pass for sound
            codec.options = {"err_detect": "explode"}
        pictures = self._decoded_from(start) if seek and start > 0 else self._decoded(self._packets())
        timeline, upright = self._timeline, None
        for decoded, timestamp in pictures:
            timeline.advance(timestamp)
            if timeline.shown_time < start:
                self._damaged = False  # it is no concern of the part that was asked for
                continue
            if timeline.shown_time >= end:
                break
            upright = upright or Upright(source, self.stream, decoded, self._size)
            stamp = Stamp(source, "main", timeline.number, timeline.shown_time)
            self._damaged |= decoded.is_corrupt
            yield unreadable(stamp) if decoded.is_corrupt else Frame(stamp, pixels=upright(decoded))
        else:
            self._check_ending()
        if upright is None:
            raise self._found.nothing_in_part(timeline.time if timeline.shown_time < start else None)
        if self._damaged:
            raise EdgeError(f"{source} is damaged or truncated: not every frame could be decoded.")

    def _check_ending(self) -> None:
        source, timeline = self._found.source, self._timeline
        if timeline.number < 0:
            raise EdgeError(f"{source} has no frame that can be decoded.")
        if self._reached + 1.5 * timeline.longest_gap < self._stated_seconds() or self._lacks_bytes():
            raise EdgeError(f"{source} is truncated: it ends at {timeline.time:.2f} s.")

    def _decoded_from(self, start: float) -> Iterator[tuple[Any, float | None]]:
        """The pictures from the last key frame before `start`, with the timeline brought up to them."""
        countable, packets = seeking.probe(self.stream, self._packets())
        if not countable:
            return self._decoded(packets)
        if self._format == "mov" and seeking.jump(self._container, self.stream, self._timeline, start):
            packets = self._packets()
            if (landed := next(packets, None)) is None:
                raise _NoEntry
            self._timeline.number = seeking.frames_before(self.stream, landed) - 1
            packets = chain([landed], packets)
        self._timeline, behind, ahead = seeking.pass_over(packets, self._timeline, start, self._timestamp)
        if self._timeline.number < 0:
            return self._decoded(chain(ahead, packets))
        closed = self._format not in {"avi", *_BARE_FORMATS} and seeking.is_closed(ahead)
        warm_up = [] if closed else behind
        for packet in warm_up:
            packet.pts = seeking.WARM_UP
        pictures = self._decoded(chain(warm_up, ahead, packets))
        picture, timestamp = first = next(pictures, (None, None))
        stated = [self._timestamp(packet) for packet in ahead if not packet.is_discard]
        expected = min((time for time in stated if time is not None), default=None)
        if picture is None or timestamp != expected or (closed and picture.pict_type != PictureType.I):
            raise _NoEntry
        return chain([first], pictures)

    def _decoded(self, packets: Iterable[Any]) -> Iterator[tuple[Any, float | None]]:
        """Each picture with its timestamp, in the order of showing."""
        # AVI stamps packets in decoding order, so with B-frames the nth picture has the nth packet's time.
        avi_timestamps: list[float] = []
        for packet in chain(packets, [None]):  # None drains the decoder
            counted = packet is None or packet.pts != seeking.WARM_UP
            if self._format == "avi" and packet is not None and counted and packet.dts is not None:
                heapq.heappush(avi_timestamps, packet.dts * self._time_base)
            try:
                pictures = self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                self._damaged |= counted
                self._timeline.lost += counted
                if counted and avi_timestamps:
                    heapq.heappop(avi_timestamps)
                continue
            for picture in pictures:
                if picture.pts != seeking.WARM_UP:
                    yield (
                        picture,
                        heapq.heappop(avi_timestamps) if avi_timestamps else self._shown_at(picture),
                    )

    def _packets(self) -> Iterator[Any]:
        """The video's whole packets."""
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                ticks = packet.dts if packet.pts is None or self._format == "avi" else packet.pts
                if ticks is not None:
                    end = (ticks + (packet.duration or 0)) * float(packet.time_base)
                    self._reached = max(self._reached, end)
                # In MPEG-TS the sound packet before a joint is marked too, so there the decoder judges.
                if packet.is_corrupt and self._format != "mpegts":
                    self._damaged = True
                elif packet.stream_index == self.stream.index:
                    yield packet
        except av.FFmpegError:
            self._damaged = True

    def _timestamp(self, packet: Any) -> float | None:
        if self._format == "avi" and packet.dts is not None:
            return float(packet.dts * self._time_base)
        return self._shown_at(packet)

    def _shown_at(self, packet_or_picture: Any) -> float | None:
        ticks = None if self._format in _BARE_FORMATS else packet_or_picture.pts
        return None if ticks is None else ticks * self._time_base

    def _stated_seconds(self) -> float:
        if self._format == "avi":  # FFmpeg shortens a cut AVI's duration to fit, but not its frame count
            return float(self.stream.frames * self.stream.time_base)
        stated = self._container.duration if self._format in _FORMATS_THAT_STATE_LENGTH else None
        return float((stated or 0) / av.time_base)

    def _lacks_bytes(self) -> bool:
        size: int = self._container.size
        if self._format == "matroska":
            return size < _matroska_size(self._found.path)
        return self._format == "mpegts" and all(size % packet for packet in (188, 192, 204))


def _matroska_size(path: Path) -> int:
    """The file's length by its own header, or 0 if it was written as a stream, which cannot know."""
    with path.open("rb") as file:
        head = file.read(256)
    start = head.find(b"\x18\x53\x80\x67") + 4  # the Segment, whose size follows in 1 to 8 bytes
    width = 9 - int.from_bytes(head[start : start + 1]).bit_length()
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(head[start : start + width]) & unknown
    return 0 if start < 4 or length == unknown else start + width + length
