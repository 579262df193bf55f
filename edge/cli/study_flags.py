"""Flags that `evaluate` and `train` share."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Dataset = Annotated[
    Path, Argument(metavar="DATASET", help="A folder of recordings, a labels CSV, or SNaP-2DFe's folder.")
]
FolderRate = Annotated[
    float | None, Option(metavar="N", help="The frame rate of the data set's frame folders.")
]
Classes = Annotated[
    str | None,
    Option(metavar="A,B", help="Your own labels, such as bored,confused,pain, in place of the seven."),
]
PassedOnly = Annotated[
    bool, Option("--passed-only", help="Leave out the takes that failed a check in `edge protocol`.")
]
CacheFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Keep tracked faces here, and not in the user's cache folder.")
]
Jobs = Annotated[int, Option(metavar="N", min=0, help="Processes to use; 0 for every core.")]


def say_where_faces_are(cache: Path | None) -> None:
    from edge.study.cache import KEPT_DAYS
    from edge.study.work import plan_work

    folder = plan_work(cache).cache.folder
    print(f"Tracked faces are cached in {folder}, until unused for {KEPT_DAYS} days.", file=sys.stderr)
