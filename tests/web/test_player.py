"""`edge review` in a real browser: by keys, by mouse and by touch, and through an SSH tunnel."""

import getpass
import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browsing import Command, accessibility_faults, fits
from tests.support.live import started, until
from tests.support.numbered import START, write_numbered_recording

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")

# After every change of the page: the number that the picture shows, its caption's, and that of the values.
WATCH = """() => {
    window.seen = new Set();
    const card = document.querySelectorAll(".camera")[1];
    const canvas = card.querySelector("canvas");
    new MutationObserver(() => {
        const [grey] = canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height * 0.9, 1, 1).data;
        const texts = [card.querySelector("h2 small"), document.querySelector(".pose b")];
        seen.add([Math.round(grey / 4), ...texts.map((text) => text.textContent.match(/\\d+/)[0])].join(" "));
    }).observe(document.body, {subtree: true, childList: true});
}"""


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    write_numbered_recording(folder / "session.mcap")
    (folder / "trials.tsv").write_text(f"onset\tduration\ttrial_type\n{START + 0.21}\t0.4\tjoke\n")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        arguments = ("session.mcap", "--events", "trials.tsv", "--dashboard-address", 0)
        yield (command := Command(stack, folder, "review", *arguments))
        command.end()


def at_frame(page, number):
    expect(page.locator(".camera h2 small").last).to_have_text(re.compile(f"^frame {number}$"))


def test_keys_mouse_and_touch_always_show_a_picture_with_its_own_values(review, visit):
    page = visit(review.url)
    expect(page.locator("#origin")).to_have_text("Results as recorded")
    at_frame(page, 0)
    page.evaluate(WATCH)
    for keys, number in (
        (["ArrowRight"] * 3 + ["ArrowLeft"], 2),
        (["]"], 5),
        (["]", "]"], 45),
        (["["], 20),
        (["End"], 59),
        (["Home"], 0),
        (["Space"], 59),
    ):
        for key in keys:
            page.keyboard.press(key)
        at_frame(page, number)
    expect(page.get_by_label("Play")).to_be_visible()
    page.get_by_label("Previous frame").tap()
    at_frame(page, 58)
    page.get_by_label("Go to an event").select_option(label="0:34.1 <i>after 20</i>")
    at_frame(page, 20)

    axis = page.locator(".events canvas")
    whole, box = axis.get_attribute("aria-label"), page.locator(".pose canvas").bounding_box()
    right, y = box["x"] + box["width"], box["y"] + 20
    middle = right - (box["width"] - 44) / 2
    page.mouse.move(right - 5, y)
    page.mouse.down()
    page.mouse.move(middle, y, steps=5)
    page.mouse.up()
    at_frame(page, 29)
    page.mouse.wheel(0, -250)
    expect(axis).to_have_attribute("aria-label", "Events from 0:33.92 to 0:35.10")
    page.touchscreen.tap(right - 2, y)
    at_frame(page, 44)
    page.get_by_label("Show all").click()
    expect(axis).to_have_attribute("aria-label", whole)
    fingers = page.context.new_cdp_session(page)
    for kind, apart in (("touchStart", [-50, 50]), ("touchMove", [-100, 100]), ("touchEnd", [])):
        points = [{"x": middle + dx, "y": y, "id": index} for index, dx in enumerate(apart)]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(axis).not_to_have_attribute("aria-label", whole)

    seen = page.evaluate("[...seen]")
    assert len(seen) > 8 and all(len(set(numbers.split())) == 1 for numbers in seen), seen


def test_faces_actions_and_the_overlay_can_be_chosen(review, visit):
    page = visit(review.url)
    expect(page.locator("#origin")).to_have_text("Results as recorded")
    page.get_by_label("Go to an event").select_option(index=2)
    at_frame(page, 20)
    expect(page.locator(".classes li")).to_have_text(["bored 75%", "<b>keen</b> 25%"])
    expect(page.locator(".lane.actions")).to_contain_text("Intensity 0.20")
    page.get_by_text("Choose").click()
    page.get_by_label("Intensity").uncheck()
    expect(page.locator(".lane.actions .legend")).not_to_contain_text("Intensity")
    page.get_by_label("Fixed camera: face to follow").select_option("1")
    expect(page.locator(".pose .legend")).to_contain_text("Yaw -20°")
    assert not accessibility_faults(page) and fits(page)

    plain = """canvas => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.every((value, index) => index % 4 > 0 || value === data[index + 1]);
    }"""
    picture = page.locator(".camera canvas").last
    assert not picture.evaluate(plain)
    page.get_by_label("Overlay").click()
    assert picture.evaluate(plain)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port, process):
    assert process.poll() is None
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.skipif(not (SSHD and shutil.which("ssh")), reason="needs OpenSSH's server and client")
def test_the_page_works_through_an_ssh_tunnel_on_another_port(review, visit, tmp_path):
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # root's sshd needs it, and only its service makes it
    served, ssh_port = urlsplit(review.url).port, free_port()
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{ssh_port}\nHostKey {tmp_path}/host\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\n"
        f"PermitOpen 127.0.0.1:{served}\nAuthenticationMethods publickey\nStrictModes no\nPidFile none\n"
    )
    (tmp_path / "known").write_text(f"[127.0.0.1]:{ssh_port} {(tmp_path / 'host.pub').read_text()}")
    with started(SSHD, "-D", "-e", "-f", tmp_path / "sshd_config") as server:
        until(lambda: is_listening(ssh_port, server))
        near = free_port()
        options = ("-F", "none", "-o", f"UserKnownHostsFile={tmp_path}/known", "-o", "IdentitiesOnly=yes")
        login = (
            "-o",
            "BatchMode=yes",
            "-i",
            tmp_path / "user",
            "-p",
            ssh_port,
            f"{getpass.getuser()}@127.0.0.1",
        )
        with started("ssh", "-N", "-L", f"127.0.0.1:{near}:127.0.0.1:{served}", *options, *login) as tunnel:
            until(lambda: is_listening(near, tunnel))
            page = visit(review.url.replace(f":{served}/", f":{near}/"))
            at_frame(page, 0)
            page.keyboard.press("End")
            at_frame(page, 59)
    page.keyboard.press("Home")
    expect(page.get_by_role("alert")).to_contain_text("No answer")
