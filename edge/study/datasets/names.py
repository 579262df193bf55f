"""The names of classes and head motions, as people type them."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from unicodedata import normalize

from edge.errors import UsageError, unknown
from edge.rows.columns import RESERVED
from edge.rows.tables import Problem
from edge.settings import EXPRESSIONS, MOTIONS

ALL, MEAN = "all", "mean"  # rows of a report, beside those of the classes
MAX_CLASSES, MAX_CLASS_NAME = 32, 40

_SYNONYMS = {
    "neutral": ("neutrality", "rest", "resting"),
    "happiness": ("happy", "joy", "smile", "smiling"),
    "sadness": ("sad",),
    "anger": ("angry",),
    "fear": ("fearful", "afraid", "scared"),
    "surprise": ("surprised",),
    "disgust": ("disgusted",),
    "static": ("still", "nothing"),
    "tx": ("t_x", "translation", "slide"),
    "roll": ("tilt",),
    "pitch": ("nod",),
    "yaw": ("turn",),
    "diagonal": ("diag",),
}


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split())


def class_named(text: str, names: Sequence[str]) -> str | None:
    """The one of `names` that `text` spells in any letter case, or else the one that it is a synonym of."""
    word, known = _folded(text), {_folded(name): name for name in names}
    return known.get(word) or next(
        (name for key, name in known.items() if word in _SYNONYMS.get(key, ())), None
    )


def expression_named(text: str) -> str:
    """Raises ValueError with the nearest valid name."""
    return _required("expression", text, EXPRESSIONS)


def motion_named(text: str) -> str:
    return _required("motion", text, MOTIONS)


def _required(kind: str, text: str, names: Sequence[str]) -> str:
    if name := class_named(text, names):
        return name
    raise ValueError(unknown(kind, text, names))


def own_classes(listed: str | Iterable[str]) -> tuple[str, ...]:
    """The classes of `--classes`, checked: each becomes a column of every result."""
    typed = listed.split(",") if isinstance(listed, str) else listed
    names = tuple(" ".join(normalize("NFC", name).split()) for name in typed if name.strip())
    if not 2 <= len(names) <= MAX_CLASSES:
        raise UsageError(f"--classes takes 2 to {MAX_CLASSES} labels with commas between, not {len(names)}.")
    taken = {*RESERVED, ALL, MEAN}
    keys = [_folded(name) for name in names]
    for name, key in zip(names, keys, strict=True):
        if not (name[0].isalpha() and name.isprintable() and len(name) <= MAX_CLASS_NAME) or set(name) & set(
            ',;|"'
        ):
            raise UsageError(
                f"The class {name[:60]!r} cannot head a column. Start it with a letter, "
                f'use at most {MAX_CLASS_NAME} characters, and leave out , ; | and ".'
            )
        if key in taken:
            raise UsageError(f"Results already use the name {key!r}. Call that class something else.")
        if keys.count(key) > 1:
            raise UsageError(f"--classes has {name!r} twice.")
    return names


def unknown_labels(
    lines: Mapping[str, Sequence[int]], known: Iterable[str], classes: Sequence[str]
) -> tuple[list[Problem], str]:
    """One problem for each label that is not among `classes`, at its first line, and the way out."""
    problems = []
    for label, where in lines.items():
        nearest = get_close_matches(_folded(label), classes, n=1)
        more = f", here and on {len(where) - 1} more {'line' if len(where) == 2 else 'lines'}" * (
            len(where) > 1
        )
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        problems.append((where[0], f"Unknown expression {label!r}{more}.{hint}"))
    return problems, classes_advice([*known, *lines], classes) if lines else ""


def classes_advice(labels: Iterable[str], classes: Sequence[str]) -> str:
    found = list({_folded(label): label for label in labels}.values())
    flag = f"--classes {shlex.quote(','.join(found[:MAX_CLASSES]))}"
    return f"The classes are {', '.join(classes)}. To train or evaluate with labels of your own, give {flag}"
