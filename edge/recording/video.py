"""A video made of a camera's own JPEGs, at their own times and never encoded again."""

import logging
from fractions import Fraction
from pathlib import Path

import av

_TICKS = 90_000  # a second
_LONGEST_PAUSE = 600.0  # Seconds. A longer one is cut to 1 s, since QuickTime cannot hold a frame for hours.


class JpegVideo:
    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        self._name = path.name
        self._container = av.open(f"file:{path}", "w")
        self._stream = self._container.add_stream("mjpeg")
        self._stream.codec_context.width, self._stream.codec_context.height = size
        self._stream.codec_context.pix_fmt = "yuvj422p"
        self._stream.time_base = Fraction(1, _TICKS)
        self._count, self._tick = 0, -1
        self._zero = self._last_time = 0.0

    def add(self, jpeg: bytes, time: float) -> tuple[int, float]:
        """The frame's number and time in the video."""
        if not self._count:
            self._zero = time
        elif (pause := time - self._last_time) > _LONGEST_PAUSE:
            self._zero += pause - 1
            logging.getLogger("edge").warning(
                "In %s, a pause of %.0f s lasts 1 s. frames.csv has each frame's true time.",
                self._name,
                pause,
            )
        tick = max(round((time - self._zero) * _TICKS), self._tick + 1)
        packet = av.Packet(jpeg)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, Fraction(1, _TICKS), True
        packet.pts = packet.dts = tick
        packet.duration = tick - self._tick if self._count else _TICKS // 30  # counts for the last one alone
        self._container.mux(packet)
        self._count, self._tick, self._last_time = self._count + 1, tick, time
        return self._count - 1, tick / _TICKS

    def close(self) -> None:
        self._container.close()
