"""Do the pinned dependencies exist as aarch64 wheels, and do those give the same probabilities as x86-64?

python benchmarks/aarch64.py python3.11 python3.13

It needs Debian 12 on x86-64. It unpacks Debian's qemu-user-static and arm64 Python 3.11 into a scratch
folder, and installs nothing.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from install import CHECKOUT, clone_and_build, megabytes, read_rows, run

from edge.settings import EXPRESSIONS

PLATFORMS = [f"--platform=manylinux{tag}_aarch64" for tag in ("2014", "_2_27", "_2_28")]
TOLERANCE = 0.01
CORTEX_A76 = """Features\t: fp asimd
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x4
CPU part\t: 0xd0b
CPU revision\t: 1
"""


def download(python, clone, wheel, folder):
    pip = [python, "-m", "pip", "download", "--only-binary=:all:", *PLATFORMS]
    run(*pip, "-c", clone / "constraints.txt", "-d", folder, f"{wheel}[leds]")
    version = run(python, "--version").strip()
    print(f"{version}: {len(list(folder.iterdir()))} wheels for aarch64, {megabytes(folder)} MB", flush=True)


def emulated_python(scratch):
    """The command that starts Debian's arm64 Python on the Raspberry Pi 5's kind of core."""
    for architecture, packages in (("amd64", ["qemu-user-static"]), ("arm64", ["python3.11", "libstdc++6"])):
        state = scratch / f"apt-{architecture}"
        for folder in ("lists/partial", "archives/partial"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        private = {"APT::Architecture": architecture, "APT::Architectures": architecture}
        private |= {"Dir::State::Lists": state / "lists", "Dir::State::status": state / "status"}
        apt = ["apt-get", *(f"-o{key}={value}" for key, value in (private | {"Dir::Cache": state}).items())]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--download-only", "--no-install-recommends", *packages)
        for package in (state / "archives").glob("*.deb"):
            run("dpkg", "-x", package, scratch / architecture)
    # ONNX Runtime crashes on import if it reads the host's x86 description. qemu looks in this tree first.
    (scratch / "arm64/proc").mkdir(exist_ok=True)
    cores = (f"processor\t: {index}\n{CORTEX_A76}\n" for index in range(os.cpu_count()))
    (scratch / "arm64/proc/cpuinfo").write_text("".join(cores))
    qemu = scratch / "amd64/usr/bin/qemu-aarch64-static"
    return [qemu, "-cpu", "cortex-a76", "-L", scratch / "arm64", scratch / "arm64/usr/bin/python3.11"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+", help="The first must be Python 3.11.")
    parser.add_argument("--data", type=Path, default=CHECKOUT.parent / "shared/data")
    given = parser.parse_args()
    data = given.data.resolve()
    inputs = [data / "video/head-turn.mp4", *sorted((data / "london/003").glob("*front.jpg"))]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        clone, wheel = clone_and_build(scratch)
        for index, python in enumerate(given.pythons):
            download(python, clone, wheel, scratch / f"wheels-{index}")
        pip = [given.pythons[0], "-m", "pip", "install", "--no-deps", *PLATFORMS]
        run(*pip, "--target", scratch / "site", *(scratch / "wheels-0").iterdir())
        print(f"Installed for aarch64: {megabytes(scratch / 'site')} MB", flush=True)

        analyze = ["-m", "edge", "analyze", *inputs, "--jobs", 1, "--out"]
        for name, python, path in (
            ("x86", [sys.executable], f"{clone}{os.pathsep}{clone / 'models'}"),
            ("arm", emulated_python(scratch), str(scratch / "site")),
        ):
            run(*python, *analyze, f"{name}.csv", cwd=scratch, env=os.environ | {"PYTHONPATH": path})
        pairs = list(zip(read_rows(scratch / "x86.csv"), read_rows(scratch / "arm.csv"), strict=True))
    differing = sum(x86["status"] != arm["status"] for x86, arm in pairs)
    read = [(x86, arm) for x86, arm in pairs if x86["status"] == arm["status"] == "ok"]
    worst = max(abs(float(x86[name]) - float(arm[name])) for x86, arm in read for name in EXPRESSIONS)
    print(
        f"{len(pairs)} rows, {len(read)} ok, {differing} of another status. Probabilities within {worst:.5f}"
    )
    sys.exit(bool(differing) or worst > TOLERANCE)


if __name__ == "__main__":
    main()
