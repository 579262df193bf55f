"""Facial expressions from video that stay right while the head moves."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge.client.control import mark
    from edge.client.subscription import subscribe
    from edge.errors import EdgeError
    from edge.offline.analysis import analyze
    from edge.offline.calibration import calibrate
    from edge.offline.summaries.summarize import summarize
    from edge.pipeline import Pipeline
    from edge.study.training.train import train

# ONNX Runtime would store a device id and upload usage events. It reads this once, when it is loaded, so
# it is set here: every way into the package passes this line first, and child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.3.0"
__all__ = ["EdgeError", "Pipeline", "analyze", "calibrate", "mark", "subscribe", "summarize", "train"]

# Imported on first use, so that a subscriber or `edge --help` never loads the models' libraries.
_HOMES = {
    "EdgeError": "edge.errors",
    "Pipeline": "edge.pipeline",
    "analyze": "edge.offline.analysis",
    "calibrate": "edge.offline.calibration",
    "mark": "edge.client.control",
    "subscribe": "edge.client.subscription",
    "summarize": "edge.offline.summaries.summarize",
    "train": "edge.study.training.train",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
