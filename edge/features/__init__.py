"""Stage: describe each registered face with one vector."""

from typing import Protocol

from edge.messages import Array, Crop, View
from edge.support.methods import Family


class Feature(Protocol):
    """One instance follows one face.

    A static feature describes each frame. A `dynamic` one gives a histogram for each step between
    frames, or None until it has seen enough, and its steps are averaged over a take or a window.
    `finish` turns a frame's vector, or that average, into what a classifier sees.
    """

    dynamic: bool

    def describe(self, view: View, crop: Crop, time: float) -> Array | None: ...

    def finish(self, pooled: Array) -> Array: ...


FEATURES: Family[Feature] = Family(
    "feature",
    {
        "net": "edge.features.net:Net",
        "net-1": "edge.features.net:FirstNet",
        "net-2": "edge.features.net:SecondNet",
        "geometry": "edge.features.geometry:Geometry",
        "lbp": "edge.features.lbp:Lbp",
        "hog": "edge.features.hog:Hog",
        "lbp-top": "edge.features.lbp_top:LbpTop",
        "hoof": "edge.features.hoof:Hoof",
        "residual-flow": "edge.features.residual_flow:ResidualFlow",
        "flow-bases": "edge.features.flow_bases:FlowBases",
        "lbp-top-1": "edge.features.lbp_top:FrameLbpTop",
        "hoof-1": "edge.features.hoof:FrameHoof",
        "residual-flow-1": "edge.features.stepwise_flow:StepwiseFlow",
    },
)
