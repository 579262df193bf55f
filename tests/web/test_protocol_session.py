"""The session's decisions, against a rig that the test plays, which writes real recordings at once."""

import asyncio
import json
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import EdgeError, UsageError
from edge.messages import Control, Frame, Origin, Stamp
from edge.recording.header import Header, TakeLabel
from edge.recording.reader import Recording
from edge.recording.writer import RecordingWriter
from edge.web.protocol.folder import folder_name, open_folder
from edge.web.protocol.script import PROMPTS, Pace, Prompt
from edge.web.protocol.session import Session

STILL_FACE = {
    "status": "ok",
    "expression": "happiness",
    "neutral": 0.1,
    "happiness": 0.9,
    "yaw": 0,
    "pitch": 0,
    "roll": 0,
    "x": 0,
    "y": 0,
    "width": 100,
    "height": 120,
}


class Operator:
    """An operator and a rig. `on_request` sees each request first, and returns True to lose it."""

    imu = running = True

    def __init__(self, folder):
        self.folder, self.time, self.requests, self.writer = folder, 0.0, [], None
        self.on_request = lambda what: False
        self.resume()

    def resume(self):
        self.session = Session(self.folder, Pace(), self)

    def now(self):
        return self.time

    async def request(self, command, **arguments):
        self.requests.append(arguments.get("text", command))
        if self.on_request(self.requests[-1]):
            return {}
        if command == "record":
            take, self.files = TakeLabel(**arguments["take"]), ExitStack()
            header = Header(Origin(0, 0), ("main",), take=take)
            self.writer = self.files.enter_context(RecordingWriter(Path(arguments["path"]), header))
            for frame, time in enumerate(np.arange(take.start - 3, take.end + 3, 0.2).tolist()):
                self.writer.write(Frame(Stamp("", "main", frame, time), jpeg=b"picture"))
                self.writer.write_json("prediction/main", time, {"frame": frame, "time": time, **STILL_FACE})
        elif command == "mark" and self.writer:
            self.writer.write(Control(arguments.get("time", self.time), "mark", {"text": arguments["text"]}))
        elif command == "stop_recording":
            self.files.close()
            self.writer = None
        return {}

    def press(self, action, prompt=None):
        async def act():
            await self.session.act(action, self.session.turn, prompt)
            self.time += 100  # every planned moment is now due
            while self.session.phase in ("recording", "checking"):
                await asyncio.sleep(0.01)
            await self.session.stop()

        asyncio.run(act())
        return self.session.state()

    def counted(self):
        return sorted(path.stem for path in self.folder.path.glob("*.mcap"))

    def kept(self):
        return sorted(path.stem for path in self.folder.redone.iterdir())


@pytest.fixture
def desk(tmp_path):
    with open_folder(tmp_path, "P01") as folder:
        yield Operator(folder)


def test_a_take_counts_only_once_accepted(desk):
    state = desk.press("start")
    verdicts = {check["name"]: check["passed"] for check in state["checks"]}
    assert verdicts == {"Face": True, "Movement": True, "Screen": False}
    assert (state["phase"], desk.counted(), desk.kept()) == ("review", [], ["neutral-static-1"])
    state = desk.press("accept")
    assert (state["motion"], desk.counted(), desk.kept()) == ("tx", ["neutral-static-1"], [])
    markers = [f"{word} neutral-static-1" for word in ("start", "cue", "release", "end")]
    assert desk.requests == ["zero_imu", "record", *markers, "stop_recording", "accept neutral-static-1"]
    recording = Recording(desk.folder.path / "neutral-static-1.mcap")
    take = recording.header.take
    assert (take.subject, take.expression, take.motion) == ("P01", "neutral", "static")
    times = [message.time for message in recording.messages() if isinstance(message, Control)]
    assert [*times, take.start, take.end] == pytest.approx([3, 4.5, 8.3, 10.3, 5.3, 8.3])


def test_an_accepted_take_counts_until_its_redo_is_accepted(desk):
    for action in ("start", "accept"):
        desk.press(action)
    first = (desk.folder.path / "neutral-static-1.mcap").read_bytes()
    assert desk.press("choose", PROMPTS[0])["replaces"]
    for action in ("start", "redo", "start"):
        desk.press(action)
        assert desk.counted() == ["neutral-static-1"]
    desk.press("accept")
    assert (desk.counted(), desk.kept()) == (["neutral-static-3"], ["neutral-static-1", "neutral-static-2"])
    assert (desk.folder.redone / "neutral-static-1.mcap").read_bytes() == first
    assert {"redo neutral-static-1", "redo neutral-static-2"} <= set(desk.requests)


@pytest.mark.parametrize("at", ["zero_imu", "record", "cue neutral-static-1", "stop_recording"])
def test_a_take_that_the_rig_fails_cannot_be_accepted(desk, at):
    def fail(what):
        if what == at:
            raise EdgeError("The disk is full.")

    desk.on_request = fail
    state = desk.press("start")
    assert state["phase"] == "ready" and "The disk is full." in state["problem"]
    assert desk.requests[-1] == "redo neutral-static-1"
    assert desk.writer is None or at == "stop_recording"
    for _ in range(2):
        with pytest.raises(UsageError):
            desk.press("accept")
        desk.resume()
    assert desk.folder.next_attempt(PROMPTS[0]).stem == "neutral-static-2"


def test_a_recording_that_ended_early_is_no_take(desk):
    desk.on_request = lambda what: what.startswith("end")
    assert "interrupted" in desk.press("start")["problem"]
    assert (desk.counted(), desk.kept()) == ([], ["neutral-static-1"])


def test_stop_in_the_countdown_records_nothing_and_a_stale_press_does_nothing(desk):
    async def press():
        turn = desk.session.turn
        await desk.session.act("start", turn)
        with pytest.raises(UsageError, match="moved on"):
            await desk.session.act("stop", turn)
        await desk.session.act("stop", desk.session.turn)

    asyncio.run(press())
    assert (desk.session.phase, desk.kept(), desk.requests) == ("ready", [], ["redo neutral-static-1"])


def test_resuming_offers_the_unjudged_take_and_remembers_failed_checks(desk):
    desk.press("choose", Prompt("fear", "yaw"))
    before = desk.press("start")
    with (desk.folder.path / "log.jsonl").open("a") as log:
        log.write('{"format_version": 1, "ev')  # the power went
    desk.resume()
    after = desk.session.state()
    assert (after["phase"], after["expression"], after["checks"]) == ("review", "fear", before["checks"])
    assert desk.counted() == []
    desk.press("accept")
    assert desk.folder.history()[-1]["event"] == "accept"
    desk.resume()
    done = [take for take in desk.session.state()["takes"] if take["state"] != "open"]
    assert done == [
        {"expression": "fear", "motion": "yaw", "state": "warning", "checks": ["Movement", "Screen"]}
    ]


@pytest.mark.parametrize("ending", ["Ctrl-C", "power cut"])
def test_resuming_returns_to_an_interrupted_redo_which_does_not_look_done(desk, ending):
    for action in ("start", "accept"):
        desk.press(action)
    desk.press("choose", PROMPTS[0])

    async def interrupt():
        await desk.session.act("start", desk.session.turn)
        await desk.session.end()

    if ending == "Ctrl-C":
        asyncio.run(interrupt())
        assert desk.folder.history()[-1]["problem"] == "The session was ended during it."
    else:
        desk.folder.log("started", desk.folder.next_attempt(PROMPTS[0]))
    desk.resume()
    state = desk.session.state()
    assert (state["motion"], state["takes"][0]["state"]) == ("static", "redo")
    assert "interrupted" in state["problem"] and desk.counted() == ["neutral-static-1"]
    desk.press("keep")
    desk.resume()
    state = desk.session.state()
    assert (state["motion"], state["takes"][0]["state"], state["problem"]) == ("tx", "warning", None)


def test_a_decision_is_logged_once_and_even_without_the_rig(desk):
    for action in ("start", "accept"):
        desk.press(action)
    desk.press("choose", PROMPTS[0])
    turn = desk.press("start")["turn"]

    def gone(_):
        raise EdgeError("The rig had stopped.")

    desk.on_request, desk.running = gone, False
    for _ in range(2):
        asyncio.run(desk.session.act("accept", turn))
    decisions = [(entry["event"], entry["take"]) for entry in desk.folder.history()[-3:]]
    first, second = "neutral-static-1.mcap", "neutral-static-2.mcap"
    assert decisions == [("recorded", second), ("redo", first), ("accept", second)]
    state = desk.session.state()
    assert "Your decision is saved" in state["problem"] and "start" not in state["actions"]


def test_an_accept_that_a_power_cut_kept_from_the_log_is_logged_on_resuming(desk):
    desk.folder.accept(desk.folder.find(desk.press("start")["take"]))
    desk.resume()
    assert desk.folder.history()[-1]["event"] == "accept" and desk.session.prompt == PROMPTS[1]


@pytest.mark.parametrize("asked, as_asked", [("happiness", True), ("neutral", False), ("fear", None)])
def test_what_the_model_read_is_a_hint_and_no_check(desk, asked, as_asked):
    desk.press("choose", Prompt(asked, "static"))
    state = desk.press("start")
    assert state["reading"] == {"expression": "happiness", "share": 1, "as_asked": as_asked}
    assert [check["name"] for check in state["checks"]] == ["Face", "Movement", "Screen"]


def test_the_session_goes_round_to_skipped_takes_and_then_finishes(desk):
    assert len(set(PROMPTS)) == 42
    for prompt in PROMPTS[1:-1]:
        (desk.folder.path / f"{prompt}-1.mcap").touch()
    desk.press("choose", PROMPTS[-1])
    desk.press("start")
    assert desk.press("accept")["expression"] == "neutral"
    desk.press("start")
    assert desk.press("accept")["phase"] == "finished"
    with pytest.raises(UsageError, match="no take"):
        desk.press("choose", Prompt("../x", "yaw"))


def test_a_disk_too_small_for_the_session_is_reported_after_the_first_take(desk, monkeypatch):
    desk.press("start")
    (take,) = desk.folder.redone.iterdir()
    usage = shutil.disk_usage(take)._replace(free=10 * take.stat().st_size)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "room for about 10 more takes, and 41 are left" in desk.press("accept")["problem"]


def test_a_newer_log_is_refused(desk):
    (desk.folder.path / "log.jsonl").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(EdgeError, match="Upgrade"):
        desk.resume()


@given(st.text(min_size=1, max_size=100).filter(str.isprintable))
def test_any_subject_is_one_plain_folder(subject):
    name = folder_name(subject)
    assert name.isascii() and name.replace("-", "").replace("_", "").isalnum() and len(name) < 120
    assert name != folder_name(subject[:-1] + ("/" if subject[-1] != "/" else "."))


@pytest.mark.parametrize("subject", ["", "  ", "a\nb", "x" * 101])
def test_a_subject_that_is_likely_a_mistake_is_refused(desk, tmp_path, subject):
    with pytest.raises(UsageError, match="--subject"), open_folder(tmp_path, subject):
        pass


@pytest.mark.parametrize("again", ["pé 01", "Pe\u0301 01", "PÉ\xa001 ", "Pé  01"])
def test_another_spelling_of_an_id_goes_on_with_its_session(tmp_path, again):
    with open_folder(tmp_path, "Pé 01") as first:
        Operator(first).press("start")
    with open_folder(tmp_path, again) as same, open_folder(tmp_path, "Pe 01") as other:
        assert same == first and other.path != first.path


def test_a_subjects_folder_is_private_and_has_one_session(desk, tmp_path):
    assert os.name != "posix" or desk.folder.path.stat().st_mode & 0o077 == 0
    for spelling in (" P01 ", "p01"):
        with pytest.raises(EdgeError, match="Another"), open_folder(tmp_path, spelling):
            pass
