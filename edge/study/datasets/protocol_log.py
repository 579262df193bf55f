"""What `edge protocol` noted about the takes in a participant's folder."""

import json
from contextlib import suppress
from pathlib import Path

LOG_NAME = "log.jsonl"


def failed_checks(folder: Path) -> dict[str, tuple[str, ...]]:
    """For each take's file name, the checks that it failed. A line that a power cut spoilt is skipped."""
    log, failed = folder / LOG_NAME, {}
    for line in log.read_bytes().splitlines() if log.is_file() else ():
        with suppress(ValueError, KeyError, TypeError):
            entry = json.loads(line)
            failed[entry["take"]] = tuple(
                check["name"] for check in entry["checks"] if check["passed"] is False
            )
    return failed
