"""The Makefile's Python, the installer against a scratch root, and the unit against systemd's own checker.

Tiny stand-ins take the place of the product, of lgpio and of the Python that uv fetches.
benchmarks/install.py uses the real product and the real lgpio.
"""

import getpass
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.support.python_mirror import write_mirror

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's tools")

VERSION = (ROOT / ".python-version").read_text().strip()
LGPIO_BACKEND = """
import os, shutil

def build_wheel(folder, *_, **__):
    assert os.environ["PYPI"] == "1", "or it would need a C library that is not installed"
    return os.path.basename(shutil.copy("lgpio-0.2.2.0-py3-none-any.whl", folder))
"""


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """A folder that passes for a standalone Python, and hands over to the one that runs the tests."""
    folder = tmp_path_factory.mktemp("standalone") / "python"
    write_script(folder / f"bin/python{VERSION}", f'exec -a "$0" {Path(sys.executable).resolve()} "$@"')
    (library := folder / f"lib/python{VERSION}").mkdir(parents=True)
    for path in Path(sysconfig.get_path("stdlib")).glob("_sysconfigdata_*.py"):  # uv edits this
        path.copy_into(library)
    return folder


@pytest.fixture
def make(tmp_path, python):
    """Makes .venv in a bare checkout, where every Python on the PATH is of another version."""
    for name in ("Makefile", ".python-version", "deploy"):
        (ROOT / name).copy_into(tmp_path, preserve_metadata=True)
    for name in ("python3", f"python{VERSION}"):
        write_script(tmp_path / "others" / name, "exit 1")
    write_script(tmp_path / ".venv/bin/python", "exit 1")
    archive = shutil.make_archive(tmp_path / "served", "gztar", python.parent, "python")
    environment = {"PATH": f"{tmp_path}/others:{Path(sys.executable).parent}:{os.defpath}"}
    environment |= {"HOME": str(tmp_path / "home"), **write_mirror(tmp_path, Path(archive))}
    return lambda: subprocess.run(
        ["make", ".venv/pyvenv.cfg"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )


def test_make_gets_its_python_through_uv_and_replaces_an_old_environment_once(make, tmp_path):
    assert (done := make()).returncode == 0, done.stderr
    config = tmp_path / ".venv/pyvenv.cfg"
    assert f"home = {tmp_path}/.python/bin\n" in config.read_text() and "Replacing .venv" in done.stderr
    made = config.stat().st_mtime_ns
    assert (make().stderr, config.stat().st_mtime_ns) == ("", made)
    assert not (tmp_path / "home").exists()


def test_make_says_what_to_install_when_uv_cannot_fetch_it(make, tmp_path):
    (tmp_path / "served.tar.gz").unlink()
    done = make()
    assert done.returncode and re.fullmatch(
        rf"Fetching.*\nedge needs Python {VERSION}, .*served.*so install Python {VERSION} .*\nmake.*\n",
        done.stderr,
    )
    assert (tmp_path / ".venv/bin/python").read_text().endswith("exit 1\n")
    assert [path.name for path in tmp_path.glob(".python*")] == [".python-version"]


def run_installer(root, *options):
    command = [ROOT / "deploy" / "install.sh", "--root", root, "--user", getpass.getuser(), *options]
    return subprocess.run(command, capture_output=True, text=True)


def write_wheel(folder, name, version, says=None):
    """With `says`, the command `edge` prints that."""
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"def main(): print({says!r})")
        for file, content in {
            "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: leds\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": f"[console_scripts]\nedge = {name}:main\n" if says else "",
            "RECORD": "",
        }.items():
            wheel.writestr(f"{name}-{version}.dist-info/{file}", content)


def write_bundle(folder, python):
    """All that bundle.sh gathers, but for the product."""
    (folder / "face.tflite").touch()
    shutil.make_archive(folder / "python", "gztar", python)
    pins = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE))
    for name in ("setuptools", "swig", "pylsl"):
        write_wheel(folder, name, pins.get(name, "4.3.1"))
    (source := folder / "source").mkdir()
    write_wheel(source, "lgpio", "0.2.2.0")
    (source / "backend.py").write_text(LGPIO_BACKEND)
    (source / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    with tarfile.open(folder / "lgpio-0.2.2.0.tar.gz", "w:gz") as archive:
        archive.add(source, "lgpio-0.2.2.0")


def files(root):
    found = (path for path in root.rglob("*") if path.is_symlink() or path.is_file())
    return {str(path.relative_to(root)) for path in found}


def test_an_upgrade_works_or_changes_nothing_and_uninstalling_leaves_only_the_users_files(tmp_path, python):
    root, offline = tmp_path / "root", ("--wheels", tmp_path, "--models", tmp_path)
    write_bundle(tmp_path, python)
    # An installation on the system's Python, to which the operator added pylsl.
    write_script(root / "opt/edge/venv/bin/edge", "echo earlier")
    (root / "opt/edge/venv/pyvenv.cfg").write_text("home = /usr/bin\n")
    (root / "opt/edge/venv/lib/python3.13/site-packages/pylsl").mkdir(parents=True)
    earlier = files(root)

    assert "face-edge" in run_installer(root, *offline).stderr  # which is not among the wheels
    assert files(root) == earlier

    write_wheel(tmp_path, "face_edge", "0", says="first")
    assert (done := run_installer(root, *offline)).returncode == 0, done.stderr
    assert f"home = {root}/opt/edge/python/bin\n" in (root / "opt/edge/venv/pyvenv.cfg").read_text()
    assert all(path.stat().st_mode & 0o004 for path in (root / "opt").rglob("*"))
    once = files(root)
    assert {
        "etc/systemd/system/multi-user.target.wants/edge.service",
        "etc/udev/rules.d/70-edge.rules",
        "etc/modprobe.d/edge-uvcvideo.conf",
    } <= once
    (root / "etc/edge/rig.toml").write_text("[leds]\n")

    write_wheel(tmp_path, "face_edge", "0", says="second, newer")
    (tmp_path / "python.tar.gz").unlink()  # it is needed only once
    assert (done := run_installer(root, *offline)).returncode == 0, done.stderr
    assert files(root) == once
    assert (root / "etc/edge/rig.toml").read_text() == "[leds]\n"
    assert subprocess.check_output([root / "opt/edge/venv/bin/edge"]) == b"second, newer\n"
    subprocess.run([root / "opt/edge/venv/bin/python", "-Bc", "import lgpio, pylsl"], check=True)

    unit = (root / "etc/systemd/system/edge.service").read_text()
    assert f"User={getpass.getuser()}\n" in unit
    (tmp_path / "edge.service").write_text(unit.replace("=/opt/", f"={root}/opt/"))
    verdict = subprocess.run(["systemd-analyze", "verify", tmp_path / "edge.service"], capture_output=True)
    assert verdict.returncode == 0 and b"edge.service" not in verdict.stderr, verdict.stderr

    for _ in range(2):
        assert (done := run_installer(root, "--uninstall")).returncode == 0, done.stderr
    left = {Path(path).name for path in files(root)}
    assert left == {"rig.toml", "face.tflite"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--user", "no-such-user"], "no user"),
        (["--wheels", "absent"], "not a folder"),
        (["--wheels", ROOT], "no python.tar.gz"),
        (["-x"], "Unknown"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, options, message):
    done = run_installer(tmp_path, *options)
    assert done.returncode == 2 and message in done.stderr and not any(tmp_path.iterdir())


def test_the_units_command_is_one_that_edge_accepts(edge_command, tmp_path):
    (line,) = [
        x for x in (ROOT / "deploy/edge.service").read_text().splitlines() if x.startswith("ExecStart=")
    ]
    _, *arguments = shlex.split(line.replace("/etc/edge", str(tmp_path)).replace("@HOME@", str(tmp_path)))
    assert f"Cannot read {tmp_path}/rig.toml" in edge_command(*arguments, code=2).stderr
