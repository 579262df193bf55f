import os
import socket
import subprocess
import zipfile

import pytest

from edge.errors import EdgeError
from edge.model import weights
from tests.conftest import EDGE

NAMES = [os.path.basename(network) for network in weights.SHA256]


def index(folder, content=weights.load):
    """pip settings under which the only package is a wheel of the expected name."""
    folder.mkdir()
    if content:
        with zipfile.ZipFile(
            folder / "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl", "w"
        ) as wheel:
            wheel.writestr(
                "mediapipe-0.10.21.dist-info/METADATA",
                "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n",
            )
            wheel.writestr("mediapipe-0.10.21.dist-info/WHEEL", "Wheel-Version: 1.0\n")
            for network in weights.SHA256:
                wheel.writestr(f"mediapipe/modules/{network}", content(network))
    return os.environ | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder), "PIP_CONFIG_FILE": os.devnull}


def test_two_processes_at_once_fetch_once_and_mend_damage(tmp_path):
    models, environment = tmp_path / "models", index(tmp_path / "index")
    models.mkdir()
    (models / NAMES[0]).write_bytes(b"half")
    command = [*EDGE, "models", "--models", models]
    both = [subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    assert sum("Fetching" in each.communicate()[1] for each in both) == 1
    assert [each.returncode for each in both] == [0, 0]
    assert all(weights.load(network, models) == weights.load(network) for network in weights.SHA256)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "could not download"), (lambda _: b"other", "wrong hash")]
)
def test_a_failed_fetch_says_which_file_goes_where(tmp_path, edge_command, content, cause):
    models = tmp_path / "models"
    said = edge_command("models", "--models", models, env=index(tmp_path / "index", content), code=1).stderr
    assert all(part in said for part in (cause, str(models), *NAMES))
    assert not list(models.glob("*.tflite"))


def test_a_failed_fetch_shows_pips_reason(tmp_path, edge_command):
    with socket.socket() as refusing:  # bound, but not listening
        refusing.bind(("127.0.0.1", 0))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
        environment |= {"PIP_CONFIG_FILE": os.devnull, "no_proxy": "*"}
        environment["PIP_INDEX_URL"] = f"http://127.0.0.1:{refusing.getsockname()[1]}/simple"
        said = edge_command("models", "--models", tmp_path, env=environment, code=1).stderr
    assert "refused" in said


def test_a_named_folder_is_checked_and_never_filled_unasked(tmp_path):
    with pytest.raises(EdgeError, match=f"{NAMES[0]} is missing"):
        weights.load(weights.DETECTOR, tmp_path)
    (tmp_path / NAMES[0]).write_bytes(b"half")
    with pytest.raises(EdgeError, match=f"{NAMES[0]} is damaged"):
        weights.load(weights.DETECTOR, tmp_path)
