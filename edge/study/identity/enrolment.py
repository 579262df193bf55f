"""From a person's pictures or videos to their entry in a gallery."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.capture.files import is_image, read_image
from edge.errors import EdgeError, UsageError
from edge.identity.gallery import MAX_PICTURES, Gallery, checked_name
from edge.identity.matching import FaceEncoder, Rows
from edge.messages import Crop, Frame, Stamp
from edge.model.calibration import SUFFIX, Calibration
from edge.registration import REGISTRATIONS
from edge.resting import read_calibration
from edge.settings import Settings
from edge.study.timeline import spread
from edge.support.people import person_key
from edge.tracking.stage import TrackingStage

_FRAMES_PER_VIDEO = 4  # which leaves room for --add


def enroll(
    name: str,
    pictures: Sequence[Path],
    gallery: Path,
    models: Path | None = None,
    add: bool = False,
    force: bool = False,
) -> list[str]:
    """Enroll from all the pictures or, if one is refused, from none. Returns who else they look like."""
    checked_name(name)
    if add and force:
        raise UsageError("--add keeps a person's pictures and --force replaces them. Give one of the two.")
    if not 1 <= len(pictures) <= MAX_PICTURES:
        raise UsageError(f"A person has 1 to {MAX_PICTURES} pictures, not {len(pictures)}.")
    tracking = TrackingStage(settings := Settings(models=models))
    crops: list[Crop] = []
    refusals = []
    for path in pictures:
        try:
            if is_image(path):
                crops.append(_face(path, tracking))
            elif path.suffix.lower() == SUFFIX:
                crops += Calibration.load(path).crops
            else:
                found = read_calibration(path, settings, allow_smile=True).crops  # as a picture may smile
                count = min(_FRAMES_PER_VIDEO, MAX_PICTURES // len(pictures))
                crops += [found[at] for at in spread(np.arange(len(found)), count)]
        except (EdgeError, OSError) as error:
            refusals.append(f"  {error}")
    if refusals:
        raise EdgeError("\n".join([f"{name!r} was not enrolled:", *refusals]))
    describer = FaceEncoder(REGISTRATIONS["mesh"])
    people = Gallery(gallery).enroll(name, tuple(crops), describer.row, add, force)
    others = [person for person in people if person_key(person.name) != person_key(name)]
    if not others:
        return []
    rows = Rows([person.rows for person in others])
    matches = (rows.likeness(describer.query(crop)) for crop in crops)
    alike = {int(each.argmax()) for each in matches if describer.metric.accepts(each)}
    return sorted(others[person].name for person in alike)


def _face(path: Path, tracking: TrackingStage) -> Crop:
    faces = tracking.step(Frame(Stamp(str(path), "main", 0, 0.0, still=True), pixels=read_image(path))).faces
    if not faces:
        raise EdgeError(f"{path} shows no face.")
    if len(faces) > 1:
        raise EdgeError(f"{path} shows several faces ({len(faces)}). Crop it to one.")
    if faces[0].status != "ok" or not faces[0].crop:
        raise EdgeError(f"The face in {path} is too small, turned too far or partly outside the picture.")
    return faces[0].crop
