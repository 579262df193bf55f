"""Types the manual's commands, as a reader with a simulated camera and very little time would."""

import http.client
import re
import runpy
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import edge
from edge.live.discovery import running_rigs
from tests.conftest import EDGE, ROOT
from tests.support.in_process import edge_here
from tests.support.live import ANY_PORTS, started, until

_OUTPUTS = ("--out", "--overlay", "--record", "--plot")
_ANY_ADDRESS = ("--dashboard-address", "127.0.0.1:0")
_ONE_SMALL_TAKE = "--subjects actor10 --expressions anger --motions yaw --size 240x240 --seconds 1 --jobs 1"
# The reader's program, on the test's rig instead of the default addresses.
_REDIRECT = """
import edge, functools, sys
stream, marks, keys = sys.argv[1:]
edge.subscribe = functools.partial(edge.subscribe, endpoint=stream, keys=keys)
edge.mark = functools.partial(edge.mark, endpoint=marks, keys=keys, timeout=60)
"""


def _is_client(words):
    return words[0] == "subscribe" or (words[0] == "protocol" and "--config" not in words)


class Reader(ExitStack):
    """Works in the current folder. A flag that it adds comes last, and so wins over the page's own.

    A rig keeps running, as in a terminal of its own, for as long as the next commands are its clients.
    """

    def __init__(self, inputs, camera, cache):
        super().__init__()
        self._inputs, self._camera = inputs, camera
        self._study = ("--cache", cache, "--jobs", 1)
        self._outputs, self._rig = [], None
        self._terminals = self.enter_context(ExitStack())
        Path("hardware").mkdir()
        for name in ("rig.toml", "hardware/rig.toml"):
            Path(name).write_text(f'[fixed]\ndriver = "stream"\ndevice = "{camera}"\n')

    def type(self, command):
        self._fetch(re.sub(f"({'|'.join(_OUTPUTS)}) \\S+", "", command))
        # Only a shell knows what $(...), braces and stars become.
        expand = ["bash", "-O", "nullglob", "-c", f"printf '%s\\n' {command}"]
        program, *words = subprocess.check_output(expand, text=True).splitlines()
        self._outputs += [Path(words[at + 1]) for at, word in enumerate(words) if word in _OUTPUTS]
        if not _is_client(words):
            self._terminals.close()
        if program == "edge":
            self._edge(*words)
        elif program == "python":
            self._script(*words)
        else:
            assert program in ("cp", "openssl"), f"Teach the reader `{command}`, or list it in NOT_RUN."
            subprocess.run([program, *words], check=True, capture_output=True)

    def run_snippet(self, code):
        self._fetch(code)
        if "mark(" not in code:
            exec(code, {})
            return
        markers = edge.subscribe(self._rig.stream, topic="marker", timeout=60)
        with started(sys.executable, "-c", _REDIRECT + code, self._rig.publish, self._rig.marks, "keys"):
            assert f'mark("{next(markers)["text"]}")' in code

    def finish(self):
        self._terminals.close()
        for path in self._outputs:
            assert any(path.iterdir()) if path.is_dir() else path.stat().st_size, path

    def _fetch(self, text):
        """Only the inputs that are named: one page reads session.mcap, and another records it."""
        for source in self._inputs.iterdir():
            if source.name in re.findall(r"[\w.]+", text):
                if source.is_dir():
                    shutil.copytree(source, source.name, dirs_exist_ok=True)
                else:
                    shutil.copy(source, source.name)

    def _script(self, script, *words):
        shutil.copytree(ROOT / "docs", "docs", dirs_exist_ok=True)  # a script rewrites the page beside it
        added = {"pose": ("--subjects", "actor10"), "study_results": self._study}.get(Path(script).stem, ())
        with patch.object(sys, "argv", [script, *words, *map(str, added)]):
            runpy.run_path(script, run_name="__main__")

    def _edge(self, name, *words):
        if name in ("run", "demo", "protocol"):
            self._live(name, *words)
        elif name == "subscribe":
            # The laptop is this machine, so its keys need no copying.
            flags = [
                f"keys/clients/{word}" if word == "laptop" else word for word in words if "://" not in word
            ]
            assert '"camera"' in edge_here(name, self._rig.publish, *flags, "--count", 1).stdout
        elif name == "review":
            self._open_page(self._terminal(name, *words, *_ANY_ADDRESS))
        elif name == "doctor":
            # A slow or full machine fails its checks, and is told so.
            report = edge_here(name, *words, code=None).stdout
            assert re.search(r"^ok +models", report, re.MULTILINE)
            assert "--config" not in words or "320x240" in report
        else:
            one_process = ("--jobs", 1)  # starting workers would take longer than these inputs do
            added = {
                "analyze": one_process,
                "evaluate": self._study,
                "train": self._study,
                "simulate": _ONE_SMALL_TAKE.split(),
            }
            edge_here(name, *words, *added.get(name, ()))

    def _live(self, name, *words):
        serves = name == "protocol" or "--dashboard" in words
        words = [self._camera if word == "0" else word for word in words] + [*_ANY_ADDRESS * serves]
        if _is_client([name, *words]):
            # The rig that is running is the first session's, which holds its own subject's folder.
            assert "Joined" in self._open_page(self._terminal(name, *words, "--subject", "P02"))
            return
        words += [*ANY_PORTS, "--model", "eyes-lbp"]  # the model that is quickest to load
        if name == "demo" and "--loop" not in words:
            assert "helmet" in edge_here(name, *words, "--seconds", 0.5).stdout
        elif name == "run" and Path(words[0]).is_file():
            assert "happiness" in edge_here(name, *words).stderr
        else:
            said = self._terminal(name, *words)
            (self._rig,) = until(lambda: said() and running_rigs())
            assert any(row["status"] == "ok" for row in edge.subscribe(self._rig.stream, timeout=60))
            if serves:
                self._open_page(said)

    def _terminal(self, *words):
        """Starts a command that Ctrl-C must end cleanly. Gives a function that reads what it has said."""
        log = Path(self._terminals.enter_context(tempfile.TemporaryDirectory()), "stderr")
        with log.open("w") as file:
            process = self._terminals.enter_context(started(*EDGE, *words, stderr=file))

        def said():
            assert process.poll() is None, log.read_text()
            return log.read_text()

        @self._terminals.callback
        def interrupt():
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0 and "Traceback" not in log.read_text(), log.read_text()

        return said

    def _open_page(self, said):
        url = urlsplit(until(lambda: re.search(r"(https?://\S+)\n", said()))[1])
        if url.scheme == "https":
            tls = ssl.create_default_context(cafile="rig.crt")
            tls.check_hostname = False  # it names the host, and the test stays on loopback
            connection = http.client.HTTPSConnection(url.netloc, context=tls)
        else:
            connection = http.client.HTTPConnection(url.netloc)
        with closing(connection):
            connection.request("GET", f"{url.path}?{url.query}")
            assert connection.getresponse().status == 200
        return said()
