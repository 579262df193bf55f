"""`edge.calibrate`, and the core of `edge calibrate`."""

from pathlib import Path

from edge.capture.files import find_inputs, is_recording
from edge.errors import UsageError
from edge.resting import read_calibration
from edge.settings import Settings
from edge.support.files import output_file


def calibrate(
    source: str | Path,
    out: str | Path,
    *,
    start: float | None = None,
    end: float | None = None,
    region: tuple[float, float, float, float] | None = None,
    allow_smile: bool = False,
    models: str | Path | None = None,
    force: bool = False,
) -> Path:
    """Save a person's resting face to `out`, and return that path, to be given as `neutral`.

    `source` is an image, folder, video or recording. Its largest face in `region` must be at rest
    throughout, or from `start` to `end` seconds. A smile is refused with EdgeError unless `allow_smile`.

        resting = edge.calibrate("P01.mp4", "P01.npz", start=0, end=5)
        rows = edge.analyze("P01.mp4", neutral=resting)
    """
    out = Path(out)
    if is_recording(out):
        raise UsageError(f"{out} is a recording's name. Call the file {out.stem}.npz.")
    inputs = [found.path for found in find_inputs([source], None, start, end)]
    settings = Settings(models=models, region=region)
    with output_file(out, force, inputs, private=True) as draft:
        read_calibration(Path(source), settings, allow_smile, start, end).save(draft)
    return out
