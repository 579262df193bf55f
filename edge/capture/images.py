"""Image files, alone or as the frames of a sequence."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin, UnidentifiedImageError

from edge.capture.stream import Input, Stream
from edge.errors import EdgeError
from edge.messages import Array, Frame, Stamp
from edge.settings import MAX_PIXELS
from edge.support.jpeg import START_OF_IMAGE
from edge.support.jpeg_decoding import DamagedJpeg, Jpeg
from edge.support.regular_files import require_regular

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# For each EXIF orientation: whether to transpose, and then OpenCV's code for a flip.
_ORIENTATIONS = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1)}
_ORIENTATIONS |= {7: (True, -1), 8: (True, 0)}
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
        with _open(path, name) as image:
            refuse_oversize(name, *image.size)
            if _is_common_jpeg(image):  # twice as fast as Pillow, and it notices lost bytes
                pixels = Jpeg(Path(path).read_bytes()).decode()
                return _upright(pixels, image.getexif().get(ExifTags.Base.Orientation))
            ImageOps.exif_transpose(image, in_place=True)
            shown = _as_rgb(image)
            packed = bytearray(shown.tobytes("raw", "BGR"))
            return np.frombuffer(packed, np.uint8).reshape(shown.height, shown.width, 3)
    except DamagedJpeg as error:
        raise EdgeError(f"{name} is damaged or truncated.") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise EdgeError(f"{name} is over {_LIMIT}.") from error
    except UnidentifiedImageError as error:
        raise EdgeError(f"{name} is damaged, or is none of {', '.join(_FORMATS)} and HEIC.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise EdgeError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def _open(path: str | Path, name: str) -> Image.Image:
    try:
        return Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        with open(path, "rb") as file:
            head = file.read(12)
        if head[4:8] != b"ftyp" or head[8:] not in _HEIF_BRANDS:
            raise
    # Not as a plugin of Pillow, which would change it for the program that uses us.
    import pi_heif

    try:
        heif = pi_heif.open_heif(path)
        refuse_oversize(name, *heif.size)
        return Image.frombytes(heif.mode, heif.size, heif.data, "raw", heif.mode, heif.stride)  # upright
    except (ValueError, EOFError, RuntimeError) as error:
        raise EdgeError(f"{name} is damaged or truncated ({str(error).strip()}).") from error


def _is_common_jpeg(image: Image.Image) -> bool:
    if not isinstance(image, JpegImagePlugin.JpegImageFile):
        return False
    return image.mode == "L" or (image.mode == "RGB" and JpegImagePlugin.get_sampling(image) >= 0)


def _upright(pixels: Array, orientation: int | None) -> Array:
    transposed, flip = _ORIENTATIONS.get(orientation or 1, (False, None))
    pixels = cv2.transpose(pixels) if transposed else pixels
    return pixels if flip is None else cv2.flip(pixels, flip)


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
    try:
        return Jpeg(frame.jpeg).decode()
    except DamagedJpeg:
        return None
