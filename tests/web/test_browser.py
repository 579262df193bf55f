"""A study from start to finish in a real browser, on the simulated rig, through the `edge` command."""

import json
import re
import signal
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from edge.messages import Control
from edge.recording.reader import Recording
from edge.simulation.rig import simulated_bench
from tests.conftest import EDGE
from tests.support.browsing import PATIENCE, chromium, fits
from tests.support.live import ANY_PORTS, started, until

SUBJECT = "../x<script>window.hit=1</script>"
MARKER = "<script>window.hit=1</script> ../x"


class Command:
    """A running `edge ...` that has printed its first address."""

    def __init__(self, stack, folder, *arguments):
        self._log = folder / f"{time.monotonic_ns()}.log"
        with self._log.open("w") as log:
            self.process = stack.enter_context(started(*EDGE, *arguments, stderr=log, cwd=folder))
        self.url = until(self._address)[1]

    def _address(self):
        assert self.process.poll() is None, self._log.read_text()
        return re.search(r"(http://\S+)\n", self._log.read_text())

    def end(self, number=signal.SIGINT, code=0):
        if number:
            self.process.send_signal(number)
        status, said = self.process.wait(PATIENCE), self._log.read_text()
        assert status == code and "Traceback" not in said, said
        return said


def marks(path):
    controls = (message for message in Recording(path).messages() if isinstance(message, Control))
    return {control.arguments["text"]: control.time for control in controls if control.command == "mark"}


def use_the_dashboard(page, bench, folder):
    """By keyboard alone."""
    expect(page.get_by_text("Face found")).to_have_count(2)
    expect(page.locator("#views strong").first).to_contain_text("Happiness")
    expect(page.locator("#pose-legend")).to_contain_text(re.compile(r"Yaw -?\d+° \(IMU -?\d+°\)"))
    expect(page.locator("#processes tr", has_text="tracking/fixed")).to_contain_text(re.compile(r"\d ms"))
    colours = "c => new Set(c.getContext('2d').getImageData(0, 0, c.width, c.height).data).size > 50"
    for index in range(4):
        page.wait_for_function(
            colours, arg=page.locator("#cameras canvas, #views canvas").nth(index).element_handle()
        )
    page.keyboard.press("r")
    expect(page.locator("#recording")).to_be_visible()
    page.keyboard.press("m")
    page.keyboard.type(MARKER + "\n")
    expect(page.locator("#notice")).to_have_text(f"Marker added: {MARKER}")
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    expect(page.locator("#calibrated")).to_be_visible()
    page.keyboard.press("r")
    expect(page.locator("#notice")).to_contain_text("Saved")
    (recording,) = (folder / "recordings").iterdir()
    assert list(marks(recording)) == [MARKER] and page.evaluate("window.hit") is None

    bench.devices["fixed"].unplug()
    expect(page.get_by_role("alert")).to_contain_text("The fixed camera is lost")
    expect(page.get_by_text("No picture")).to_be_visible()
    bench.devices["fixed"].replug()
    expect(page.get_by_text("Face found")).to_have_count(2)
    assert fits(page)
    page.close()


def start_take(operator, name):
    operator.get_by_label(name).click()
    expect(operator.locator("#title")).to_have_text(name)
    operator.click("#start")


def accept(operator, count):
    operator.click("#accept")
    expect(operator.locator("#count")).to_have_text(f"{count} of 42 accepted")


@pytest.mark.timeout(600)
def test_a_study_from_the_first_look_to_the_report(tmp_path, monkeypatch, edge_command):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    protocol = ("protocol", "--subject", SUBJECT, "--out", "study", "--countdown", 1.5, "--hold", 1)
    with (
        chromium() as visit,
        simulated_bench(size=(320, 240), motions=("yaw",)) as bench,
        ExitStack() as stack,
    ):
        own_rig = ("--config", bench.config, *ANY_PORTS)
        rig = Command(stack, tmp_path, "run", *own_rig, "--dashboard", "--dashboard-address", 0)
        use_the_dashboard(visit(rig.url), bench, tmp_path)

        refused = edge_command(*protocol, "--dashboard-address", 0, "--faces", 1, code=2, cwd=tmp_path)
        assert "already running" in refused.stderr
        joined = Command(stack, tmp_path, *protocol, "--dashboard-address", 0)
        operator, participant = visit(joined.url), visit(joined.url.replace("/?", "/participant?"))
        expect(operator.locator("#subject")).to_have_text(SUBJECT)
        expect(operator.locator("#screen")).to_have_text("Participant's screen is on")
        participant.evaluate("""() => {
            window.seen = {headlines: new Set(), places: new Set()};
            new MutationObserver(() => {
                seen.headlines.add(document.querySelector(".headline").textContent);
                seen.places.add(document.querySelector(".target").getAttribute("transform"));
            }).observe(document.body, {subtree: true, attributes: true});
        }""")

        # The simulated head only ever turns, whatever it is asked to do.
        start_take(operator, "Happiness, nod")
        expect(operator.locator("#checks .fault").filter(has_text="Movement")).to_contain_text("saw turning")
        assert fits(operator)
        operator.keyboard.press("r")
        operator.click("#start")
        accept(operator, 1)
        start_take(operator, "Happiness, turn")
        expect(operator.locator("#checks .ok").filter(has_text="Movement")).to_contain_text("by the IMU")
        expect(operator.locator("#checks")).to_contain_text("Helmet")
        accept(operator, 2)
        headlines = set(participant.evaluate("[...seen.headlines]"))
        assert {"1", "Relaxed face", "Show happiness", "Relax your face"} <= headlines
        assert participant.evaluate("seen.places.size") > 5

        # The rig dies in the middle of a take. The session resumes on a rig of its own, in the same pages.
        start_take(operator, "Neutral, turn")
        expect(participant.locator(".headline")).to_have_text(re.compile("Show|Relax your"))
        rig.end(signal.SIGKILL, -signal.SIGKILL)
        assert "The rig has stopped" in joined.end(None, code=1)
        expect(participant.locator(".headline")).to_have_text("One moment, please")
        resumed = Command(
            stack, tmp_path, *protocol, *own_rig, "--dashboard-address", urlsplit(joined.url).port
        )
        expect(operator.locator("#title")).to_have_text("Neutral, still")
        start_take(operator, "Neutral, turn")
        accept(operator, 3)
        assert operator.evaluate("window.hit") is None
        assert "3 of 42 takes accepted" in resumed.end()

    (folder,) = (tmp_path / "study").iterdir()
    assert {path.relative_to(folder).as_posix() for path in tmp_path.glob("study/**/*.mcap")} == {
        *("happiness-pitch-2.mcap", "happiness-yaw-1.mcap", "neutral-yaw-2.mcap"),
        *("redone/happiness-pitch-1.mcap", "redone/neutral-yaw-1.mcap"),
    }
    take, marked = Recording(folder / "neutral-yaw-2.mcap").header.take, marks(folder / "neutral-yaw-2.mcap")
    assert (take.subject, take.expression, take.motion) == (SUBJECT, "neutral", "yaw")
    assert list(marked) == [f"{word} neutral-yaw-2" for word in ("start", "cue", "release", "end")]
    assert marked["cue neutral-yaw-2"] < take.start < take.end == marked["release neutral-yaw-2"]

    edge_command("evaluate", tmp_path / "study", "--model", "default", "--out", tmp_path / "report")
    (report,) = (json.loads(path.read_text()) for path in (tmp_path / "report").glob("*.json"))
    assert (report["people"], report["takes"], report["faults"]) == (1, 3, [])
