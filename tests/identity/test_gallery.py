import json
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge.errors import EdgeError, UsageError
from edge.identity.gallery import Gallery, entry_file
from edge.identity.matching import FaceEncoder
from edge.identity.stage import IdentityStage
from edge.model.calibration import Calibration
from edge.registration.mesh import Mesh
from edge.settings import IDENTITY_METHODS, Settings
from tests.support.invented_faces import invented, scene_of


def enroll(folder, name, person, **options):
    return Gallery(folder).enroll(name, (invented(person),), FaceEncoder(Mesh).row, **options)


def stage_for(folder, method="default"):
    return IdentityStage(
        Settings(gallery=folder, identity_method=method), Mesh, lambda crops: crops[0].pixels
    )


def who(stage, person):
    (decision,) = stage.step(scene_of({0: invented(person, shot=1)}))
    return decision.name


def names(folder):
    return sorted(entry.name for entry in Gallery(folder).entries())


@pytest.fixture
def gallery(tmp_path):
    for person, name in enumerate(("first", "second", "third")):
        enroll(tmp_path / "gallery", name, person)
    return tmp_path / "gallery"


@pytest.mark.parametrize("method", IDENTITY_METHODS)
def test_every_method_names_the_enrolled_and_not_a_stranger(gallery, method):
    stage = stage_for(gallery, method)
    assert [who(stage, person) for person in range(4)] == ["first", "second", "third", "unknown"]


def test_a_track_is_decided_once_and_again_when_it_passes_to_someone_else(gallery):
    stage, decisions = stage_for(gallery), []
    for frame, person in enumerate([0] * 30 + [7] * 30 + [1] * 30):
        scene = scene_of({4: invented(person, frame), 5: invented(2, frame)}, frame / 30)
        decisions += [(frame, each) for each in stage.step(scene)]
    told = [(frame, each.face, each.name) for frame, each in decisions]
    assert told == [(0, 4, "first"), (0, 5, "third"), (30, 4, "unknown"), (60, 4, "second")]
    assert decisions[2][1].neutral is None
    assert np.array_equal(decisions[3][1].neutral, invented(1).pixels)


@pytest.mark.parametrize(("clear_looks", "told"), [(1, ["first", "unknown"]), (10, ["first"])])
def test_a_name_outlasts_a_poor_view_only_once_it_has_settled(gallery, clear_looks, told):
    describer, own, other = FaceEncoder(Mesh), invented(0), invented(7)

    def blend(share):
        return replace(own, pixels=(share * own.pixels + (1 - share) * other.pixels).astype(np.uint8))

    def nearest_to(likeness):
        goal, row = likeness * describer.metric.threshold, describer.row(own)
        return min(
            map(blend, np.arange(0, 1, 0.01)), key=lambda crop: abs(describer.query(crop) @ row - goal)
        )

    stage, looks = stage_for(gallery), [nearest_to(1.2)] * clear_looks + [nearest_to(0.7)] * 30
    scenes = [scene_of({0: crop}, look / 10) for look, crop in enumerate(looks)]
    assert [decision.name for scene in scenes for decision in stage.step(scene)] == told


def test_an_unreliable_face_is_not_judged(gallery):
    assert stage_for(gallery).step(scene_of({0: invented(0)}, 0.0, "unreliable")) == []


def test_one_face_under_two_names_gets_neither(gallery):
    enroll(gallery, "twin", 0)
    assert who(stage_for(gallery), 0) == "unknown"


def test_a_known_name_needs_add_or_force(gallery):
    with pytest.raises(UsageError, match="'first' is enrolled already"):
        enroll(gallery, " FIRST ", 8)
    enroll(gallery, "FIRST", 8, add=True)
    assert [who(stage_for(gallery), person) for person in (0, 8, 1)] == ["first", "first", "second"]
    enroll(gallery, "first", 9, force=True)
    assert [who(stage_for(gallery), person) for person in (0, 8, 9)] == ["unknown", "unknown", "first"]


@pytest.mark.parametrize("name", ["../up", "/a/b", "..", "CON", "=1+1", "<b>", "参加者 7", "é" * 200])
def test_a_name_is_only_text(tmp_path, name):
    enroll(folder := tmp_path / "lab" / "gallery", name, 0)
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {folder}
    assert who(stage_for(folder), 0) == name
    Gallery(folder).remove(name)
    assert who(stage_for(folder), 0) == "unknown"


@pytest.mark.parametrize("name", ["", "  ", "Unknown", "a\nb", "a\x1b[2J", "\udcff", "x" * 201])
def test_names_that_would_mislead_are_refused(tmp_path, name):
    with pytest.raises(UsageError):
        enroll(tmp_path / "gallery", name, 0)
    assert not any(tmp_path.iterdir())


def test_remove_leaves_no_trace_and_reaches_a_stage_that_is_running(gallery):
    stage, entry = stage_for(gallery), gallery / entry_file("second")
    row = FaceEncoder(Mesh).row(invented(1)).astype(np.float16).tobytes()
    traces = (row, "second".encode("utf-32-le"), entry.name.encode("utf-32-le"), entry.read_bytes())
    shutil.copy(entry, gallery / ".draft-0123.npz")

    def found():
        return [any(trace in path.read_bytes() for path in gallery.iterdir()) for trace in traces]

    assert all(found())
    Gallery(gallery).remove("Second")
    assert not any(found())
    assert (who(stage, 1), who(stage_for(gallery), 2)) == ("unknown", "third")
    with pytest.raises(EdgeError, match="Nobody"):
        Gallery(gallery).remove("second")


def test_only_the_owner_can_read_it(gallery):
    assert not any(path.stat().st_mode & 0o077 for path in (gallery, *gallery.iterdir()))


def test_the_index_saves_work_and_is_never_trusted_over_an_entry(gallery, tmp_path):
    assert len(Gallery(gallery).people(describe=None)) == 3
    enroll(tmp_path / "other", "first", 9)
    shutil.copy(tmp_path / "other" / entry_file("first"), gallery)
    assert who(stage_for(gallery), 9) == "first"
    (gallery / "index.npz").write_bytes((gallery / "index.npz").read_bytes()[:500])
    assert who(stage_for(gallery), 1) == "second"


def test_a_damaged_entry_is_named_and_can_be_removed(gallery):
    (gallery / entry_file("third")).write_bytes(b"PK")
    with pytest.raises(EdgeError, match=entry_file("third")):
        stage_for(gallery)
    Gallery(gallery).remove("third")
    assert names(gallery) == ["first", "second"]


def test_a_newer_format_and_a_wrong_folder_are_refused(gallery):
    with pytest.raises(EdgeError, match="not a gallery"):
        stage_for(gallery.parent)
    (gallery / "gallery.json").write_text(json.dumps({"format_version": 2}))
    for act in (stage_for, names, lambda at: enroll(at, "new", 5), lambda at: Gallery(at).remove("first")):
        with pytest.raises(EdgeError, match="format 2"):
            act(gallery)


def test_a_gallery_of_format_1_opens():
    stage = stage_for(Path(__file__).parents[1] / "formats/gallery-1")
    assert [who(stage, person) for person in range(3)] == ["P01", "参加者/2", "unknown"]


def test_enrolments_at_once_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda person: enroll(tmp_path, str(person), person), range(8)))
    assert len(Gallery(tmp_path).people(describe=None)) == 8


WRITER = """
import sys
import numpy as np
from edge.identity.gallery import Gallery
gallery = Gallery(sys.argv[1])
crops = next(gallery.entries()).crops * 12
while True:
    gallery.enroll("busy", crops, lambda crop: np.zeros(2048), force=True)
"""


@pytest.mark.parametrize("delay", [0, 0.004, 0.02])
def test_a_kill_in_mid_write_loses_nobody(gallery, delay):
    with subprocess.Popen([sys.executable, "-c", WRITER, gallery]) as writer:
        while not any(gallery.glob(".draft-*")):
            assert writer.poll() is None
        time.sleep(delay)
        writer.kill()
    assert set(names(gallery)) - {"busy"} == {"first", "second", "third"}
    enroll(gallery, "later", 5)
    assert who(stage_for(gallery), 5) == "later"
    assert not any(gallery.glob(".draft-*"))


def test_one_name_however_it_is_typed(gallery):
    enroll(gallery, "Pé 01", 5)
    with pytest.raises(UsageError, match="'Pé 01' is enrolled already"):
        enroll(gallery, "pe\u0301\u00a001", 5)
    enroll(gallery, "PÉ  01", 6, force=True)
    assert names(gallery) == ["PÉ  01", "first", "second", "third"]


def test_two_spellings_that_an_earlier_version_stored_open_and_are_one_person(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "formats/gallery-1", tmp_path / "gallery")
    for person, name in ((5, "Pé 01"), (6, "Pé\u00a001")):
        Calibration((invented(person),), name).save(folder / entry_file(name))
    assert [who(stage_for(folder), person) for person in (5, 6)] == ["Pé 01", "Pé\u00a001"]
    merged = shutil.copytree(folder, tmp_path / "merged")
    assert sorted(len(person.rows) for person in enroll(merged, "pé 01", 7, add=True))[-2:] == [1, 3]
    for name in ("pé  01", "p01"):
        Gallery(folder).remove(name)
    assert names(folder) == ["参加者/2"]


def test_removal_needs_no_room_on_the_disk(gallery, edge_command):
    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    edge_command("identity", "remove", "second", "--gallery", gallery, preexec_fn=full_disk)
    assert not any("second".encode("utf-32-le") in path.read_bytes() for path in gallery.iterdir())
    assert [who(stage_for(gallery), person) for person in (0, 1)] == ["first", "unknown"]
