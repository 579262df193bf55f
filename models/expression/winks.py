"""Winks, which the data hardly has: one eye of a blink, pasted into a face whose eyes are open."""

from dataclasses import replace

import numpy as np
from faces.examples import Example
from faces.morph import with_eye

from edge.features.hog import Hog
from edge.messages import View
from expression.batches import BLINK, CLOSED
from expression.network import Network
from expression.pictures import Pictures

_COUNT, _OPEN = 5000, 0.25


def winks(network: Network, examples: list[Example], views: list[View], pictures: Pictures) -> Pictures:
    """`pictures` begin with `examples`. The eye is the person's own wherever they are seen to blink."""
    random, real = np.random.default_rng(0), pictures[np.arange(len(examples))]
    blinks = real.blendshapes[:, list(BLINK.values())]
    shut, wide = (
        np.flatnonzero(rows & real.frontal) for rows in (blinks.min(1) > CLOSED, blinks.max(1) < _OPEN)
    )
    chosen, made = random.choice(wide, min(_COUNT, len(wide))), []
    blendshapes = np.full_like(real.blendshapes[chosen], np.nan)
    for at, taught in zip(chosen, blendshapes, strict=True):
        own = shut[real.subject[shut] == real.subject[at]]
        donor, side = random.choice(own if len(own) else shut), random.choice([-1, 1])
        image = with_eye(views[at].image.astype(np.float32), views[at].points, views[donor], side)
        made.append(replace(views[at], image=image.clip(0, 255).astype(np.uint8)))
        taught[[BLINK[side], BLINK[-side]]] = real.blendshapes[[donor, at], [BLINK[side], BLINK[-side]]]
    embeddings = network.embed(np.array([view.image for view in made]))
    edges = [Hog().describe(view, examples[at].crop, 0) for at, view in zip(chosen, made, strict=True)]
    features, kind = np.hstack([embeddings, edges], dtype=np.float32), np.full(len(chosen), "wink")
    return replace(
        real[chosen], features=features, blendshapes=blendshapes, kind=kind, version=kind, twin=-1 - chosen
    )
