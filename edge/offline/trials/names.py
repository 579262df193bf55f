"""Tells which inputs a log's name or `source` cell means, and what to call each input's participant."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import PurePosixPath

from edge.capture.files import IMAGE_SUFFIXES, RECORDING_SUFFIX, VIDEO_SUFFIXES
from edge.rows.formats import FORMATS
from edge.support.people import person_key

_BIDS_SUBJECT = re.compile(r"(?:^|[/_])(sub-[A-Za-z0-9]+)(?=[/_.]|$)")
_BIDS_ENDING = re.compile(r"(^sub-.*)_[a-z0-9]+$")  # _events, _video, _beh
_SUFFIXES = {*VIDEO_SUFFIXES, *IMAGE_SUFFIXES, RECORDING_SUFFIX, *FORMATS, ".tsv", ".txt"}


def best_matches(name: str, sources: Iterable[str]) -> list[str]:
    """The `sources` that `name` fits best: several if they fit equally, such as a participant's folder."""
    fits = {source: _fit(name, source) for source in sources}
    best = max(fits.values(), default=())
    return [source for source, fit in fits.items() if fit and fit == best]


def participant_of(source: str, sources: Collection[str]) -> str:
    """The BIDS subject, else the file's name, with its folders where another of `sources` has that name."""
    if subject := _BIDS_SUBJECT.search(source.replace("\\", "/")):
        return subject[1]
    own = _parts(source)
    namesakes = {parts for other in sources if (parts := _parts(other))[-1:] == own[-1:]} - {own}
    if not namesakes:
        return own[-1] if own else source
    # P01/video and P02/video are told apart by P01 and P02 alone.
    start = min(_shared(own, other) for other in namesakes)
    end = min(_shared(own[::-1], other[::-1]) for other in namesakes)
    return "/".join(own[start:-end] or own[-1:])


def has_known_suffix(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _SUFFIXES


def _fit(name: str, source: str) -> tuple[int, ...]:
    """Greater is better, and empty is no fit."""
    typed, actual = _keys(name), _keys(source)
    if not typed or not actual:
        return ()
    if shared := _shared(typed[::-1], actual[::-1]):
        # A log from another machine has other folders above, but P01/video is never P02/video.
        if shared < min(len(typed), len(actual)) and typed[-1 - shared] in _numbered(typed[:-1]):
            return ()
        return 4, shared, PurePosixPath(name).suffix.casefold() == PurePosixPath(source).suffix.casefold()
    if _BIDS_ENDING.sub(r"\1", typed[-1]) == _BIDS_ENDING.sub(r"\1", actual[-1]):
        return (3,)
    if _starts(typed[-1], actual[-1]):  # PsychoPy's P01_task_2027-01-05 for the video P01
        return 2, len(actual[-1])
    if typed[-1] in actual[:-1] or _starts(actual[-1], typed[-1]):
        return (1,)
    # P01/trials beside P01/video. A file whose own name has a number is about something more particular.
    is_beside = len(typed) > 1 and typed[:-1] == actual[-len(typed) : -1] and not _numbered(typed[-1:])
    return (1,) if is_beside else ()


def _starts(long: str, short: str) -> bool:
    return long.startswith(short) and long[len(short) : len(short) + 1] in ("_", "-", " ")


def _numbered(folders: Iterable[str]) -> list[str]:
    return [folder for folder in folders if re.search(r"\d", folder)]


def _shared(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


@lru_cache(2**14)
def _parts(path: str) -> tuple[str, ...]:
    posix = PurePosixPath(path.replace("\\", "/"))
    return (posix.with_suffix("") if has_known_suffix(posix.name) else posix).parts


@lru_cache(2**14)
def _keys(path: str) -> tuple[str, ...]:
    return tuple(map(person_key, _parts(path)))
