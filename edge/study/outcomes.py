"""The answers that a classifier gave to a list of takes, and the tables that any such answers make."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from edge.messages import Array, Row
from edge.settings import EXPRESSIONS, MOTIONS
from edge.study.datasets.dataset import Take, cameras_of
from edge.study.datasets.names import ALL
from edge.study.intervals import Estimate, estimate, ratio
from edge.study.report.parts import Table
from edge.study.timeline import Timeline


class Roster:
    """The takes' labels as columns. In any other column of that length, NaN is a take that does not count."""

    def __init__(self, takes: Sequence[Take], classes: Sequence[str] = EXPRESSIONS) -> None:
        self.takes, self.classes = takes, tuple(classes)
        self.cameras = cameras_of(takes)
        self.people = np.array([take.subject for take in takes])
        self.labels = np.array([self.classes.index(take.expression) for take in takes])
        self.flagged = np.array([bool(take.failed_checks) for take in takes])

    @property
    def simulated(self) -> bool:
        return any(take.simulated for take in self.takes)

    @property
    def facts(self) -> dict[str, object]:
        return {"people": len(set(self.people)), "takes": len(self.takes), "cameras": self.cameras}

    @cached_property
    def motions(self) -> dict[str, Array]:
        """Which takes each motion has, and then all of them."""
        motion = np.array([take.motion or "" for take in self.takes])
        names = dict.fromkeys((*MOTIONS, *sorted(set(motion.tolist()) - {""})))
        return {name: motion == name for name in names if name in motion} | {ALL: np.ones(len(motion), bool)}

    @cached_property
    def expressions(self) -> dict[str, Array]:
        """Which takes each class has, for the classes that have any."""
        return {self.classes[label]: self.labels == label for label in sorted(set(self.labels.tolist()))}

    def filmed_by(self, camera: str) -> Array:
        return np.array([camera in take.clips for take in self.takes])

    def mean(self, values: Array, among: Array | bool = True) -> Estimate | None:
        return estimate(np.where(among, values, np.nan), self.people, self.flagged)

    def retention(self, fixed: Array, helmet: Array, among: Array | bool = True) -> Estimate | None:
        return ratio(
            np.where(among, fixed, np.nan), np.where(among, helmet, np.nan), self.people, self.flagged
        )

    def by_motion(self, values: Array) -> dict[str, Estimate | None]:
        return {name: self.mean(values, among) for name, among in self.motions.items()}


class Outcome:
    """`scores` (takes, classes) is NaN for a take with no face, which is wrong if it is `counted`."""

    def __init__(self, roster: Roster, scores: Array, counted: Array) -> None:
        self.roster, self.scores, self.counted = roster, scores, counted
        self.answers = np.where(np.isnan(scores[:, 0]), len(roster.classes), scores.argmax(1))
        self.right = np.where(counted, self.answers == roster.labels, np.nan)

    def confusion(self) -> Array:
        counts = np.zeros((len(self.roster.classes), len(self.roster.classes) + 1), int)
        np.add.at(counts, (self.roster.labels[self.counted], self.answers[self.counted]), 1)
        return counts

    def rows(self, **setting: str) -> list[Row]:
        return [
            {"take": take.name, "subject": take.subject, "motion": take.motion, **setting}
            | {"expression": take.expression, "answer": (*self.roster.classes, None)[answer]}
            | {"failed_checks": ", ".join(take.failed_checks)}
            for take, answer, counted in zip(self.roster.takes, self.answers, self.counted, strict=True)
            if counted
        ]


def expression_by_motion(outcome: Outcome, name: str, whose: str) -> list[Table]:
    """No table for takes that name no motion."""
    roster = outcome.roster
    cells = {
        expression: roster.by_motion(np.where(among, outcome.right, np.nan))
        for expression, among in roster.expressions.items()
    }
    note = "The share of each expression's takes that was answered right, under each head motion."
    table = Table(name, f"Accuracy by expression and motion: {whose}", note, "Expression", cells)
    return [table] if len(roster.motions) > 1 else []


def coverage_table(roster: Roster, timelines: Sequence[Mapping[str, Timeline]]) -> Table:
    def shares(camera: str) -> Array:
        usable = [own[camera].usable if camera in own else None for own in timelines]
        return np.array(
            [np.nan if frames is None else frames.sum() / max(len(frames), 1) for frames in usable]
        )

    cells = {camera: roster.by_motion(shares(camera)) for camera in roster.cameras}
    note = "The share of a take's frames in which a face was found and its status is ok."
    return Table("faces", "Frames with a face", note, "Camera", cells)
