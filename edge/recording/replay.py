"""How a replay's settings compare with those that its session ran with."""

from dataclasses import fields, replace
from typing import Any

from edge.recording.header import Header
from edge.recording.reader import Recording
from edge.recording.topics import RESTING_FACE
from edge.settings import Settings

# The settings that change the values in a row. A recording brings its own resting faces.
_COMPARED = ("faces", "region", "smooth", "gallery", "identity_method")


def session_settings(header: Header) -> Settings:
    """The session's flags, without the resting face and the networks' folder, which were the rig's files."""
    known = {field.name for field in fields(Settings)}
    settings = Settings(**{name: value for name, value in header.settings.items() if name in known})
    region: Any = settings.region and tuple(settings.region)
    return replace(settings, region=region, neutral=None, models=None)


def settings_notice(recording: Recording, settings: Settings, model_sha256: str) -> str | None:
    """A sentence for the user, if a replay with `settings` will not give the rows of the session."""
    header = recording.header
    if not header.settings:  # The simulator's takes were never analysed.
        return None
    session = session_settings(header)
    differences = [
        f"--{name.replace('_', '-')} was {_shown(getattr(session, name))} and is now {_shown(now)}"
        for name in _COMPARED
        if _shown(now := getattr(settings, name)) != _shown(getattr(session, name))
    ]
    if header.models and model_sha256 not in header.models.values():
        now = "another model of that name" if str(settings.model) == str(session.model) else settings.model
        differences.insert(0, f"--model was {session.model} and is now {now}")
    neutral = header.settings.get("neutral")
    if settings.neutral and str(settings.neutral) != neutral:
        differences.append(f"--neutral was {_shown(neutral)} and is now {settings.neutral}")
    elif neutral and not settings.neutral and not recording.series(RESTING_FACE):
        differences.append(f"--neutral was {neutral}, which this recording does not hold")
    if not differences:
        return None
    return f"{recording.source} is replayed with other settings than its session: {'; '.join(differences)}."


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_shown, value))
    return "not given" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
