"""What a command says once about the rows that it made."""

from collections.abc import Iterable

from edge.messages import Row
from edge.settings import MAX_FACES, Settings

_SOURCES_NAMED = 3


class Notices:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._told_of_limit = False
        self._calibrated: dict[str, bool] = {}

    def note(self, rows: Iterable[Row]) -> list[str]:
        """What to say at once."""
        notices, limit = [], self._settings.faces
        for row in rows:
            if (row["faces"] or 0) > limit and not self._told_of_limit:
                self._told_of_limit = True
                way_out = (
                    "Raise --faces to get them all." if limit < MAX_FACES else "Narrow it with --region."
                )
                notices.append(
                    f"{row['source']} shows {row['faces']} faces at frame {row['frame']}, "
                    f"and rows are given for the largest {limit} only. {way_out}"
                )
            if self._settings.neutral and row["status"] == "ok" and not self._calibrated.get(row["source"]):
                self._calibrated[row["source"]] = row["calibrated"]
        return notices

    def finish(self) -> list[str]:
        """What to say after the last row."""
        missed = [source for source, calibrated in self._calibrated.items() if not calibrated]
        if not missed:
            return []
        more = f" and {len(missed) - _SOURCES_NAMED} more" * (len(missed) > _SOURCES_NAMED)
        return [
            f"The resting face {self._settings.neutral} matched nobody in "
            f"{', '.join(missed[:_SOURCES_NAMED])}{more}, so those rows are not calibrated."
        ]
