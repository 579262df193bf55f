"""`flow-bases`: how much of each expression basis moves the universal neutral face onto this one."""

from edge.face.flow_model import Sketch, load_flow_model
from edge.messages import Array, Crop, View


class FlowBases:
    """The flow also holds the person's own shape. A calibration takes that part out again."""

    dynamic = False

    def __init__(self) -> None:
        self._model = load_flow_model()

    def describe(self, view: View, crop: Crop, time: float) -> Array | None:
        neutral = self._model.neutral
        weights, _ = self._model.coefficients(neutral.masked(neutral.flow_to(Sketch.of(view))))
        return weights

    def finish(self, pooled: Array) -> Array:
        return pooled
