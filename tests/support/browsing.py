"""A real headless Chromium, for the tests of the pages."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 90
expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def chromium():
    """Yields a function that opens an address. A script's error, or a request elsewhere, fails the test."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("the browser tests need `chromium` on PATH")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )

        def visit(url):
            page = browser.new_page(viewport={"width": 1366, "height": 720})
            page.set_default_timeout(PATIENCE * 1000)
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
            page.goto(url)
            return page

        yield visit
    assert not faults


def fits(page):
    """Whether the page needs no sideways scrolling on a tablet, either way up, or on a laptop."""
    overflow = []
    for width, height in ((768, 1024), (1024, 768), (1366, 720)):
        page.set_viewport_size({"width": width, "height": height})
        overflow.append(page.evaluate("document.documentElement.scrollWidth - innerWidth"))
    return max(overflow) <= 0
