"""What the quality network is shown: clear faces, covered faces, and everything else."""

import cv2
import numpy as np
from faces.examples import Example

from edge.messages import Array
from edge.tracking import quality
from quality import covers
from quality.things import SIDE, Things, smooth_noise

BATCH = 128
CLEAR, COVERED, NO_FACE = range(3)
_SHARES = {"ferplus": 0.3, "genki": 0.3, "london": 0.12, "ravdess": 0.1, "pointing": 0.1, "simulated": 0.08}
_SPAN = 0.9  # wider than the network's view, to leave room for misplacing it
_HIDES, _LEAVES_CLEAR = 0.45, 0.05  # shares of the mouth or of an eye
_COVERS = (covers.hand, covers.hand, covers.hand, covers.mask, *[covers.held_thing] * 3)


class Batches:
    def __init__(self, examples: list[Example], things: Things) -> None:
        self._things, self._random = things, np.random.default_rng(0)
        self._examples = [each for each in examples if each.split == "train"]
        kinds = np.array([each.view if each.view == "simulated" else each.source for each in self._examples])
        chance = sum(
            share * (kinds == kind) / max((kinds == kind).sum(), 1) for kind, share in _SHARES.items()
        )
        self._cumulative = np.cumsum(chance / chance.sum())

    def __call__(self) -> tuple[Array, Array, Array]:
        """Pictures, their classes, and which are web pictures that count as clear only because most are."""
        images, classes, unchecked = zip(*(self._sample() for _ in range(BATCH)), strict=True)
        return np.array(images, np.float32), np.array(classes), np.array(unchecked)

    def _sample(self) -> tuple[Array, int, bool]:
        random = self._random
        if (kind := random.random()) < 0.2:
            return self._photographed(self._things.any(random)), NO_FACE, False
        example = self._examples[np.searchsorted(self._cumulative, random.random())]
        view, mapping = quality.upright_view(example.crop, SIDE, _SPAN)
        points = cv2.transform(example.crop.points[None, :, :2].copy(), cv2.invertAffineTransform(mapping))[0]
        image = view.astype(np.float32)
        if kind < 0.29:
            return self._photographed(image, misfitted=True), NO_FACE, False
        if random.random() < 0.2:
            draw = (covers.beard, covers.glasses, covers.headscarf)[random.integers(3)]
            picture, opacity = draw(image, points, self._things, random)
            image += opacity * (picture - image)
        label = CLEAR
        for _ in range(4 if kind < 0.6 else 0):
            layer = _COVERS[random.integers(len(_COVERS))](image, points, self._things, random)
            if not _LEAVES_CLEAR < (hidden := covers.hidden_share(layer[1], points)) < _HIDES:
                image, label = covers.overlaid(image, layer, random), COVERED if hidden >= _HIDES else CLEAR
                break
        return self._photographed(image), label, label == CLEAR and example.source == "ferplus"

    def _photographed(self, image: Array, misfitted: bool = False) -> Array:
        """Under any light and camera, and placed as the tracker might place it."""
        random, side = self._random, quality.SIDE
        turn, zoom, shift = random.normal(0, 5), random.normal(1, 0.06), random.normal(0, 2.2, 2)
        if misfitted and random.random() < 0.75:
            turn, zoom, shift = random.uniform(50, 310), random.uniform(0.85, 1.5), 2.5 * shift
        elif misfitted:
            zoom, shift = random.uniform(1, 2), random.choice([-1, 1], 2) * random.permutation([26, 8])
        if random.random() < 0.12:  # the frame's edge
            image = np.rot90(image, quarter := random.integers(4)).copy()
            edge = random.integers(78, 90)
            image[edge:] = image[edge]
            image = np.ascontiguousarray(np.rot90(image, -quarter))
        if random.random() < 0.35:
            image = cv2.GaussianBlur(image, (7, 7), random.uniform(0.6, 1.6))
        mapping = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), turn, zoom * _SPAN / quality.SPAN)
        mapping[:, 2] += shift
        image = cv2.warpAffine(image, mapping, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
        image = cv2.pow(image.clip(1, 255) / 255, float(np.exp(random.normal(0, 0.35))))
        image *= np.exp(np.float32(random.uniform(0, 0.35)) * smooth_noise(random, 3))
        exposure = min(np.exp(random.normal(-0.2, 0.6)), 1.3)
        if random.random() < 0.06:  # against a window
            radius = np.hypot(*((np.indices((SIDE, SIDE)) - SIDE / 2) / [[[1.25]], [[1]]])).astype(np.float32)
            image = image * np.float32(random.uniform(0.18, 0.45)) + (
                (radius - random.uniform(36, 44)) / 3
            ).clip(0, 1)
            exposure = 1.0
        image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA) * np.float32(255 * exposure)
        image += random.standard_normal((side, side), np.float32) * np.float32(random.choice([0, 0, 1, 2, 4]))
        return image.clip(0, 255).round()[:, :: random.choice([-1, 1])]
