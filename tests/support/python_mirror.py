"""A local stand-in for the site from which uv fetches Python."""

import json
import platform
import sys


def write_mirror(folder, archive):
    """The environment under which uv knows one Python: the .tar.gz `archive`, whose top folder is python/."""
    major, minor, patch = sys.version_info[:3]
    entry = {"name": "cpython", "os": "linux", "libc": "gnu", "arch": {"family": platform.machine()}}
    entry |= {"major": major, "minor": minor, "patch": patch, "url": archive.as_uri()}
    listing = folder / "downloads.json"
    listing.write_text(json.dumps({f"cpython-{major}.{minor}.{patch}-linux-{platform.machine()}-gnu": entry}))
    return {"UV_PYTHON_DOWNLOADS_JSON_URL": str(listing)}
