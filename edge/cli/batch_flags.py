"""Flags of the commands that work through many files."""

from typing import Annotated

from typer import Option

Fps = Annotated[
    float | None, Option(metavar="N", help="Read each folder of images as a sequence of this rate.")
]
Jobs = Annotated[int, Option(metavar="N", min=0, help="Work on N inputs at once; 0 uses every core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")]
Start = Annotated[float | None, Option(metavar="SECONDS", help="Begin at this time of each input.")]
End = Annotated[float | None, Option(metavar="SECONDS", help="Stop before this time of each input.")]
