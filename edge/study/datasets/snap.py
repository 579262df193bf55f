"""SNaP-2DFe: `SNAPcam1|2/<subject>/<sequence>/*.png` and a headerless `subject;sequence;label` list."""

from dataclasses import replace
from pathlib import Path

from edge.errors import EdgeError
from edge.rows.tables import read_headerless, refuse_problems
from edge.study.datasets.labels import Label
from edge.study.datasets.names import expression_named, motion_named

FPS = 30.0
_CAMERAS = {"SNAPcam1": "helmet", "SNAPcam2": "fixed"}


def _root(folder: Path) -> Path | None:
    """The list lies beside the cameras' folders, or in a folder beside them."""
    near = (folder, folder.resolve().parent)
    return next((root for root in near if any((root / camera).is_dir() for camera in _CAMERAS)), None)


def _is_list(path: Path) -> bool:
    """Not a labels CSV, nor the authors' list of folds, which has ten more columns."""
    rows = [[cell.casefold() for cell in cells if cell] for _, cells in read_headerless(path)]
    return 3 <= max(map(len, rows), default=0) <= 4 and not any("path" in row for row in rows)


def find_list(path: Path) -> Path | None:
    """The list of sequences, if `path` is that list or the data set's folder."""
    if path.is_file():
        return (
            path
            if path.suffix.lower() in (".csv", ".txt") and _root(path.parent) and _is_list(path)
            else None
        )
    if _root(path) != path or (path / "labels.csv").exists():
        return None
    files = [file for pattern in ("*.csv", "*.txt", "*/*.csv") for file in sorted(path.glob(pattern))]
    lists = [file for file in files if not file.name.startswith(".") and _is_list(file)]
    if len(lists) != 1:
        found = " and ".join(map(str, lists)) or "none"
        raise EdgeError(
            f"{path} needs one subject;sequence;label list, and has {found}. Name the list itself."
        )
    return lists[0]


def read_list(path: Path) -> list[Label]:
    """A label for each camera of each sequence. A fourth column may name the motion."""
    root = _root(path.parent)
    assert root, "find_list found the cameras"
    labels: list[Label] = []
    problems: list[tuple[int, str]] = []
    for line, cells in read_headerless(path):
        subject, sequence, expression, motion = (*cells, "", "", "")[:4]
        if not labels and (not sequence or expression.casefold() in ("label", "expression")):
            continue  # a title or a header
        try:
            label = Label(root, subject, expression_named(expression), line, take=sequence)
            label = replace(label, motion=motion_named(motion) if motion else None)
            for folder, camera in _CAMERAS.items():
                if (root / folder).is_dir():
                    frames = _frames(root / folder / subject, sequence)
                    labels.append(replace(label, path=frames, camera=camera))
        except ValueError as error:
            numbered = " Replace each number by its expression's name." if expression.isdigit() else ""
            problems.append((line, f"{error}{numbered}"))
    refuse_problems(path, problems)
    return labels


def _frames(person: Path, sequence: str) -> Path:
    """Folders are numbered with three digits, and the list may drop the zeros."""
    for name in (sequence, sequence.zfill(3)):
        if (person / name).is_dir():
            return person / name
    raise ValueError(f"{person / sequence} is missing.")
