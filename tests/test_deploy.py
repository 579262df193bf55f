"""The installer against a scratch root, and the unit against systemd's own checker.

A tiny wheel takes the product's place here. benchmarks/install.py runs the installer on the real one.
"""

import getpass
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's tools")


def run_installer(root, *options):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = [ROOT / "deploy" / "install.sh", "--root", root, "--user", getpass.getuser(), *options]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def write_wheel(folder, says):
    with zipfile.ZipFile(folder / "face_edge-0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", f"def main(): print({says!r})")
        for name, content in {
            "METADATA": "Metadata-Version: 2.1\nName: face-edge\nVersion: 0\nProvides-Extra: leds\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": "[console_scripts]\nedge = tiny:main\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"face_edge-0.dist-info/{name}", content)


def files(root):
    found = (path for path in root.rglob("*") if path.is_symlink() or path.is_file())
    return {str(path.relative_to(root)) for path in found}


def test_installing_twice_upgrades_and_uninstalling_leaves_only_the_users_files(tmp_path):
    root, offline = tmp_path / "root", ("--wheels", tmp_path, "--models", tmp_path)
    (tmp_path / "face.tflite").touch()
    (root / "usr/lib/python3/dist-packages").mkdir(parents=True)
    for name in ("lgpio.py", "_lgpio.so"):
        (root / "usr/lib/python3/dist-packages" / name).touch()
    before = files(root)

    write_wheel(tmp_path, "first")
    assert (done := run_installer(root, *offline)).returncode == 0, done.stderr
    once = files(root)
    assert {
        "etc/systemd/system/multi-user.target.wants/edge.service",
        "etc/udev/rules.d/70-edge.rules",
    } <= once
    (root / "etc/edge/rig.toml").write_text("[leds]\n")

    write_wheel(tmp_path, "second, newer")
    assert (done := run_installer(root, *offline)).returncode == 0, done.stderr
    assert files(root) == once
    assert (root / "etc/edge/rig.toml").read_text() == "[leds]\n"
    assert subprocess.check_output([root / "opt/edge/venv/bin/edge"]) == b"second, newer\n"
    subprocess.run([root / "opt/edge/venv/bin/python", "-Bc", "import lgpio"], check=True)

    unit = (root / "etc/systemd/system/edge.service").read_text()
    assert f"User={getpass.getuser()}\n" in unit
    (tmp_path / "edge.service").write_text(unit.replace("=/opt/", f"={root}/opt/"))
    verdict = subprocess.run(["systemd-analyze", "verify", tmp_path / "edge.service"], capture_output=True)
    assert verdict.returncode == 0 and b"edge.service" not in verdict.stderr, verdict.stderr

    for _ in range(2):
        assert (done := run_installer(root, "--uninstall")).returncode == 0, done.stderr
    left = {Path(path).name for path in files(root) - before}
    assert left == {"rig.toml", "face.tflite"}


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--user", "no-such-user"], "no user"), (["--wheels", "absent"], "not a folder"), (["-x"], "Unknown")],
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
