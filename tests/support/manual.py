"""Reads the commands and snippets out of the manual's pages."""

import re
import shlex

from tests.conftest import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("[hm]*/README.md")))
}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)
    return [text for language, text in found if language in languages]


def commands(page):
    """Each on one line, without its comment."""
    lines = "".join(blocks(page, "sh", "bash")).replace("\\\n", " ").splitlines()
    bare = (" ".join(re.sub(r"(^|\s)#.*", "", line).split()) for line in lines)
    return [line for line in bare if line]


def documented(page, start):
    """The arguments of the page's one `edge` command that starts so."""
    (command,) = (command for command in commands(page) if command.startswith(start))
    return shlex.split(command)[1:]
