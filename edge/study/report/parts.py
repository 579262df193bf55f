"""What a report is made of. Values are fractions where the unit is "%"; the paper's are as it prints them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from edge.messages import Array, Row
from edge.study.intervals import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class ReportPart:
    """`name` is the part's key in the JSON and CSV files."""

    name: str
    title: str
    note: str


@dataclass(frozen=True)
class Table(ReportPart):
    """`corner` heads the rows' names."""

    corner: str
    cells: Mapping[str, Mapping[str, Estimate | None]]
    paper: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    unit: str = "%"

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.cells.values() for column in row))

    @property
    def scale(self) -> float:
        return 100 if self.unit == "%" else 1

    def texts(self, row: str, column: str) -> tuple[str, str, str]:
        """A cell's value, its interval and the paper's figure, for reading."""
        cell, paper = self.cells[row].get(column), self.paper.get(row, {}).get(column)
        places = 1 if self.unit == "%" else 2
        value, span = f"{cell.value * self.scale:.{places}f}" if cell else "–", ""
        if cell and cell.low is not None and cell.high is not None:
            digits = 0 if self.unit == "%" else places
            span = f"{cell.low * self.scale:.{digits}f}–{cell.high * self.scale:.{digits}f}"
        return value, span, "" if paper is None else f"{paper:.{places}f}"


@dataclass(frozen=True)
class Plot(ReportPart):
    figure: Figure


@dataclass(frozen=True)
class Confusions(ReportPart):
    """Counts with a row for each true class, and a column for each answer and then one for no face."""

    classes: tuple[str, ...]
    matrices: Mapping[str, Array]


@dataclass(frozen=True)
class Report:
    """`facts` describe the data and settings. `predictions` has a row for each answer behind the tables.

    `faults` are inputs that could not be read in full, which makes the command fail once it has written.
    `flagged` has the failed checks of the takes that were accepted in spite of them.
    """

    title: str
    parts: list[Table | Plot | Confusions]
    notes: list[str]
    simulated: bool
    facts: Mapping[str, object] = field(default_factory=dict)
    predictions: list[Row] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    flagged: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def table(self, name: str) -> Table:
        return next(part for part in self.parts if isinstance(part, Table) and part.name == name)
