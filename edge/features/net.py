"""`net`: what a small convolutional network makes of the registered face."""

from functools import lru_cache
from typing import Any

import numpy as np

from edge.messages import Array, Crop, View
from edge.model.classifier import open_session
from edge.model.weights import shipped_network


@lru_cache(8)
def _session(network: bytes) -> Any:
    return open_session(network)


class Net:
    """`network` is the ONNX file that a model holds. Without one, it is the shipped file."""

    dynamic = False
    name = "net"

    def __init__(self, network: bytes | None = None) -> None:
        self._session = _session(network or shipped_network(self.name))

    def describe(self, view: View, crop: Crop, time: float) -> Array:
        embedding: Array = self._session.run(None, {"view": view.image.astype(np.float32)[None, None]})[0][0]
        return embedding

    def finish(self, pooled: Array) -> Array:
        return pooled


class FirstNet(Net):
    """The network of format 1, whose model files do not hold it. Their heads mean nothing on another."""

    name = "net-1"


class SecondNet(Net):
    """The network of format 2."""

    name = "net-2"
