"""The manual's commands and snippets run, and its links lead somewhere."""

import re
import shlex
import shutil
from functools import partial

import pytest
import typer

import edge
from edge.cli import app
from edge.simulation.rig import simulated_bench, simulated_rig
from tests.conftest import ROOT
from tests.support.manual import PAGES, blocks, commands
from tests.support.manual_inputs import write_data_sets, write_inputs
from tests.support.manual_reader import Reader

SMALL = {"size": (320, 240), "motions": ["yaw"]}

# Commands and snippets are named by how they start.
NOT_RUN = {
    "sudo": "needs root; test_deploy.py runs the installer in a scratch root",
    "ssh ": "needs another machine",
    "pip ": "needs a package index",
    "git clone": "needs the network",
    "cmake ": "builds what `git clone` fetches",
    "make demo": "needs a package index, and then runs the `edge demo` of docs/running.md",
    "make install": "needs a package index",
    ". .venv/bin/activate": "only changes the reader's shell",
    "make test": "is this suite",
    'import { readFileSync } from "node:fs"': "needs two packages from npm",
}
# These tests take the page's own text, and check more of the result than a reader would.
RUN_ELSEWHERE = {
    "import msgpack": "live/test_file.py",
    "import dataclasses": "study/test_commands.py",
    "edge evaluate takes --out report": "study/test_commands.py",
    "edge evaluate takes --out compared": "study/test_commands.py",
    "edge evaluate ../shared/data/ravdess --task identity": "identity/test_identity.py",
    "edge run session.mp4 --gallery": "identity/test_identity.py",
}


def snippets(page):
    return blocks(page, "python", "py", "js")


def to_run(texts):
    return [text for text in texts if not text.startswith((*NOT_RUN, *RUN_ELSEWHERE))]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, portrait):
    return write_inputs(tmp_path_factory.mktemp("inputs"), portrait)


@pytest.fixture(scope="module")
def home(tmp_path_factory, portrait):
    """Holds each page's working folder, and so what the pages call ../shared."""
    folder = tmp_path_factory.mktemp("home")
    write_data_sets(folder / "shared/data", portrait)
    return folder


@pytest.fixture(scope="module")
def camera():
    with simulated_bench(**SMALL) as bench:
        yield bench.devices["fixed"].path


@pytest.mark.parametrize("page", [page for page in PAGES if to_run(commands(page) + snippets(page))])
def test_a_reader_can_follow_the_page(page, inputs, home, camera, monkeypatch):
    if "openssl " in "".join(commands(page)) and not shutil.which("openssl"):
        pytest.skip("needs openssl")
    (folder := home / page.replace("/", "-")).mkdir()
    monkeypatch.chdir(folder)
    # Leave this machine's own rig alone, if it has one.
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "state"))
    monkeypatch.setattr("edge.doctor.report.INSTALLED_RIG", folder / "absent.toml")
    # Shorter trials and smaller pictures.
    monkeypatch.setattr("edge.simulation.rig.simulated_rig", partial(simulated_rig, **SMALL))
    monkeypatch.setattr("edge.doctor.devices.TRIAL_SECONDS", 0.3)
    monkeypatch.setattr("edge.simulation.rig.FULL_HD", SMALL["size"])
    with Reader(inputs, camera, home / "cache") as reader:
        for command in dict.fromkeys(to_run(commands(page))):
            reader.type(command)
        for code in to_run(snippets(page)):
            reader.run_snippet(code)
        reader.finish()


def test_every_exception_is_still_in_the_manual():
    texts = [text for page in PAGES for text in commands(page) + snippets(page)]
    assert [start for start in NOT_RUN | RUN_ELSEWHERE if not any(t.startswith(start) for t in texts)] == []


def test_the_citation_is_of_this_version():
    assert f"\nversion: {edge.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


def flags_of(program, words):
    """None for another project's program."""
    if program == "edge":
        command = typer.main.get_command(app)
        while hasattr(command, "get_command") and words and not words[0].startswith("-"):
            command = command.get_command(None, words.pop(0))
        return {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
    if program in ("python", "sudo") and words[0].endswith((".py", ".sh")):
        return set(re.findall(r"--[\w-]+", (ROOT / words[0]).read_text(encoding="utf-8")))
    if program == "make":
        assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text(encoding="utf-8")
    return None


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_flags_exist_also_in_the_prose(page):
    for command in commands(page) + re.findall(r"`((?:edge|python|sudo|make) [^`]+)`", PAGES[page]):
        program, *words = shlex.split(command)
        if (known := flags_of(program, words)) is not None:
            assert {word for word in words if word.startswith("--")} <= known, command


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        linked = (ROOT / page).parent / target if target else ROOT / page
        assert linked.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
