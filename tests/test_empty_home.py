"""Neither we nor a library leave anything in the user's home outside our own folders."""

import os
import subprocess
import sys

import pytest

from edge.model import weights
from tests.conftest import EDGE
from tests.support.media import gliding, write_video

WAYS_IN = {
    "workers and a figure": [
        *EDGE,
        "summarize",
        "a.mp4",
        "b.mp4",
        "--jobs=2",
        "--bin=0.2",
        "--plot=plot.png",
    ],
    "library": [sys.executable, "-c", "import edge; assert next(edge.analyze('a.mp4'))['faces'] == 1"],
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_an_empty_home_gains_only_our_folders(way, tmp_path, portrait):
    home = tmp_path / "home"
    (models := home / ".cache/face-edge/models").mkdir(parents=True)
    for network in weights.SHA256:
        (models / os.path.basename(network)).write_bytes(weights.load(network))
    write_video(tmp_path / "a.mp4", gliding(portrait)).copy(tmp_path / "b.mp4")
    # Nothing is inherited: the tests have turned telemetry off, and it is also off where CI is set.
    environment = {"HOME": str(home), "PATH": os.defpath}
    done = subprocess.run(WAYS_IN[way], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    others = [path for path in home.rglob("*") if "face-edge" not in path.relative_to(home).parts]
    assert [path for path in others if not any(path.rglob("face-edge"))] == []
