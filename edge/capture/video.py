"""Video files: every frame upright, with square pixels, at the file's own time."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av

from edge.capture.images import refuse_oversize, unreadable
from edge.capture.stream import Input, Stream
from edge.capture.upright import Upright
from edge.errors import EdgeError
from edge.messages import Frame, Stamp
from edge.settings import MAX_PIXELS

_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw a text file as a video
_BARE_FORMATS = {"h264", "hevc", "mjpeg", "jpeg_pipe"}  # pictures with no timestamps
_FORMATS_THAT_STATE_LENGTH = {"mov", "avi", "flv", "asf"}
_DEFAULT_RATE = 25
_RESTART = 0.5  # seconds by which a clock must fall back to count as a new clip joined on


def open_video(found: Input) -> Stream:
    with _open(found) as container:
        video = _Video(found, container)
        return Stream(lambda: _read(found), frames=video.stream.frames or None, fps=video.rate)


def _read(found: Input) -> Iterator[Frame]:
    with _open(found) as container:
        yield from _Video(found, container).frames()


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
        self._damaged = False
        self._lost = 0  # packets whose frame has not been given a number yet
        self._reached = 0.0
        self._packet_ticks: list[int] = []

    def frames(self) -> Iterator[Frame]:
        source, interval = self._found.source, 1 / self.rate
        upright = None
        number, last, longest = -1, 0.0, interval
        shift = -max(self._container.start_time or 0, 0) / av.time_base
        for decoded in self._decoded():
            due = last + interval if upright else 0.0
            stated = self._stated_time(decoded)
            if stated is not None and upright and stated + shift < last - _RESTART:
                shift = due - stated
            time = due if stated is None else max(stated + shift, last)
            missed = min(self._lost, max(0, round((time - due) * self.rate)))
            self._lost -= missed
            number, longest, last = number + 1 + missed, max(longest, time - last), time
            upright = upright or Upright(source, self.stream, decoded)
            stamp = Stamp(source, "main", number, round(time, 6))
            self._damaged |= decoded.is_corrupt
            yield unreadable(stamp) if decoded.is_corrupt else Frame(stamp, pixels=upright(decoded))
        if upright is None:
            raise EdgeError(f"{source} has no frame that can be decoded.")
        if self._reached + 1.5 * longest < self._stated_seconds() or self._lacks_bytes():
            raise EdgeError(f"{source} is truncated: it ends at {last:.2f} s.")
        if self._damaged:
            raise EdgeError(f"{source} is damaged or truncated: not every frame could be decoded.")

    def _decoded(self) -> Iterator[Any]:
        codec = self.stream.codec_context
        codec.thread_type = "AUTO"
        for packet in self._packets():
            try:
                yield from codec.decode(packet)
            except av.FFmpegError:
                self._damaged, self._lost = True, self._lost + 1

    def _packets(self) -> Iterator[Any]:
        """The video's whole packets, then None to drain the decoder."""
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
                    if self._format == "avi" and ticks is not None:
                        heapq.heappush(self._packet_ticks, ticks)
                    yield packet
        except av.FFmpegError:
            self._damaged = True
        yield None

    def _stated_time(self, decoded: Any) -> float | None:
        if self._format in _BARE_FORMATS:
            return None
        # AVI stamps packets in decoding order, so with B-frames the nth picture has the nth packet's time.
        ticks = heapq.heappop(self._packet_ticks) if self._packet_ticks else decoded.pts
        return None if ticks is None else ticks * float(self.stream.time_base)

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
