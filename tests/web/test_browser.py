"""A study from start to finish in a real browser, on the simulated rig, through the `edge` command."""

import json
import re
import signal
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from edge.live.discovery import running_rigs
from edge.messages import Control
from edge.recording.reader import Recording
from edge.simulation.rig import simulated_bench
from tests.support.browsing import Command, accessibility_faults, fits
from tests.support.in_process import edge_here
from tests.support.live import ANY_PORTS

SUBJECT = "../x<script>window.hit=1</script>"
MARKER = "<script>window.hit=1</script> ../x"


def marks(path):
    controls = (message for message in Recording(path).messages() if isinstance(message, Control))
    return {control.arguments["text"]: control.time for control in controls if control.command == "mark"}


def use_the_dashboard(page, bench, folder):
    """By keyboard, where there is a key."""
    expect(page.get_by_text("Face found")).to_have_count(2)
    expect(page.locator("#views strong").first).to_contain_text("Happiness")
    expect(page.locator("#pose-legend")).to_contain_text(re.compile(r"Yaw -?\d+° \(IMU -?\d+°\)"))
    expect(page.locator("#processes tr", has_text="tracking/fixed")).to_contain_text(re.compile(r"\d ms"))
    colours = "c => new Set(c.getContext('2d').getImageData(0, 0, c.width, c.height).data).size > 50"
    for index in range(4):
        page.wait_for_function(
            colours, arg=page.locator("#cameras canvas, #views canvas").nth(index).element_handle()
        )
    place = page.locator("#marker").bounding_box()
    page.keyboard.press("r")
    expect(page.locator("#recording")).to_have_text(re.compile(r"Recording 0:\d\d.*\.mcap"))
    assert page.locator("#marker").bounding_box() == place
    page.keyboard.press("m")
    page.keyboard.type(MARKER + "\n\n")
    expect(page.locator("#notice")).to_have_text(f"Marker added: {MARKER}")
    page.keyboard.press("c")
    expect(page.locator("#allow-smile")).to_be_visible()
    page.keyboard.press("r")
    expect(page.locator("#recording")).to_contain_text("Saved")
    page.locator("#stop").tap(force=True)
    page.locator("#allow-smile").dispatch_event("click")  # she smiles
    expect(page.get_by_text("Calibrated", exact=True)).to_have_count(2)
    page.click("#clear")
    expect(page.get_by_text("Not calibrated")).to_have_count(2)
    (recording,) = (folder / "recordings").iterdir()
    assert list(marks(recording)) == [MARKER] and page.evaluate("window.hit") is None
    assert not accessibility_faults(page)

    bench.devices["imu"].unplug()
    bench.devices["fixed"].unplug()
    expect(page.get_by_role("alert")).to_contain_text("The fixed camera is lost")
    expect(page.get_by_text("No picture")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("The IMU")
    expect(page.locator("#processes .fault", has_text="imu")).to_be_visible()
    page.keyboard.press("z")
    expect(page.locator("#notice.fault")).to_contain_text("IMU")
    for name in ("fixed", "imu"):
        bench.devices[name].replug()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_text("Face found")).to_have_count(2)
    assert fits(page)

    page.click("#open-recordings")
    page.get_by_role("link", name="Review").click()
    expect(page.locator("#origin")).to_have_text("Results as recorded")
    expect(page.get_by_label("Go to an event")).to_contain_text(MARKER)
    # Not its values: a busy rig leaves some frames without rows.
    expect(page.locator(".camera h2").last).to_contain_text("frame")
    page.close()


def start_take(operator, name):
    operator.get_by_label(f"{name}:").click()
    expect(operator.locator("#title")).to_have_text(name)
    operator.click("#start")


def accept(operator, count):
    operator.click("#accept")
    expect(operator.locator("#count")).to_have_text(f"{count} of 42 accepted")


@pytest.mark.timeout(600)
def test_a_study_from_the_first_look_to_the_report(tmp_path, visit):
    protocol = (
        "protocol",
        "--subject",
        SUBJECT,
        "--out",
        tmp_path / "study",
        "--countdown",
        1.5,
        "--hold",
        1,
    )
    with (
        simulated_bench(size=(320, 240), motions=("yaw",)) as bench,
        ExitStack() as stack,
    ):
        own_rig = ("--config", bench.config, *ANY_PORTS)
        rig = Command(stack, tmp_path, "run", *own_rig, "--dashboard", "--dashboard-address", 0)
        use_the_dashboard(visit(rig.url), bench, tmp_path)

        refused = edge_here(*protocol, "--dashboard-address", 0, "--faces", 1, code=2)
        assert "already running" in refused.stderr and "Leave out --faces" in refused.stderr
        (run,) = running_rigs()
        joined = Command(stack, tmp_path, *protocol, "--dashboard-address", 0, "--control", run.marks)
        operator, participant = visit(joined.url), visit(joined.url.replace("/?", "/participant?"))
        expect(operator.locator("#subject")).to_have_text(SUBJECT)
        expect(operator.locator("#screen")).to_have_text("Participant's screen is on")
        participant.evaluate("""() => {
            window.seen = {headlines: new Set(), places: new Set()};
            new MutationObserver(() => {
                seen.headlines.add(document.querySelector(".headline").textContent);
                seen.headlines.add(document.querySelector(".cue").textContent);
                seen.places.add(document.querySelector(".target").getAttribute("transform"));
            }).observe(document.body, {subtree: true, attributes: true});
        }""")

        # The simulated head only ever turns, whatever it is asked to do.
        start_take(operator, "Happiness, nod")
        expect(operator.locator("#checks .fault").filter(has_text="Movement")).to_contain_text("saw turning")
        expect(operator.locator("#checks .hint")).to_contain_text("It read happiness")
        expect(operator.locator("#replay .camera h2").first).to_contain_text("frame")
        expect(operator.locator("#start")).to_be_focused()
        operator.get_by_label("Pause").click()
        assert fits(operator) and not accessibility_faults(operator)
        operator.keyboard.press("r")
        operator.click("#start")
        accept(operator, 1)
        expect(operator.locator("#remarks")).to_contain_text("Happiness, nod: accepted, but failed Movement")
        assert operator.locator("#takes [tabindex='0']").count() == 1
        start_take(operator, "Happiness, turn")
        expect(operator.locator("#checks .ok").filter(has_text="Movement")).to_contain_text("by the IMU")
        expect(operator.locator("#checks")).to_contain_text("Helmet")
        accept(operator, 2)
        headlines = set(participant.evaluate("[...seen.headlines]"))
        assert {"1", "Relaxed face", "Show happiness", "Relax your face"} <= headlines
        assert {"Wait for the cue.", "Hold it until you see “Relax”."} <= headlines
        assert participant.evaluate("seen.places.size") > 5 and not accessibility_faults(participant)

        # The rig dies in the middle of a take. The session waits, and joins it again.
        start_take(operator, "Neutral, turn")
        expect(participant.locator(".headline")).to_have_text(re.compile("Show|Relax your"))
        rig.end(signal.SIGKILL, -signal.SIGKILL)
        expect(operator.locator("#alerts")).to_contain_text("The rig has stopped")
        expect(operator.locator("#problem")).to_contain_text("does not count")
        expect(operator.locator("#start")).to_be_disabled()
        expect(participant.locator(".headline")).to_have_text("One moment, please")
        rig = Command(stack, tmp_path, "run", *own_rig, "--dashboard", "--dashboard-address", 0)

        # Ctrl-C in a take. The session resumes at that take, on a rig of its own, in the same pages.
        operator.click("#start")
        expect(operator.locator("#step")).to_have_text("Recording")
        assert "Joined the rig again" in joined.end()
        expect(operator.locator("#alerts")).to_contain_text("run the same command again")
        expect(operator.locator("#step")).to_have_text("Not connected")
        rig.end()
        participant.close()
        resumed = Command(
            stack, tmp_path, *protocol, *own_rig, "--dashboard-address", urlsplit(joined.url).port
        )
        expect(operator.locator("#problem")).to_contain_text("was interrupted")
        expect(operator.locator("#title")).to_have_text("Neutral, turn")
        operator.click("#start")
        expect(operator.locator("#checks .fault").filter(has_text="Screen")).to_be_visible()
        expect(operator.locator("#checks .hint.warning")).to_contain_text("not neutral")
        expect(operator.locator("#accept")).not_to_have_class("primary")
        accept(operator, 3)
        assert operator.evaluate("window.hit") is None
        assert "3 of 42 takes accepted" in resumed.end()

    (folder,) = (tmp_path / "study").iterdir()
    takes = {path.relative_to(folder).as_posix() for path in tmp_path.glob("study/**/*.mcap")}
    assert takes - {"redone/neutral-yaw-2.mcap"} == {  # Ctrl-C may have come before its file
        *("happiness-pitch-2.mcap", "happiness-yaw-1.mcap", "neutral-yaw-3.mcap"),
        *("redone/happiness-pitch-1.mcap", "redone/neutral-yaw-1.mcap"),
    }
    take, marked = Recording(folder / "neutral-yaw-3.mcap").header.take, marks(folder / "neutral-yaw-3.mcap")
    assert (take.subject, take.expression, take.motion) == (SUBJECT, "neutral", "yaw")
    assert list(marked) == [f"{word} neutral-yaw-3" for word in ("start", "cue", "release", "end")]
    assert marked["cue neutral-yaw-3"] < take.start < take.end == marked["release neutral-yaw-3"]

    edge_here("evaluate", tmp_path / "study", "--model", "default", "--out", tmp_path / "report")
    (report,) = (json.loads(path.read_text()) for path in (tmp_path / "report").glob("*.json"))
    assert (report["people"], report["takes"], report["faults"]) == (1, 3, [])
