"""Do `edge demo`, `analyze` and `train` run when the last commit is installed outside the checkout?

python benchmarks/install.py

It installs three times: through deploy/install.sh with a network, through it again from the folder that
deploy/bundle.sh fills, and with plain pip from a local git URL, at whatever versions pip picks today.
"""

import argparse
import csv
import getpass
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


def run(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    if done.returncode or "Traceback" in done.stderr:
        sys.exit(f"{' '.join(done.args)} gave {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done.stdout


def cloned(scratch):
    """A clone of the last commit."""
    run("git", "clone", CHECKOUT, scratch / "clone")
    return scratch / "clone"


def megabytes(folder):
    return round(sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6)


def read_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_labels(london, path):
    """Twelve people of the training split."""
    rows = read_rows(london / "labels.csv")
    people = sorted({row["subject"] for row in rows if int(row["subject"]) % 3})[:12]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "subject", "expression"])
        for row in rows:
            if row["subject"] in people and "front" in row["path"]:
                writer.writerow([london / row["path"], row["subject"], row["expression"]])


def installer_online(clone, work, *options):
    run(clone / "deploy/install.sh", "--root", work / "root", "--user", getpass.getuser(), *options)
    venv = work / "root/opt/edge/venv"
    # The stub that pip would take for lgpio has no functions.
    run(venv / "bin/python", "-c", "import gpiozero.pins.lgpio, lgpio; lgpio.gpiochip_open", cwd=work)
    return venv


def installer_offline(clone, work):
    run(clone / "deploy/bundle.sh", work / "bundle", platform.machine())
    return installer_online(clone, work, "--wheels", work / "bundle", "--models", work / "bundle")


def from_git(clone, work):
    run(sys.executable, "-m", "venv", work / "venv")
    run(work / "venv/bin/pip", "install", f"git+{clone.as_uri()}")
    return work / "venv"


def exercise(venv, data, work):
    def edge(*arguments):
        # An empty cache, so that the networks are fetched and the faces tracked as on a first run.
        fresh = {"XDG_CACHE_HOME": str(work / "cache"), "XDG_STATE_HOME": str(work / "state")}
        return run(venv / "bin/edge", *arguments, cwd=work, env=os.environ | fresh)

    def readings(out, *arguments):
        edge(*arguments, "--out", out)
        rows = read_rows(work / out)
        if not (count := sum(row["status"] == "ok" for row in rows)):
            sys.exit(f"No face was read in {out}.")
        return f"{count}/{len(rows)} rows ok"

    write_labels(data / "london", work / "labels.csv")
    video = data / "video/smile.mp4"
    demo = readings("demo.csv", "demo", "--publish", "tcp://127.0.0.1:*", "--control", "tcp://127.0.0.1:*")
    edge("train", "labels.csv", "--out", "mine.onnx", "--jobs", 1)
    analyzed = readings("default.csv", "analyze", video)
    trained = readings("mine.csv", "analyze", video, "--model", "mine.onnx")
    return f"demo {demo}, analyze {analyzed}, trained model {trained}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    ways = {way.__name__: way for way in (installer_online, installer_offline, from_git)}
    parser.add_argument("ways", nargs="*", choices=ways)
    parser.add_argument("--data", type=Path, default=CHECKOUT.parent / "shared/data")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clone = cloned(Path(scratch))
        for name in given.ways or ways:
            with tempfile.TemporaryDirectory() as work:
                venv = ways[name](clone, Path(work))
                version = run(venv / "bin/python", "--version").strip()
                outcome = exercise(venv, given.data.resolve(), Path(work))
                print(f"{version}, {name}, {megabytes(venv)} MB: {outcome}", flush=True)


if __name__ == "__main__":
    main()
