"""NAME.meta.json: what made the result file beside it. It holds names, settings and hashes, and no face."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from edge import __version__
from edge.errors import EdgeError
from edge.rows.columns import describe_column
from edge.settings import Settings
from edge.support.files import replacing

FORMAT_VERSION = 1

type Metadata = dict[str, Any]


def describe(
    columns: Sequence[str],
    settings: Settings,
    model_sha256: str,
    sources: Mapping[str, Path | None],
    **more_settings: object,
) -> Metadata:
    """What made some rows. `sources` gives each input's file, or None for a device."""
    return {
        **provenance(sources),
        **describe_analysis(settings, model_sha256, **more_settings),
        "columns": describe_columns(columns),
    }


def provenance(sources: Mapping[str, Path | None]) -> Metadata:
    return {
        "format_version": FORMAT_VERSION,
        "software": "edge",
        "version": __version__,
        "working_folder": os.getcwd(),  # where the relative paths below start
        "inputs": [{"source": source, **_file_facts(path)} for source, path in sources.items()],
    }


def describe_analysis(settings: Settings, model_sha256: str, **more_settings: object) -> Metadata:
    """The settings have the names and values that `edge.analyze` takes."""
    return {
        "model": {"name": str(settings.model), "sha256": model_sha256},
        "settings": json.loads(json.dumps(asdict(settings) | more_settings, default=str)),
    }


def describe_columns(
    columns: Sequence[str], describe_one: Callable[[str], tuple[str, str]] = describe_column
) -> Metadata:
    return {name: dict(zip(("meaning", "unit"), describe_one(name), strict=True)) for name in columns}


def differences(earlier: Metadata | None, now: Metadata) -> list[str]:
    """Each setting, model or version in which two results differ, in the words of the command line."""
    if not earlier:
        return []
    before, after = earlier.get("settings") or {}, now.get("settings") or {}
    found = [
        f"--{name.replace('_', '-')} was {_shown(before.get(name))} and is now {_shown(value)}"
        for name, value in after.items()
        if name not in ("model", "models") and before.get(name, value) != value
    ]
    old, new = earlier.get("model"), now.get("model")
    if old and new and old["sha256"] != new["sha256"]:
        name = "another model of that name" if old["name"] == new["name"] else new["name"]
        found.append(f"--model was {old['name']} and is now {name}")
    if earlier.get("version") != __version__:
        found.append(f"edge was version {earlier.get('version')} and is now {__version__}")
    return found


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


def is_summary(table: Path) -> bool:
    """Whether `edge summarize` wrote it. In a folder, it must not pass for a result file or a trial log."""
    return "summary" in (_stored(_metadata_path(table)) or {})


def _file_facts(path: Path | None) -> Metadata:
    if path is None or not os.path.isfile(path):
        return {}
    status = path.stat()
    modified = datetime.fromtimestamp(status.st_mtime, UTC).isoformat(timespec="seconds")
    return {"bytes": status.st_size, "modified": modified}


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_shown, value))
    if value is None or isinstance(value, bool):
        return "given" if value else "not given"
    return f"{value:g}" if isinstance(value, float) else str(value)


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
