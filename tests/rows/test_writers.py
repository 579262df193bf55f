import errno
import os
import subprocess
import sys

import pyarrow.parquet
import pytest

from edge.errors import EdgeError, UsageError
from edge.rows.metadata import provenance, read_metadata
from edge.rows.writers import open_table, open_writer
from edge.support.files import explain
from tests.support.media import read_csv

KILLED = """
import os, pathlib
from edge.rows.writers import open_writer
with open_writer(pathlib.Path("rows.parquet"), ["frame"]) as writer:
    writer.write({"frame": n} for n in range(3))
    writer.flush()
    os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_run_without_rows_keeps_the_earlier_file_and_others_out(suffix, tmp_path):
    path = tmp_path / f"keep.{suffix}"
    path.write_text("earlier")
    with open_writer(path, ["frame"], force=True) as writer:
        writer.write([])
        writer.flush()
        with pytest.raises(EdgeError, match="Another edge command"), open_writer(path, ["frame"], True):
            pass
    assert (os.listdir(tmp_path), path.read_text()) == ([path.name], "earlier")


def test_the_rows_of_a_killed_parquet_run_are_kept_until_force(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path).returncode == -9
    assert read_csv(tmp_path / "rows.partial.csv") == [{"frame": "0"}, {"frame": "1"}, {"frame": "2"}]
    path = tmp_path / "rows.parquet"
    with pytest.raises(UsageError, match=r"rows\.partial\.csv exists"), open_writer(path, ["frame"]):
        pass
    with pytest.raises(KeyboardInterrupt), open_writer(path, ["frame"], force=True) as writer:
        writer.write([{"frame": 7}])
        raise KeyboardInterrupt
    assert os.listdir(tmp_path) == ["rows.parquet"]
    assert pyarrow.parquet.read_table(path).to_pylist() == [{"frame": 7}]


@pytest.mark.parametrize(
    ("code", "name", "words"),
    [
        (errno.ENOSPC, "rows.csv", "No space left on device. Free some space, or choose another folder."),
        (errno.EROFS, "/home/ann/.cache", "or set XDG_CACHE_HOME to a folder"),
        (errno.EACCES, "/home/ann/.local/state/face-edge/runs", "or set XDG_STATE_HOME to a folder"),
        (errno.EIO, "rows.csv", "Input/output error."),
    ],
)
def test_a_disks_error_names_the_file_and_the_way_out(code, name, words, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/home/ann/.cache")
    monkeypatch.setenv("XDG_STATE_HOME", "/home/ann/.local/state")
    message = explain(OSError(code, "", name))
    assert message.startswith(name) and words in message


def test_results_of_one_name_keep_their_own_metadata_and_leave_the_users_alone(tmp_path):
    (tmp_path / "mine.meta.json").write_text("{}")
    names = ("rows.csv", "rows.jsonl", "mine.csv")
    for name in names:
        with open_table(tmp_path / name, ["frame"], metadata=provenance({name: None})):
            pass
    assert [read_metadata(tmp_path / name)["inputs"] for name in names] == [
        [{"source": name}] for name in names
    ]
    assert (tmp_path / "mine.meta.json").read_text() == "{}"
    with open_table(tmp_path / "rows.csv", ["frame"], force=True):
        pass
    assert read_metadata(tmp_path / "rows.csv") is None
