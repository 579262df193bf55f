"""A real headless Chromium, for the tests of the pages."""

import re
import shutil
import signal
import time
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.conftest import EDGE
from tests.support.live import started, until

PATIENCE = 90
LAPTOP = {"width": 1280, "height": 800}
expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def chromium():
    """Yields a context manager, which yields a function that opens an address and closes its pages after.

    A script's error, or a request elsewhere, fails the test.
    """
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("the browser tests need `chromium` on PATH")

    @contextmanager
    def pages():
        faults = []

        def visit(url):
            page = context.new_page()
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
            page.goto(url)
            return page

        with browser.new_context(viewport=LAPTOP, has_touch=True) as context:
            context.set_default_timeout(PATIENCE * 1000)
            yield visit
        assert not faults

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        yield pages


def accessibility_faults(page):
    """What axe-core finds against WCAG 2.2 AA and its own best practices."""
    found = Axe().run(
        page, options={"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}
    )
    return [
        (fault["id"], [node["html"] for node in fault["nodes"]]) for fault in found.response["violations"]
    ]


def fits(page):
    """Whether the page needs no sideways scrolling on a tablet, either way up, or on a laptop."""
    overflow = []
    for width, height in ((768, 1024), (1024, 768), (1280, 800)):
        page.set_viewport_size({"width": width, "height": height})
        overflow.append(page.evaluate("document.documentElement.scrollWidth - innerWidth"))
    return max(overflow) <= 0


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
        self.process.send_signal(number)
        status, said = self.process.wait(PATIENCE), self._log.read_text()
        assert status == code and "Traceback" not in said, said
        return said
