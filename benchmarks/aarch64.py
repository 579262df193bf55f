"""Do the pinned dependencies exist as aarch64 wheels, and do those give the same probabilities as x86-64?

python benchmarks/aarch64.py

It needs Debian on x86-64. It runs what deploy/bundle.sh gathers for a Raspberry Pi under Debian's
qemu-user-static, which it unpacks into a scratch folder. It installs nothing.
"""

import argparse
import os
import sys
import tempfile
import zipfile
from pathlib import Path

from install import CHECKOUT, cloned, megabytes, read_rows, run

from edge.settings import EXPRESSIONS

VERSION = (CHECKOUT / ".python-version").read_text().strip()
TOLERANCE = 0.01
CORTEX_A76 = """Features\t: fp asimd
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x4
CPU part\t: 0xd0b
CPU revision\t: 1
"""


def unpack_wheels(bundle, site):
    """Exits if a wheel is an empty stub, as some projects publish for the platforms that they lack."""
    wheels = sorted(bundle.glob("*.whl"))
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            code = (item.file_size for item in archive.infolist() if ".dist-info/" not in item.filename)
            if sum(code) < 1000:
                sys.exit(f"{wheel.name} is an empty stub.")
            archive.extractall(site)
    print(
        f"{len(wheels)} wheels. The bundle has {megabytes(bundle)} MB, unpacked {megabytes(site)} MB.",
        flush=True,
    )


def emulated_python(scratch):
    """The command that starts the bundle's Python on the Raspberry Pi 5's kind of core."""
    for architecture, packages in (("amd64", ["qemu-user-static"]), ("arm64", ["libstdc++6", "zlib1g"])):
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
    (scratch / "python").mkdir()
    run("tar", "-xf", scratch / "bundle/python.tar.gz", "-C", scratch / "python")
    return [qemu, "-cpu", "cortex-a76", "-L", scratch / "arm64", scratch / f"python/bin/python{VERSION}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=CHECKOUT.parent / "shared/data")
    given = parser.parse_args()
    data = given.data.resolve()
    inputs = [data / "video/head-turn.mp4", *sorted((data / "london/003").glob("*front.jpg"))]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        clone = cloned(scratch)
        run(clone / "deploy/bundle.sh", scratch / "bundle")
        unpack_wheels(scratch / "bundle", scratch / "site")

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
