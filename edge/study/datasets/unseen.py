"""Keeps the people that the shipped weights were trained on out of those weights' scores."""

import json
import re
from collections.abc import Iterable, Sequence

from edge.model.weights import NETWORKS, SHIPPED
from edge.study.datasets.dataset import Take
from edge.support.people import person_key

# How the training sets name their files, which outlives any renaming of the subjects.
_RAVDESS = re.compile(r"(?:^|/)\d\d(?:-\d\d){5}-(\d\d)(?:\.\w+)?$")
_LONDON = re.compile(r"(?:^|/)(\d{3})(?:/(?:neutral|smiling)_(?:front|left_|right_)\w*|_\d\d)\.jpg$")


def uses_net(features: str) -> bool:
    return not NETWORKS.keys().isdisjoint(features.split("+"))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", person_key(name))


def _aliases(take: Take) -> set[str]:
    """Anyone may call a participant 001, so a bare number counts only where the files cannot tell."""
    names = {_plain(take.subject)} if take.simulated or not take.subject.isdigit() else set()
    for clip in take.clips.values():
        path = clip.path.as_posix()
        names |= {f"actor{number}" for number in _RAVDESS.findall(path)} | set(_LONDON.findall(path))
    return names


def training_people(takes: Iterable[Take]) -> set[str]:
    """The subjects among `takes` that the shipped weights have seen."""
    listed = json.loads((SHIPPED / "net.json").read_text(encoding="utf-8-sig"))["trained_on"]
    known = set(map(_plain, listed))
    return {take.subject for take in takes if _aliases(take) & known}


def left_out_note(what: str, people: set[str], takes: Sequence[Take]) -> list[str]:
    if not people:
        return []
    rest = len({take.subject for take in takes} - people)
    return [
        f"{what} was trained on {', '.join(sorted(people))}, so it is scored on the other {rest} only. "
        "If those are other people of the same names, rename them."
    ]
