"""A person's resting face, stored as a few crops so that it outlives a change of model."""

import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.errors import EdgeError
from edge.messages import Crop
from edge.support.files import replacing
from edge.support.regular_files import open_regular

FORMAT_VERSION = 1
SUFFIX = ".npz"
_MAX_BYTES = 2**26
_MAX_CROPS = 12


class CropSample:
    """At most a dozen crops, spread evenly over all that it has `seen`."""

    def __init__(self) -> None:
        self.crops: list[Crop] = []
        self.seen, self._stride = 0, 1

    def extend(self, crops: Iterable[Crop]) -> None:
        for crop in crops:
            if self.seen % self._stride == 0:
                self.crops.append(crop)
            self.seen += 1
            if len(self.crops) > _MAX_CROPS:
                self.crops, self._stride = self.crops[::2], self._stride * 2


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
            with open_regular(path) as file, np.load(file, allow_pickle=False) as stored:
                if sum(member.file_size for member in stored.zip.infolist()) > _MAX_BYTES:
                    raise EdgeError(f"{path} is larger than a calibration may be ({_MAX_BYTES >> 20} MB).")
                if (version := int(stored["format_version"])) > FORMAT_VERSION:
                    raise EdgeError(f"{path} has calibration format {version}. Upgrade edge to open it.")
                points = stored["points"].reshape(-1, 468, 3)
                crops = tuple(Crop(stored[f"pixels_{index}"], at) for index, at in enumerate(points))
                return cls(crops, str(stored["name"]))
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise EdgeError(f"{path} is damaged, or is not a calibration from `edge calibrate`.") from error
