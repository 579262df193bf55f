"""`net`: what a small convolutional network makes of the registered face."""

from functools import cache
from typing import Any

import numpy as np

from edge.messages import Array, Crop, View
from edge.model.classifier import open_session
from edge.model.weights import SHIPPED


@cache
def _session(weights: str) -> Any:
    return open_session((SHIPPED / weights).read_bytes())


class Net:
    dynamic = False
    weights = "net.onnx"

    def describe(self, view: View, crop: Crop, time: float) -> Array:
        given = {"view": view.image.astype(np.float32)[None, None]}
        embedding: Array = _session(self.weights).run(None, given)[0][0]
        return embedding

    def finish(self, pooled: Array) -> Array:
        return pooled


class FirstNet(Net):
    """The network that models of format 1 were trained on. Their heads mean nothing on another."""

    weights = "net-1.onnx"
