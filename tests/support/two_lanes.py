"""A pytest plugin that shares the suite between two processes. .ci/run has the flags that go with it.

Tests that must keep up with a clock run one after the other in the first, so no two rigs compete. The second
takes the other files at a lower priority, and the first joins in when it is done.
"""

import os

import pytest

REAL_TIME = (
    "tests/capture/test_imu.py",
    "tests/capture/test_jpeg_stream.py",
    "tests/capture/test_webcam.py",
    "tests/client/",
    "tests/doctor/",
    "tests/live/test_faults.py",
    "tests/live/test_rig.py",
    "tests/simulation/test_simulated_rig.py",
    "tests/test_docs.py",
    "tests/web/test_browser.py",
    "tests/web/test_dashboard_page.py",
    "tests/web/test_player.py",
)
_NICENESS = 5


def _is_real_time(item):
    return item.nodeid.startswith(REAL_TIME)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not _is_real_time(item))
    for item in items:
        # A file stays together, since its tests share fixtures.
        group = "real-time" if _is_real_time(item) else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def lower_priority():
    os.nice(_NICENESS)


@pytest.fixture(autouse=True, scope="module")
def give_way(request):
    if not _is_real_time(request.node):
        request.getfixturevalue("lower_priority")
