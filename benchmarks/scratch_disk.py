"""A file system of the benchmark's own, in a sparse file, which it may freeze and fill. It takes root."""

import os
import subprocess
from contextlib import contextmanager

_BYTES = 2**36


@contextmanager
def scratch_disk(folder):
    """Yields the place where it is mounted."""
    image, mounted = folder / "disk.img", folder / "disk"
    mounted.mkdir()
    with image.open("wb") as file:
        file.truncate(_BYTES)
    _run("mkfs.ext4", "-q", "-m", "0", "-T", "largefile", "-E", "lazy_journal_init=1", image)
    _run("mount", "-o", "loop", image, mounted)
    try:
        yield mounted
    finally:
        _run("umount", "--lazy", mounted)


@contextmanager
def frozen(disk):
    assert os.path.ismount(disk), "or the disk around it would freeze"
    try:
        _run("fsfreeze", "--freeze", disk)
        yield
    finally:
        _run("fsfreeze", "--unfreeze", disk)


@contextmanager
def filled(disk):
    assert os.path.ismount(disk), "or the disk around it would fill"
    ballast, room = disk / "ballast", os.statvfs(disk)
    try:
        subprocess.run(["fallocate", "-l", str(room.f_bfree * room.f_frsize), ballast], capture_output=True)
        yield
    finally:
        ballast.unlink()


def _run(*command):
    subprocess.run(command, check=True)
