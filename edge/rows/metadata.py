"""NAME.meta.json: what made the result file beside it. It holds names, settings and hashes, and no face."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge.errors import EdgeError
from edge.support.files import replacing

FORMAT_VERSION = 1

type Metadata = dict[str, Any]


def write_metadata(result: Path, metadata: Metadata | None) -> None:
    """Describe `result`. With None, delete the description of the file that it replaces."""
    path = _metadata_path(result)
    if metadata is not None:
        with replacing(path) as draft:
            text = json.dumps({"file": result.name, **metadata}, indent=1, ensure_ascii=False)
            draft.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
    elif _stored(path):
        path.unlink()


def read_metadata(result: Path) -> Metadata | None:
    """What made `result`, if a file beside it says."""
    stored = _stored(_metadata_path(result))
    if stored and stored["format_version"] > FORMAT_VERSION:
        raise EdgeError(f"{result} was made by a newer edge. Upgrade edge to read it.")
    return stored


def _metadata_path(result: Path) -> Path:
    """rows.meta.json, or rows.csv.meta.json where that name belongs to rows.parquet or to the user."""
    short, long = result.with_suffix(".meta.json"), result.with_name(f"{result.name}.meta.json")
    if long.exists():
        return long
    if not short.exists():
        return short
    if stored := _stored(short):
        # By suffix, since the two files may have been renamed together.
        owner = result.with_suffix(Path(stored["file"]).suffix)
        if owner == result or not owner.exists():
            return short
    return long


def _stored(path: Path) -> Metadata | None:
    with suppress(OSError, ValueError):
        match json.loads(path.read_bytes()) if path.is_file() else None:
            case {"software": "edge", "format_version": int(), "file": str()} as stored:
                return stored
    return None
