"""What training gives back, and how it reads."""

from dataclasses import dataclass

import numpy as np

from edge.messages import Array
from edge.model.classifier import Recipe
from edge.study.intervals import Estimate, estimate


@dataclass(frozen=True)
class Score:
    """How a head did on people that it had not seen, counting each camera's view of each take.

    `confusions[truth][answer]` counts those views, and the answer "no answer" those that got none.
    `chance` is the accuracy of guessing, and `majority` that of always naming the commonest class.
    """

    accuracy: Estimate
    recall: dict[str, Estimate]
    confusions: dict[str, dict[str, int]]
    chance: float
    majority: float

    @classmethod
    def of(cls, classes: tuple[str, ...], labels: Array, answers: Array, people: Array) -> Score | None:
        """`labels` and `answers` are places in `classes`. An answer just past them is none."""
        right = answers == labels
        if not (accuracy := estimate(right, people)):
            return None
        own = {name: labels == index for index, name in enumerate(classes) if index in labels}
        recall = {name: found for name, at in own.items() if (found := estimate(right[at], people[at]))}
        shown = {
            name: index
            for index, name in enumerate((*classes, "no answer"))
            if name in own or index in answers
        }
        confusions = {
            truth: {name: int((answers[at] == index).sum()) for name, index in shown.items()}
            for truth, at in own.items()
        }
        return cls(accuracy, recall, confusions, 1 / len(own), float(np.bincount(labels).max() / len(labels)))

    def table(self) -> str:
        answers = next(iter(self.confusions.values()))
        rows = [["True class", "Recall", *answers]]
        rows += [
            [name, f"{self.recall[name].value:.1%}", *map(str, counts.values())]
            for name, counts in self.confusions.items()
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(["", name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)])
            for name, *cells in rows
        )


@dataclass(frozen=True)
class Trained:
    """`scores` has the "plain" head and, if the model takes a resting face, the "calibrated" one.

    A score is None where there were too few people to measure it. `notes` are what the user should know.
    """

    recipe: Recipe
    scores: dict[str, Score | None]
    notes: list[str]

    def __str__(self) -> str:
        return "\n\n".join(_described(head, score) for head, score in self.scores.items())


def _described(head: str, score: Score | None) -> str:
    title = f"Accuracy on unseen people{', calibrated' * (head == 'calibrated')}"
    if score is None:
        return f"{title}: not measured, which needs two unseen people with two classes each"
    return (
        f"{title}: {score.accuracy}\n"
        f"Chance is {score.chance:.1%}, and always naming the commonest class gives {score.majority:.1%}.\n"
        f"Recall by class, and how often each answer was given:\n{score.table()}"
    )
