"""The dashboard's server on a real socket, fed by the test in place of a rig."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge.errors import UsageError
from edge.messages import Stamp
from edge.transport.topics import Health
from edge.web.dashboard import camera_feed, routes
from edge.web.dashboard import live as live_module
from edge.web.server.site import checked_site, user_token
from tests.support.played_rig import HEALTH, decoded, moment, played


@pytest.mark.parametrize(
    "wrong",
    [
        {"token": ""},
        {"token": "?token="},
        {"token": "?token=%C3%A9%FF"},
        {"token": "?token=" + "0" * 48},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example", "Origin": "http://127.0.0.1.elsewhere.example"},
        {"Host": "["},
    ],
)
def test_a_stranger_gets_no_picture_and_starts_nothing(rig, wrong):
    for path, body in (("/", None), ("/api/live", None), ("/api/control", '{"command": "record"}')):
        status, answer = rig.ask(path, body, **wrong)
        assert status == 403 and len(answer) < 100
    rig.send()
    assert not rig.listening and not rig.requests and not Path(rig.site.recordings).exists()


def test_our_own_page_may_ask_through_a_tunnel_too(rig):
    assert rig.ask(Origin=f"http://127.0.0.1:{rig.site.port}")[0] == 200
    assert rig.ask(Host="localhost:8000", Origin="http://localhost:8000")[0] == 200


def test_only_scripts_and_styles_need_no_token(rig):
    assert rig.ask("/assets/style.css", token="")[0] == 200
    for path in (
        "/assets/../api/live",
        "/assets/../site.py",
        "/assets/%2e%2e/site.py",
        "/assets%2f../api/live",
    ):
        assert rig.ask(path, token="")[0] in (403, 404)


def test_a_browser_cannot_choose_where_a_recording_goes(rig):
    for _ in range(3):
        assert rig.ask("/api/control", '{"command": "record", "path": "../x.mcap"}')[0] == 200
        path = Path(rig.requests[-1][1]["path"])
        assert path.parent == Path(rig.site.recordings)
        path.touch(exist_ok=False)


@pytest.mark.parametrize("body", ["[]", "{", "[" * 9000, b"\xff", '{"command": ["x"]}', "x" * 2**15])
def test_a_bad_request_is_refused_plainly(rig, body, caplog):
    assert rig.ask("/api/control", body)[0] in (400, 413)
    assert not rig.requests and not caplog.records


def test_https_typed_by_mistake_prints_no_traceback(rig, caplog):
    with pytest.raises(OSError):
        rig.ask(tls=ssl.create_default_context())
    assert rig.ask()[0] == 200 and not caplog.records


def test_pictures_are_asked_for_only_while_someone_watches(rig, monkeypatch):
    rig.send(Health(HEALTH))
    assert not rig.listening
    rig.ask()
    rig.send(*moment(1))
    assert rig.listening
    monkeypatch.setattr(live_module, "WATCHED_SECONDS", 0)
    rig.send()
    assert not rig.listening and rig.live.snapshot()["cameras"][0]["picture"] is None


@pytest.mark.parametrize("width, sent", [(320, 320), (1280, 640), (1920, 960), (3840, 960)])
def test_the_lines_are_drawn_on_their_own_frame(rig, width, sent):
    camera = rig.camera(*moment(1, width), moment(2, width)[0], moment(3, width)[0], moment(2, width)[1])
    picture = decoded(camera["picture"])
    assert (picture.shape[1], camera["width"]) == (sent, width)
    assert picture.mean() == pytest.approx(20, abs=2) and camera["faces"][0]["outlines"][0][0] == [2, 2]


def test_a_stalled_process_leaves_no_old_answer_on_show(rig, monkeypatch):
    assert rig.camera(*moment(0))["row"]["expression"] == "anger"
    camera = rig.camera(*moment(20)[:2])
    assert (camera["status"], camera["row"]) == ("ok", None)
    camera = rig.camera(replace(moment(1)[0], stamp=Stamp("", "main", 40, 4.0)))
    assert (camera["status"], camera["faces"], bool(camera["picture"])) == ("untracked", [], True)
    monkeypatch.setattr(camera_feed, "_STALE_SECONDS", -1)
    monkeypatch.setattr(live_module, "_SILENT_SECONDS", -1)
    assert rig.camera()["status"] == "silent" and "not answered" in rig.live.snapshot()["alerts"][0]


def test_the_page_yields_to_a_rig_that_drops_frames(rig, monkeypatch):
    monkeypatch.setattr(routes, "_SHARED_SECONDS", -1)
    monkeypatch.setattr(routes, "_SHARED_WHEN_STRAINED", 600)
    answers = []
    for drops in (5, 5, 9, 9):
        rig.send(Health(HEALTH | {"processes": {"tracking/main": {"drops": drops}}}))
        answers.append(rig.ask()[1])
    assert answers[0] != answers[1] == answers[2] != answers[3]


def test_a_browser_that_never_reads_holds_up_nobody(rig):
    frame, *rest = moment(1, 1200)
    noise = np.random.default_rng(0).integers(0, 256, (1080, 1200, 3), np.uint8)
    rig.camera(replace(frame, jpeg=None, pixels=noise), *rest)
    with socket.create_connection(("127.0.0.1", rig.site.port)) as stuck:
        stuck.sendall(f"GET /api/live?token={user_token()} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 30)
        stuck.recv(1)
        for number in range(2, 6):
            while (json.loads(rig.ask()[1])["cameras"][0]["row"] or {}).get("frame") != number:
                rig.send(*moment(number))


@pytest.mark.parametrize(
    "address, files, cause",
    [
        ("0.0.0.0:0", (None, None), "ssh -L"),
        ("[::]:0", (None, None), "needs --dashboard-cert"),
        ("localhost", (None, None), "HOST:PORT"),
        ("127.0.0.1:99999", (None, None), "HOST:PORT"),
        ("0", (Path("a.pem"), None), "go together"),
        ("0", (Path(__file__), Path(__file__)), "PEM certificate"),
    ],
)
def test_an_unsafe_or_wrong_address_is_refused(address, files, cause):
    with pytest.raises(UsageError, match=cause):
        checked_site(address, *files, Path())


def test_a_busy_port_is_refused_before_the_rig_starts(rig, edge_command):
    assert (
        "in use" in edge_command("demo", "--dashboard", "--dashboard-address", rig.site.port, code=2).stderr
    )


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls(tmp_path):
    recipe = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=rig -keyout rig.key -out rig.crt"
    subprocess.run([*recipe.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    with played(checked_site("0", tmp_path / "rig.crt", tmp_path / "rig.key", tmp_path)) as rig:
        tls, own = ssl.create_default_context(cafile=tmp_path / "rig.crt"), f"127.0.0.1:{rig.site.port}"
        assert rig.site.url().startswith(f"https://{own}/?token=")
        assert rig.ask("/", tls=tls, Origin=f"https://{own}")[0] == 200
        assert rig.ask("/", tls=tls, Host=f"{socket.gethostname()}.local")[0] == 200
        for wrong in ({"Origin": f"http://{own}"}, {"Host": "elsewhere.example"}, {"token": ""}):
            assert rig.ask("/", tls=tls, **wrong)[0] == 403
        with pytest.raises(OSError):
            rig.ask("/")


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_the_token_is_private_and_lasts_until_its_file_is_deleted(tmp_path):
    token = user_token()
    (file,) = tmp_path.rglob("dashboard-token")
    assert file.stat().st_mode & 0o077 == 0 and user_token() == token
    file.unlink()
    assert user_token() != token


def test_the_followed_face_stays_when_another_is_wider_and_can_be_chosen(rig):
    def followed(number, *faces):
        camera = rig.camera(*moment(number, 320, faces=faces))
        marked = [face["id"] for face in camera["faces"] if face["followed"]]
        return marked, camera["row"] and camera["row"]["yaw"], camera["status"]

    assert followed(1, (0, 99), (1, 100)) == followed(2, (0, 101), (1, 100)) == ([1], 1, "ok")
    assert followed(3, (0, 101)) == ([], None, "absent")  # a short loss does not hand over
    assert followed(4, (0, 101), (1, 100)) == ([1], 1, "ok")
    for face, status in ((0, 200), (7, 400)):
        choice = {"command": "follow", "camera": "main", "face": face}
        assert rig.ask("/api/control", json.dumps(choice))[0] == status
    assert followed(5, (0, 50), (1, 100)) == ([0], 0, "ok")
    rig.ask("/api/control", '{"command": "calibrate"}')
    assert rig.requests == [("calibrate", {"camera": "main", "face": 0, "allow_smile": False})]
    assert followed(16, (1, 100)) == ([1], 1, "ok")
    assert followed(17, (0, 50), (1, 100)) == ([0], 0, "ok")


def test_nothing_is_claimed_that_did_not_happen(rig):
    rig.camera(*moment(1, 320, faces=()))
    status, answer = rig.ask("/api/control", '{"command": "calibrate"}')
    assert (status, rig.requests) == (409, []) and b"No face is in view" in answer
    reply = json.loads(rig.ask("/api/control", '{"command": "mark", "text": "go"}')[1])
    assert reply["tone"] == "warning" and "stream only" in reply["message"]
    Path(rig.site.recordings).touch()
    status, answer = rig.ask("/api/control", '{"command": "record"}')
    assert status == 409 and b"a file is in the way" in answer and b"Errno" not in answer


def test_the_first_request_loads_no_library():
    """Loading one holds up the heartbeat, for which the watchdog once restarted the dashboard."""
    check = """
import sys, edge.web.dashboard.process
from edge.messages import Frame, Stamp
from edge.web.dashboard.camera_feed import Sight
before = set(sys.modules)
assert Sight(Frame(Stamp("", "main", 0, 0), sys.stdin.buffer.read())).describe()["picture"]
assert set(sys.modules) == before, set(sys.modules) - before
"""
    subprocess.run([sys.executable, "-c", check], input=moment(1, 320)[0].jpeg, check=True)
