"""What the cameras and the IMU share: how they fail, and names that survive being plugged in again."""

import os
from pathlib import Path

from edge.errors import EdgeError

# A device that has worked and then gives nothing new for this many seconds is lost.
SILENCE = 1.0
CAMERA_LINKS = Path("/dev/v4l")
SERIAL_LINKS = Path("/dev/serial")


class DeviceLost(EdgeError):
    """A device is absent, silent or frozen. Opening it again may bring it back."""


def stable_name(device: str, links: Path) -> str:
    """udev's lasting link to a numbered node such as /dev/video0, or `device` itself if there is none."""
    if Path(device).is_symlink():
        return device
    by_id, by_port = (
        {link.resolve(): link for link in sorted(links.glob(pattern), reverse=True)}
        for pattern in ("by-id/*", "by-path/*usb*")
    )
    # Twins without serial numbers fight over one id, which may then pass from one to the other.
    names = by_id if by_port.keys() <= by_id.keys() else by_port
    return str(names.get(Path(device).resolve(), device))


def why_closed(device: str, group: str) -> str:
    """Why a device node cannot be opened, with the fix."""
    if not os.path.exists(device):
        return f"{device} is not there. Plug it in; `edge doctor` lists the devices that it finds."
    if not os.access(device, os.R_OK | os.W_OK):
        return f"No permission to open {device}. Run `sudo usermod -aG {group} $USER` and log in again."
    return f"{device} is in use by another program, or is another kind of device."
