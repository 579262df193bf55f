"""From a labels CSV to recordings: one sitting for each person, one file for each take."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from edge.errors import EdgeError, UsageError, unknown
from edge.messages import Frame, Origin
from edge.recording.header import Header, TakeLabel
from edge.recording.writer import RecordingWriter
from edge.settings import EXPRESSIONS, MOTIONS
from edge.simulation.head import build_head
from edge.simulation.pictures import choose_portraits
from edge.simulation.source import LabelledSource
from edge.simulation.take import SimulatedTake, Staging
from edge.support.files import move_into_place, reserve, why_unwritable
from edge.support.people import person_key

TRUTH = "truth"


@dataclass(frozen=True)
class Sitting:
    subject: str
    labels: tuple[LabelledSource, ...]
    expressions: tuple[str, ...]
    motions: tuple[str, ...]
    staging: Staging
    folder: Path
    models: Path | None = None

    def path(self, expression: str, motion: str) -> Path:
        name = re.sub(r"[^\w -]", lambda sign: f"%{ord(sign[0]):02X}", self.subject)
        return self.folder / f"{name}-{expression}-{motion}.mcap"

    def apex_rank(self, expression: str, motion: str) -> int:
        """Which of an expression's pictures a take shows. They rotate, so no motion always has the best."""
        start = int(self.staging.random(self.subject, "apex").integers(len(MOTIONS)))
        return (start + EXPRESSIONS.index(expression) + MOTIONS.index(motion)) % len(MOTIONS)


def plan_sittings(
    labels: Iterable[LabelledSource],
    folder: Path,
    staging: Staging,
    subjects: Sequence[str],
    expressions: Sequence[str],
    motions: Sequence[str],
    models: Path | None = None,
) -> list[Sitting]:
    """With no `subjects` or `expressions`, all that the labels have. Refuses to overwrite a recording."""
    people: dict[str, list[LabelledSource]] = defaultdict(list)
    for label in labels:
        people[person_key(label.subject)].append(label)
    for subject in subjects:
        if person_key(subject) not in people:
            raise UsageError(unknown("subject", subject, (rows[0].subject for rows in people.values())))
    sittings = []
    for person in dict.fromkeys(person_key(subject) for subject in subjects or people):
        rows = people[person]
        labelled = {row.expression for row in rows} | {"neutral" for row in rows if row.neutral}
        shown = expressions or [name for name in EXPRESSIONS if name in labelled]
        sitting = Sitting(rows[0].subject, tuple(rows), tuple(shown), tuple(motions), staging, folder, models)
        for path in (sitting.path(expression, motion) for expression in shown for motion in motions):
            if path.exists():
                raise UsageError(
                    f"{path} exists, and a recording is never overwritten. Choose another --out."
                )
        sittings.append(sitting)
    if cause := why_unwritable(folder):
        raise UsageError(f"{folder} cannot be written: {cause}. Choose another folder.")
    return sittings


def record_sitting(sitting: Sitting) -> tuple[list[Path], list[str]]:
    """The files written, and why any take could not be."""
    subject, staging = sitting.subject, sitting.staging
    try:
        rest, apexes = choose_portraits(sitting.labels, sitting.expressions, sitting.models)
    except EdgeError as error:
        return [], [f"{subject}: {error}"]
    written = []
    for expression, pictures in apexes.items():
        for motion in sitting.motions:
            apex = pictures[sitting.apex_rank(expression, motion) % len(pictures)]
            head = build_head(rest, apex, staging.random(subject))
            written.append(sitting.path(expression, motion))
            write_take(written[-1], SimulatedTake(head, subject, expression, motion, staging))
    missing = (expression for expression in sitting.expressions if expression not in apexes)
    return written, [f"{subject}: No picture of {name} shows a clear, frontal face." for name in missing]


def write_take(path: Path, take: SimulatedTake) -> None:
    """No clock was read, so the origin is zero and the same seed gives the same file."""
    labelled = TakeLabel(*take.names, *take.act.held)
    notes = {"simulator": asdict(take.staging)}
    header = Header(Origin(0.0, 0.0), tuple(take.cameras), True, simulated=True, take=labelled, notes=notes)
    with reserve(path) as drafts:  # half a take would pass for a whole one
        with RecordingWriter(drafts / path.name, header) as writer:
            for message in take.messages():
                writer.write(message)
                if isinstance(message, Frame):
                    writer.write_json(TRUTH, message.stamp.time, take.truth(message.stamp))
        for part in reversed(writer.paths):
            move_into_place(part, path.with_name(part.name))
