"""Where each of the 42 takes stands, going by the folder and its log."""

from pathlib import Path
from typing import Any

from edge.web.protocol.folder import TakeFolder, prompt_of
from edge.web.protocol.script import PROMPTS, Prompt


class SessionProgress:
    """`recorded` has the log's entry, with the checks, of each attempt that ran to its end."""

    def __init__(self, folder: TakeFolder) -> None:
        self.accepted = folder.accepted()
        self.recorded: dict[str, dict[str, Any]] = {}
        self._unfinished: set[Prompt] = set()
        # The last attempt that was started, and its last entry.
        self.latest: dict[str, Any] = {}
        for entry in folder.history():
            prompt, event = prompt_of(Path(entry["take"])), entry["event"]
            if event == "started":
                self._unfinished.add(prompt)
            elif event == "recorded":
                self.recorded[entry["take"]] = entry
            elif event in ("accept", "keep"):
                self._unfinished.discard(prompt)
            if event in ("started", "keep") or entry["take"] == self.latest.get("take"):
                self.latest = entry

    def is_being_redone(self, prompt: Prompt) -> bool:
        """An accepted take was started again, and neither replaced nor kept since."""
        return prompt in self.accepted and prompt in self._unfinished

    def waiting(self, first: Prompt) -> list[Prompt]:
        """The takes that are left, from `first` on and then round to those that were skipped."""
        at = PROMPTS.index(first)
        ordered = PROMPTS[at:] + PROMPTS[:at]
        return [prompt for prompt in ordered if prompt not in self.accepted or self.is_being_redone(prompt)]

    def standing(self, prompt: Prompt) -> dict[str, Any]:
        """`state` is open, redo, warning, unchecked or ok. `checks` names those that made it so."""
        if prompt not in self.accepted or self.is_being_redone(prompt):
            return {"state": "redo" if prompt in self.accepted else "open", "checks": []}
        checks = self.recorded.get(self.accepted[prompt].name, {}).get("checks", [])
        for state, verdict in (("warning", False), ("unchecked", None)):
            if names := [check["name"] for check in checks if check["passed"] is verdict]:
                return {"state": state, "checks": names}
        return {"state": "ok", "checks": []}
