"""What `net` is shown. No actor: it would learn so few by heart, and the heads would over-trust it."""

import numpy as np
from augment import degrade, reshape
from faces import Example
from morph import Understudies, blend
from network import BATCH

from edge.messages import Array, View

SHARES = {"ferplus": 0.86, "ferplus turned": 0.05, "london": 0.05, "london turned": 0.04}
_BLENDED, _WITH_SHARP_FACE, _UNDERSTUDIED = 0.3, 0.3, 0.9


class Lessons:
    def __init__(self, examples: list[Example], views: list[View], understudies: Understudies) -> None:
        self._examples, self._views, self._understudies = examples, views, understudies
        self._random = np.random.default_rng(0)
        self._votes = np.array([example.target / example.target.sum() for example in examples])
        kinds = np.array([example.kind * (example.split == "train") for example in examples])
        rarity = self._votes @ (self._votes[kinds == "ferplus"].sum(0) + 1.0) ** -0.5
        weights = np.where(kinds == "ferplus", rarity, 1).astype(float)
        self._chance = sum(
            share * weights * (kinds == kind) / weights[kinds == kind].sum() for kind, share in SHARES.items()
        )

    def batch(self) -> tuple[Array, Array]:
        """Pictures, and their vote shares."""
        random = self._random
        pairs = random.choice(len(self._chance), (BATCH, 2), p=self._chance)
        images, votes = zip(*(self._picture(at, partner) for at, partner in pairs), strict=True)
        varied = [degrade(reshape(image, random), random, covered=0.35) for image in images]
        return np.stack(varied), np.array(votes, np.float32)

    def _picture(self, at: int, partner: int) -> tuple[Array, Array]:
        random, example, view, votes = self._random, self._examples[at], self._views[at], self._votes[at]
        if example.source != "ferplus":
            understudied = random.random() < _UNDERSTUDIED
            return (self._understudies.act(example, view, random) if understudied else view).image, votes
        if random.random() >= _BLENDED:
            return view.image, votes
        other, other_votes, sharp = self._views[partner], self._votes[partner], self._understudies.sharp
        if random.random() < _WITH_SHARP_FACE:
            other, other_votes = sharp[random.integers(len(sharp))], np.eye(len(votes))[0]
        share = random.uniform(0.5, 0.9)
        return blend(view, other, share), share * votes + (1 - share) * other_votes
