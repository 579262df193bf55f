"""The dashboard in a real browser, with the faults that a real rig cannot be made to have on cue."""

from dataclasses import replace
from pathlib import Path

from playwright.sync_api import expect

from edge.messages import Calibrated, Control
from edge.transport.topics import Health
from edge.web.server.site import Site
from tests.support.browsing import accessibility_faults
from tests.support.live import until
from tests.support.media import session, write_recording
from tests.support.played_rig import HEALTH, MARKUP, moment, played

RECORDING = HEALTH | {"time": 75, "recording": "/somewhere/a.mcap", "recording_since": 10}


def test_the_page_shows_trouble_as_text_and_finds_a_restarted_rig(visit):
    with played(Site(port=0)) as rig:
        page = visit(rig.site.url())
        rig.camera(*moment(1), Control(0.1, "mark", {"text": MARKUP}))
        rig.send(Health(RECORDING | {"problems": [f"The disk is filling up. {MARKUP}"]}))
        expect(page.get_by_role("alert")).to_have_text(f"The disk is filling up. {MARKUP}")
        expect(page.locator("#views")).to_contain_text("Anger 50%")
        expect(page.locator("#zero")).to_be_hidden()
        expect(page.locator("#recording-state")).to_have_text("Recording")
        assert 65 <= rig.live.snapshot()["recording"]["seconds"] < 665
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    expect(page.locator("#recording")).to_have_text("Unknown Was recording a.mcap")
    assert not accessibility_faults(page)
    with played(rig.site, "helmet") as rig:
        rig.send(Health(HEALTH | {"last_recording": {"paths": ["/x/a.mcap"], "seconds": 65, "error": None}}))
        expect(page.locator("#link")).to_have_text("Connected")
        expect(page.locator("#cameras")).to_contain_text("Helmet camera")
        expect(page.locator("#recording")).to_have_text("Saved 1:05a.mcap")
        assert page.evaluate("window.hit") is None


def test_own_classes_actions_and_the_choice_of_a_face(visit):
    with played(Site(port=0), "helmet", "fixed") as rig:
        page = visit(rig.site.url())
        values = {"expression": MARKUP, MARKUP: 0.75, "constructor": 0.25, "quality": 0.9, "intensity": 0.4}
        two = moment(1, 1920, "fixed", ((0, 500), (1, 400)), (MARKUP, "constructor"), **values)
        rig.camera(*two, *moment(1, 320, "helmet", faces=()))
        expect(page.locator("#probabilities-legend li")).to_have_text([f"{MARKUP} 75%", "constructor 25%"])
        expect(page.locator("#views")).to_contain_text(f"{MARKUP} 75%Quality 0.90")
        expect(page.locator("#actions")).to_contain_text("Intensity0.40")

        picture = page.get_by_role("img", name="Fixed camera", exact=True)
        size = picture.bounding_box()
        picture.tap(position={"x": size["width"] * 0.42, "y": size["height"] * 0.4})
        expect(page.locator("#pose-legend")).to_contain_text("Yaw 1°")
        page.click("#calibrate")
        expect(page.locator("#calibration")).to_have_text(
            "Calibration failed in the helmet camera. No face was in view."
        )
        assert rig.requests == [("calibrate", {"camera": "fixed", "face": 1, "allow_smile": False})]
        rig.send(Calibrated(0, "fixed", 1, (), "The face was covered."))
        expect(page.locator("#calibration")).to_contain_text("in the fixed camera. The face was covered.")

        _, scene, result = two
        unclear = tuple(replace(face, status="unreliable") for face in scene.faces)
        rows = tuple(row | {"reason": "cut_off"} for row in result.rows)
        rig.send(two[0], replace(scene, faces=unclear), replace(result, rows=rows))
        expect(page.locator("#cameras")).to_contain_text("Face unclear: cut off")
        page.set_viewport_size({"width": 768, "height": 1024})
        chart = page.locator("#pose").bounding_box()
        assert chart["width"] > 2 * chart["height"] and page.evaluate("window.hit") is None


def test_a_slow_network_loses_no_marker_and_does_not_pass_for_live(rig, visit):
    page, held = visit(rig.site.url()), []
    rig.send(Health(RECORDING))
    expect(page.locator("#recording-state")).to_have_text("Recording")
    page.route("**/api/*", lambda route: held.append(route))
    page.keyboard.type("mfirst\n\nmsec")
    # The page must say so while its request is still waiting, long before that fails.
    page.on("requestfailed", lambda request: held.clear())
    expect(page.locator("#link")).to_have_text("Not connected")
    assert len(held) == 2
    page.unroute("**/api/*")
    expect(page.locator("#notice")).to_contain_text("first")
    page.keyboard.type("ond\n")
    expect(page.locator("#stop")).to_be_enabled()
    page.evaluate("""() => {
        const press = () => new KeyboardEvent("keydown", {key: "r", bubbles: true});
        for (const event of [press(), press()]) document.body.dispatchEvent(event);
    }""")
    until(lambda: len(rig.requests) >= 3)
    sent = sorted(arguments.get("text", command) for command, arguments in rig.requests)
    assert sent == ["first", "second", "stop_recording"]


def test_the_list_of_recordings_and_the_page_for_a_wrong_token(rig, visit):
    path = write_recording(Path(rig.site.recordings, "<b>é #1.mcap"), session([b"picture"]))
    page = visit(rig.site.url("recordings"))
    with page.expect_download() as download:
        page.get_by_role("link", name=f"Download: {path.name}").click()
    assert Path(download.value.path()).read_bytes() == path.read_bytes()
    assert download.value.suggested_filename.endswith("é #1.mcap") and not accessibility_faults(page)
    assert page.goto(rig.site.url()[:-1]).status == 403
    expect(page.get_by_role("heading")).to_have_text("This address is not complete")
    assert not accessibility_faults(page)
