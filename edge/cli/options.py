"""Flags that several commands share."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from edge.errors import UsageError
from edge.settings import IDENTITY_METHODS, Settings

Command = Callable[..., Any]

Force = Annotated[bool, Option("--force", help="Replace an existing output file.")]
Models = Annotated[
    Path | None, Option(metavar="DIR", help="Folder of the face-finding networks, for offline use.")
]
Region = Annotated[str | None, Option(metavar="L,T,W,H", help="Look only here, in fractions of the frame.")]


def parse_region(text: str | None) -> tuple[float, float, float, float] | None:
    if text is None:
        return None
    try:
        left, top, width, height = map(float, text.split(","))
    except ValueError:
        raise UsageError(f"--region takes four numbers, such as 0.5,0,0.5,1, not {text!r}.") from None
    return left, top, width, height


def refuse_recording_name(out: Path, suffix: str) -> None:
    """Not even --force overwrites a recording."""
    if out.suffix.lower() == ".mcap":
        raise UsageError(f"{out} is a recording's name. Call the file {out.stem}{suffix}.")


def _parameters(function: Command) -> Mapping[str, inspect.Parameter]:
    """Some annotations name types that are imported only for the type checker."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def flags(parameter: str, build: Command) -> Callable[[Command], Command]:
    """Give a command the flags of `build`, and pass it what `build` returns as `parameter`."""
    shared = _parameters(build)

    def decorate(command: Command) -> Command:
        own = [p for p in _parameters(command).values() if p.name != parameter]
        joined = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]

        @functools.wraps(command)
        def with_flags(**values: Any) -> Any:
            built = build(**{name: values.pop(name) for name in shared})
            return command(**values, **{parameter: built})

        with_flags.__signature__ = inspect.Signature(joined)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in joined}
        return with_flags

    return decorate


def _settings(
    model: Annotated[str, Option(metavar="NAME|FILE", help="A shipped or trained model.")] = "default",
    models: Models = None,
    faces: Annotated[
        int, Option(metavar="N", help="Give rows for only the N largest faces.")
    ] = Settings.faces,
    region: Region = None,
    smooth: Annotated[
        float, Option(metavar="SECONDS", help="Smooth the probabilities; 0 for none.")
    ] = Settings.smooth,
    neutral: Annotated[
        Path | None,
        Option(
            help="A resting face: a calibration file, photo or video, or a folder with one for each person."
        ),
    ] = None,
    gallery: Annotated[Path | None, Option(metavar="DIR", help="Name the people enrolled here.")] = None,
    identity_method: Annotated[
        str, Option(metavar="|".join(IDENTITY_METHODS), help="How to match the gallery.")
    ] = "default",
    landmarks: Annotated[bool, Option("--landmarks", help="Add the 468 landmarks to each row.")] = False,
) -> Settings:
    return Settings(
        model, models, faces, parse_region(region), smooth, neutral, gallery, identity_method, landmarks
    )


with_settings = flags("settings", _settings)
