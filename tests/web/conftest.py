import pytest

from edge.web.dashboard import camera_feed, live
from edge.web.server.site import Site
from tests.support.browsing import chromium
from tests.support.played_rig import played


@pytest.fixture(autouse=True)
def own_state_and_no_hurry(tmp_path, monkeypatch):
    monkeypatch.setattr(camera_feed, "_STALE_SECONDS", 600)
    for limit in ("_SILENT_SECONDS", "WATCHED_SECONDS"):
        monkeypatch.setattr(live, limit, 600)
    monkeypatch.setattr(live, "_WAKING_SECONDS", 0)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def rig(tmp_path):
    with played(Site(port=0, recordings=str(tmp_path / "recordings"))) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    with browser() as open_page:
        yield open_page
