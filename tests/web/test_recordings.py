"""The list of recordings and their downloads."""

import io
import json
import zipfile
from pathlib import Path
from urllib.parse import quote

import pytest

from edge.transport.topics import Health
from tests.support.media import session, write_recording
from tests.support.played_rig import HEALTH

NAME = "Zoë's #1 & co.mcap"
ROUTES = ("/download/recording", "/download/results", "/api/review/about", "/api/review/moment")


@pytest.fixture
def folder(rig):
    folder = Path(rig.site.recordings)
    write_recording(folder / NAME, session([b"picture"], marks=[(0, "go")]))
    return folder


def test_a_recording_comes_whole_and_its_results_without_a_picture(rig, folder):
    assert rig.ask(f"/download/recording?name={quote(NAME)}") == (200, (folder / NAME).read_bytes())
    with zipfile.ZipFile(io.BytesIO(rig.ask(f"/download/results?name={quote(NAME)}")[1])) as archive:
        assert b"go" in archive.read("markers.csv")
        assert {Path(name).suffix for name in archive.namelist()} <= {".csv", ".tsv", ".json", ".jsonl"}
    assert [path.name for path in folder.iterdir()] == [NAME]


def test_parts_are_one_recording_and_an_open_one_is_not_handed_out(rig, folder):
    second = write_recording((folder / NAME).with_suffix(".2.mcap"), session([b"picture"], start=99))
    rig.send(Health(HEALTH | {"recording": str(second), "recording_since": 0}))
    (listed,) = json.loads(rig.ask("/api/recordings")[1])["recordings"]
    assert (listed["name"], listed["parts"], listed["open"]) == (NAME, [NAME, second.name], True)
    assert listed["bytes"] == sum(path.stat().st_size for path in folder.iterdir())
    for route in ROUTES:
        status, answer = rig.ask(f"{route}?name={quote(NAME)}")
        assert status == 409 and b"still being recorded" in answer


def test_downloads_need_the_token_and_cannot_leave_the_folder(rig, folder, tmp_path):
    outside = write_recording(tmp_path / "outside.mcap", session([b"picture"]))
    (folder / "link.mcap").symlink_to(outside)
    (folder / "through").symlink_to(tmp_path)
    (folder / "notes.txt").touch()
    names = (
        "../outside.mcap",
        str(outside),
        "link.mcap",
        "through/outside.mcap",
        "notes.txt",
        "",
        "a\0.mcap",
    )
    for route in ROUTES:
        assert rig.ask(f"{route}?name={quote(NAME)}", token="")[0] == 403
        assert [rig.ask(f"{route}?name={quote(name)}")[0] for name in names] == [400] * len(names)
    assert rig.ask("/api/recordings", token="")[0] == 403
    assert [one["name"] for one in json.loads(rig.ask("/api/recordings")[1])["recordings"]] == [NAME]
