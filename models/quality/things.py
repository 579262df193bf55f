"""Pictures of anything but a face: photographs, lettering, patterns and doodles."""

import string
from importlib.resources import files

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.messages import Array

SIDE = 96
# Not the astronaut, who is the tests' face, nor the motorcycle, which is their faceless picture.
_SKIMAGE = (
    *("brick.png", "chelsea.png", "clock_motion.png", "coffee.png", "coins.png", "grass.png", "gravel.png"),
    *("horse.png", "hubble_deep_field.jpg", "ihc.png", "logo.png", "moon.png", "page.png", "phantom.png"),
    *("retina.jpg", "rocket.jpg", "text.png", "cell.png"),
)
_GLYPHS = string.ascii_letters + string.digits + "&@%#?" + 4 * "OoQCGDeaB6890"


def smooth_noise(random: np.random.Generator, cells: int) -> Array:
    return cv2.resize(
        random.standard_normal((cells, cells), np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
    )


def _glyph(character: str, font: ImageFont.FreeTypeFont) -> Array:
    canvas = Image.new("L", (SIDE, SIDE))
    ImageDraw.Draw(canvas).text((SIDE / 2, SIDE / 2), character, 255, font, "mm")
    return np.asarray(canvas)


class Things:
    """`surroundings` are grey photographs, each with the box of its face, which is then avoided."""

    def __init__(self, surroundings: list[tuple[Array, tuple[float, ...]]]) -> None:
        paths = [files("skimage") / "data" / name for name in _SKIMAGE]
        paths += [files("sklearn.datasets") / "images" / name for name in ("china.jpg", "flower.jpg")]
        self._photographs = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
        self._surroundings = surroundings
        fonts = sorted((files("matplotlib") / "mpl-data/fonts/ttf").glob("*.ttf"))
        fonts = [
            ImageFont.truetype(path, 90) for path in fonts if path.name.startswith(("DejaVuS", "STIXGeneral"))
        ]
        self._glyphs = [glyph for font in fonts for each in _GLYPHS if (glyph := _glyph(each, font)).any()]

    def any(self, random: np.random.Generator) -> Array:
        kinds = (self.photograph, self._lettering, self._doodle, self._blobs)
        return kinds[random.choice(4, p=(0.5, 0.2, 0.2, 0.1))](random)

    def photograph(self, random: np.random.Generator) -> Array:
        if random.random() < 0.4:
            image = self._photographs[random.integers(len(self._photographs))]
            centre, side = random.uniform(0.15, 0.85, 2) * image.shape[::-1], np.exp(random.uniform(3.6, 5.8))
        else:
            image, (x, y, width, height) = self._surroundings[random.integers(len(self._surroundings))]
            centre, side = random.uniform(0.05, 0.95, 2) * image.shape[::-1], random.uniform(35, 130)
            if np.hypot(*(centre - (x + width / 2, y + height / 2))) < 0.4 * height and side > 0.55 * height:
                return self.photograph(random)
        mapping = cv2.getRotationMatrix2D(
            centre, random.choice([0, 90, 180]) + random.normal(0, 25), SIDE / side
        )
        mapping[:, 2] += SIDE / 2 - centre
        return cv2.warpAffine(image, mapping, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT).astype(np.float32)

    def surface(self, random: np.random.Generator) -> Array:
        """What cloth, paper or plastic looks like."""
        if (kind := random.random()) < 0.3:
            return self.photograph(random)
        surface = random.uniform(15, 245) * np.exp(
            random.uniform(0, 0.12) * smooth_noise(random, random.integers(2, 9))
        )
        if kind < 0.5:
            down, across = np.indices((SIDE, SIDE), np.float32) * random.normal(0, 0.6, (2, 1, 1))
            surface *= 1 + random.uniform(0, 0.35) * np.sin(down + across + smooth_noise(random, 3))
        return surface.astype(np.float32)

    def detailed(self, random: np.random.Generator) -> Array:
        """Print, packaging or a toy: small, sharp detail, which a mouth has too."""
        tiles = [cv2.resize(self.any(random), (SIDE // 2, SIDE // 2), interpolation=cv2.INTER_AREA)] * 2
        mosaic = np.roll(np.block([tiles, tiles]), random.integers(SIDE, size=2), (0, 1))
        mosaic = (mosaic - mosaic.mean()) / (mosaic.std() + 1) * random.uniform(20, 70)
        return (mosaic + random.uniform(50, 200)).clip(0, 255).astype(np.float32)

    def _lettering(self, random: np.random.Generator) -> Array:
        image, ink, zoom = self.surface(random), self.surface(random), np.exp(random.uniform(-1, 0.5))
        turn, outline = random.normal(0, 20), random.choice([0, 0, 3, 5])
        for place in range(-2, 3):
            mapping = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), turn, zoom)
            mapping[:, 2] += mapping[:, 0] * 62 * place + random.normal(0, 4, 2)
            glyph = cv2.warpAffine(
                self._glyphs[random.integers(len(self._glyphs))], mapping, (SIDE, SIDE)
            ) / np.float32(255)
            if outline:
                image += cv2.dilate(glyph, np.ones((outline + 2, outline + 2))) * (
                    255 * (ink.mean() < 128) - image
                )
            image += glyph * (ink - image)
        return image

    def _doodle(self, random: np.random.Generator) -> Array:
        """Wheels, dials, sockets and smileys: the round things with two spots that detectors like."""
        image = self.surface(random).clip(0, 255).astype(np.uint8)

        def oval(centre: Array, axes: Array, arc: int = 360) -> None:
            width = int(random.choice([-1, -1, 1, 2, 4]))
            place = centre.astype(int).tolist(), np.abs(axes).astype(int).tolist()
            cv2.ellipse(image, *place, 0, 0, arc, random.uniform(0, 255), width, cv2.LINE_AA)

        middle = random.normal(SIDE / 2, 4, 2)
        for _ in range(random.integers(1, 4)):
            oval(middle, random.uniform(12, 48) * random.normal(1, 0.1, 2))
        if random.random() < 0.6:
            apart, size = random.uniform(10, 22), random.uniform(2, 11, 2)
            for side in (-1, 1):
                oval(middle + np.array([side * apart, -14]), size)
            oval(middle + np.array([0, 16]), random.uniform((6, 1), (24, 14)), random.choice([180, 360]))
        for _ in range(random.integers(5)):
            ends = random.integers(0, SIDE, (2, 2)).tolist()
            cv2.line(image, *ends, random.uniform(0, 255), int(random.integers(1, 5)), cv2.LINE_AA)
        return image * np.exp(np.float32(random.uniform(0, 0.25)) * smooth_noise(random, 4))

    def _blobs(self, random: np.random.Generator) -> Array:
        image = sum(smooth_noise(random, cells) * random.random() for cells in (3, 6, 12, 30))
        if random.random() < 0.5:
            image += cv2.flip(image, 1)
        return (128 + 90 * np.tanh(image * random.uniform(0.2, 2))).astype(np.float32)
