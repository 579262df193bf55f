"""`net`: what a small convolutional network makes of the registered face."""

from functools import cache
from typing import Any

import numpy as np

from edge.messages import Array, Crop, View
from edge.model import open_session
from edge.weights import SHIPPED


@cache
def _session() -> Any:
    return open_session((SHIPPED / "net.onnx").read_bytes())


class Net:
    dynamic = False

    def describe(self, view: View, crop: Crop, time: float) -> Array:
        embedding: Array = _session().run(None, {"view": view.image.astype(np.float32)[None, None]})[0][0]
        return embedding

    def finish(self, pooled: Array) -> Array:
        return pooled
