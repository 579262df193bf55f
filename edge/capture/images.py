"""Image files, alone or as the frames of a sequence."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from edge.capture.stream import Input, Stream
from edge.errors import EdgeError
from edge.messages import Array, Frame, Stamp
from edge.settings import MAX_PIXELS
from edge.support.jpeg import START_OF_IMAGE
from edge.support.regular_files import require_regular

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_LIMIT = f"the limit of {MAX_PIXELS // 10**6} megapixels"


def refuse_oversize(name: str | Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise EdgeError(f"{name} is {width}×{height} pixels, which is over {_LIMIT}.")


def unreadable(stamp: Stamp) -> Frame:
    """A frame that keeps its place in a sequence, and gets an `error` row."""
    return Frame(stamp, jpeg=START_OF_IMAGE)


def read_image(path: str | Path, name: str | None = None) -> Array:
    """Upright BGR uint8 pixels, as a viewer would show them. Errors call the file `name`."""
    name = name or str(path)
    require_regular(path, name)
    try:
        with Image.open(path, formats=_FORMATS) as image:
            refuse_oversize(name, *image.size)
            if image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L"):
                # Twice as fast as Pillow, and it too applies the EXIF orientation.
                pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
                if pixels is None:
                    raise EdgeError(f"{name} is damaged or truncated.")
                return pixels
            ImageOps.exif_transpose(image, in_place=True)
            shown = _as_rgb(image)
            packed = bytearray(shown.tobytes("raw", "BGR"))
            return np.frombuffer(packed, np.uint8).reshape(shown.height, shown.width, 3)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise EdgeError(f"{name} is over {_LIMIT}.") from error
    except UnidentifiedImageError as error:
        raise EdgeError(f"{name} is damaged, or is none of {', '.join(_FORMATS)}.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise EdgeError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Laboratory cameras put 10 or 12 bits in a 16-bit file, which would otherwise read as black.
        deep = np.nan_to_num(np.asarray(image, np.float32)).clip(0, 65535)
        peak = deep.max()
        white = next(level for level in (1, 255, 1023, 4095, 65535) if peak <= level)
        image = Image.fromarray(np.rint(deep * (255 / white)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def open_image(found: Input) -> Stream:
    def read() -> Iterator[Frame]:
        stamp = Stamp(found.source, "main", 0, 0.0, still=True)
        yield Frame(stamp, pixels=read_image(found.path, found.source))

    return Stream(read, frames=1)


def open_sequence(found: Input, paths: Sequence[Path], fps: float) -> Stream:
    source, (start, end) = found.source, found.span
    numbers = [number for number in range(len(paths)) if start <= number / fps < end]
    if not numbers:
        raise found.nothing_in_part((len(paths) - 1) / fps)

    def read() -> Iterator[Frame]:
        faults = []
        for number in numbers:
            path = paths[number]
            stamp = Stamp(source, "main", number, number / fps)
            try:
                frame = Frame(stamp, pixels=read_image(path, str(Path(source, path.name))))
            except EdgeError as error:
                faults.append(str(error))
                frame = unreadable(stamp)
            yield frame
        if faults:
            raise EdgeError(f"{faults[0]} Unreadable frames: {len(faults)} of {len(numbers)}.")

    return Stream(read, frames=len(numbers), fps=fps, seconds=len(paths) / fps)


def pixels_of(frame: Frame) -> Array | None:
    """The whole frame as BGR, or None if it cannot be read."""
    if not frame.jpeg:
        return frame.pixels
    return cv2.imdecode(np.frombuffer(frame.jpeg, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
