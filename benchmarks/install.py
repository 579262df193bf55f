"""Do `edge demo`, `analyze` and `train` run when the last commit is installed outside the checkout?

python benchmarks/install.py python3.11 python3.13

Each Python installs twice: a built wheel with the pinned dependencies, offline, through deploy/install.sh;
and a local git URL with whatever versions pip picks today.
"""

import argparse
import csv
import getpass
import os
import shutil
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


def clone_and_build(scratch):
    """A clone of the last commit, and its wheel."""
    run("git", "clone", CHECKOUT, scratch / "clone")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", scratch / "clone", "-w", scratch / "built")
    return scratch / "clone", next((scratch / "built").glob("*.whl"))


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


def through_installer(python, clone, wheel, work):
    wheels = work / "wheels"
    run(python, "-m", "pip", "download", "-c", clone / "constraints.txt", "-d", wheels, f"{wheel}[leds]")
    run(sys.executable, "-m", "edge", "models", "--models", work / "models")
    path = f"{Path(shutil.which(python)).parent}{os.pathsep}{os.environ['PATH']}"
    installer = [clone / "deploy/install.sh", "--root", work / "root", "--user", getpass.getuser()]
    run(*installer, "--wheels", wheels, "--models", work / "models", env=os.environ | {"PATH": path})
    return work / "root/opt/edge/venv"


def from_git(python, clone, _, work):
    run(python, "-m", "venv", work / "venv")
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
    parser.add_argument("pythons", nargs="+")
    parser.add_argument("--data", type=Path, default=CHECKOUT.parent / "shared/data")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clone, wheel = clone_and_build(Path(scratch))
        for python in given.pythons:
            for install in (through_installer, from_git):
                with tempfile.TemporaryDirectory() as work:
                    venv = install(python, clone, wheel, Path(work))
                    version = run(venv / "bin/python", "--version").strip()
                    outcome = exercise(venv, given.data.resolve(), Path(work))
                    print(f"{version}, {install.__name__}, {megabytes(venv)} MB: {outcome}", flush=True)


if __name__ == "__main__":
    main()
