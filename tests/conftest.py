import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import edge  # noqa: F401  It turns telemetry off, before any test can load ONNX Runtime.

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # on small matrices, more would only spin

# A shell starts a background job with Ctrl-C ignored, and the commands that tests stop would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
EDGE = [sys.executable, "-m", "edge"]


@pytest.fixture(scope="session", autouse=True)
def own_state(tmp_path_factory):
    """Commands look for a running rig there. They must not find the user's, or another test process's."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def data():
    """The real faces, which are not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the data sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def portrait():
    """scikit-image's public-domain astronaut, smiling: 512 px square, BGR."""
    from skimage.data import astronaut

    return astronaut()[..., ::-1].copy()


@pytest.fixture(scope="session")
def edge_command():
    """Run `edge ...` as a user would, and check its exit code."""

    def run(*arguments, code=0, **options):
        done = subprocess.run([*EDGE, *map(str, arguments)], capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    return run
