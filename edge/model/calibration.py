"""A person's resting face, stored as a few crops so that it outlives a change of model."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.errors import EdgeError
from edge.messages import Crop
from edge.support.files import replacing

FORMAT_VERSION = 1
SUFFIX = ".npz"
_MAX_BYTES = 2**26


@dataclass(frozen=True)
class Calibration:
    """With a `name`, it is a gallery entry."""

    crops: tuple[Crop, ...]
    name: str = ""

    def save(self, path: Path) -> None:
        arrays = {f"pixels_{index}": crop.pixels for index, crop in enumerate(self.crops)}
        arrays["points"] = np.stack([crop.points for crop in self.crops])
        arrays |= {"format_version": np.array(FORMAT_VERSION), "name": np.array(self.name)}
        with replacing(path, private=True) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> Calibration:
        try:
            with np.load(path, allow_pickle=False) as stored:
                if sum(member.file_size for member in stored.zip.infolist()) > _MAX_BYTES:
                    raise EdgeError(f"{path} is larger than a calibration may be ({_MAX_BYTES >> 20} MB).")
                if (version := int(stored["format_version"])) > FORMAT_VERSION:
                    raise EdgeError(f"{path} has calibration format {version}. Upgrade edge to open it.")
                points = stored["points"].reshape(-1, 468, 3)
                crops = tuple(Crop(stored[f"pixels_{index}"], at) for index, at in enumerate(points))
                return cls(crops, str(stored["name"]))
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise EdgeError(f"{path} is damaged, or is not a calibration from `edge calibrate`.") from error
