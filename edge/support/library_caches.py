"""Keeps what libraries cache for a command inside our own folder, and out of the rest of the user's home."""

import os
from pathlib import Path

import platformdirs


def gather_library_caches() -> None:
    """Call it before they are imported. Child processes inherit the settings."""
    ours = platformdirs.user_cache_path("face-edge")
    os.environ.setdefault("MPLCONFIGDIR", str(ours / "matplotlib"))
    # numba keeps compiled code beside our source if it can, and otherwise in a folder of its own.
    if not os.access(Path(__file__).parent, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(ours / "numba"))
