"""A summary's columns, with their types and meanings."""

from collections.abc import Sequence

from edge.offline.summaries.windows import Epochs
from edge.rows.columns import POSE, describe_column
from edge.settings import ACTIONS

CLOCKS = ("captured", "unix_time", "lsl_time")
STRENGTHS = ("intensity", *ACTIONS)
WINDOW_LABELS = {
    "source": (),
    "take": ("take", "subject", "label", "motion", "simulated"),
    "marker": ("trial", "marker"),
}

type Column = tuple[type, str, str]  # its type, meaning and unit

_FIXED: dict[str, Column] = {
    "participant": (str, "From the log, else the name in the gallery, else the input's name", "text"),
    "trial": (int, "From the log, else the trial's number in its input, from 1", "count"),
    "marker": (str, "The text of the marker that began the trial", "text"),
    "take": (str, "The take's name", "text"),
    "subject": (str, "The take's participant", "text"),
    "label": (str, "The expression that was asked for", "text"),
    "motion": (str, "The head motion that was asked for", "text"),
    "simulated": (bool, "Whether the take was simulated", "boolean"),
    "source": (str, *describe_column("source")),
    "camera": (str, *describe_column("camera")),
    "face": (int, "The person's number within this source and camera", "id"),
    "identity": (str, "The name in the gallery that the person had most often", "text"),
    "onset": (float, "When the trial began, on the clock of `time`", "seconds"),
    "bin": (int, "The bin's number in its window, from 1", "count"),
    "bin_time": (float, "When the bin began, from the onset", "seconds"),
    "time": (float, "When the window or bin began, from the start of the file or run", "seconds"),
    "captured": (float, "When the window or bin began, on the rig's monotonic clock", "seconds"),
    "unix_time": (float, "When the window or bin began, since 1970 UTC", "seconds"),
    "lsl_time": (float, "When the window or bin began, on LSL's clock", "seconds"),
    "duration": (float, "The length of the window or bin", "seconds"),
    "frames": (int, "The camera's frames in it, including those that were never analysed", "count"),
    "ok_share": (float, "The share of those frames in which the person was ok", "share"),
    "expression": (str, "The class with the highest mean", "text"),
    "ok_frames": (int, "The frames in which the person was ok", "count"),
    "longest_gap": (float, "The longest time in it without an ok frame of the person", "seconds"),
    "baseline_ok_share": (float, "The share of the baseline's frames in which the person was ok", "share"),
}
_FIGURES = {
    "mean": "The mean of {} over the ok frames",
    "peak": "The highest value of {} in an ok frame",
    "peak_time": "When {} first reached its peak, on the clock of `time`",
    "min": "The least {} in any frame with this face",
    "max": "The greatest {} in any frame with this face",
    "change": "The mean of {} less its mean in the baseline",
}


def summary_columns(by: str, classes: Sequence[str], epochs: Epochs, has_log: bool) -> dict[str, Column]:
    """All but the log's own columns, which go after `participant` and `trial`."""
    labels = ("participant", "trial", "source") if has_log else ("source", *WINDOW_LABELS[by])
    peaked = ("mean", "peak", "peak_time")
    columns = _fixed(*labels, "camera", "face", "identity")
    if has_log or epochs != Epochs():
        columns |= _fixed("onset", *(("bin", "bin_time") if epochs.bin else ()))
    columns |= _fixed("time", *CLOCKS, "duration", "frames", "ok_share", "expression")
    columns |= _figures(classes, peaked) | _figures(POSE, ("min", "max"))
    columns |= _fixed("ok_frames", "longest_gap") | _figures(POSE, ("mean",)) | _figures(STRENGTHS, peaked)
    if epochs.baseline:
        columns |= _fixed("baseline_ok_share") | _figures((*classes, *POSE, *STRENGTHS), ("change",))
    return columns


def _fixed(*names: str) -> dict[str, Column]:
    return {name: _FIXED[name] for name in names}


def _figures(measures: Sequence[str], figures: Sequence[str]) -> dict[str, Column]:
    return {
        f"{name}_{figure}": (
            float,
            f"{_FIGURES[figure].format(name)}. {describe_column(name)[0]}",
            "seconds" if figure == "peak_time" else describe_column(name)[1],
        )
        for name in measures
        for figure in figures
    }
