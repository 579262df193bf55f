"""The manual's commands parse, those that need only files run, and its links lead somewhere."""

import re
import shlex
import shutil

import cv2
import pytest
import typer
from conftest import ROOT
from media import gliding, jpeg, session, write_recording, write_video

from edge.cli import app
from edge.recording.header import Take

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("[hm]*/README.md")]
FREE_PORTS = ["--publish", "tcp://127.0.0.1:*", "--control", "tcp://127.0.0.1:*"]


def commands(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    lines = (shlex.split(line, comments=True) for line in blocks.replace("\\\n", " ").splitlines())
    return [words[1:] for words in lines if words[:1] in (["edge"], [".venv/bin/edge"])]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_and_links_exist(page):
    for words in commands(page):
        command = typer.main.get_command(app)
        while hasattr(command, "get_command"):
            command = command.get_command(None, words.pop(0))
        known = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("name", ["analyze", "expressions", "identity", "recording"])
def test_commands_on_files_run_in_order(name, portrait, tmp_path, edge_command):
    frames = list(gliding(portrait, 6))
    write_video(tmp_path / "talk.mp4", frames)
    for folder in ("frames", "study", "takes"):
        (tmp_path / folder).mkdir()
    for copy in ("rest.mp4", "session.mp4", "study/one.mp4"):
        shutil.copy(tmp_path / "talk.mp4", tmp_path / copy)
    for photo in ("photo.jpg", "resting.jpg", "frames/1.jpg", "frames/2.jpg"):
        cv2.imwrite(str(tmp_path / photo), frames[0])
    messages = list(session([jpeg(frame) for frame in frames], start=0.0, marks=[(0.05, "trial")]))
    write_recording(tmp_path / "session.mcap", messages)
    write_recording(tmp_path / "takes/one.mcap", messages, take=Take("P01", "happiness", "static", 0.0, 0.2))
    listed = [
        words for words in commands(ROOT / f"docs/{name}.md") if not any("../" in word for word in words)
    ]
    assert listed
    for words in listed:
        edge_command(*words, *FREE_PORTS * (words[0] == "run"), cwd=tmp_path)
        if "--out" in words:
            assert (tmp_path / words[words.index("--out") + 1]).stat().st_size
