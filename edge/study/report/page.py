"""A report as one HTML page that needs no other file, no script and no network."""

import base64
import io
from html import escape
from pathlib import Path

from edge import __version__
from edge.messages import Array
from edge.study.datasets.dataset import flagged_note
from edge.study.intervals import FEWEST_PEOPLE
from edge.study.report.parts import Confusions, Plot, Report, Table

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SIMULATED = (
    "<b>Simulated data.</b> Takes in this report were rendered by <code>edge simulate</code>, not filmed."
)
_READING = (
    "Under each value are its 95% interval over people, and the takes behind it. There is no interval with "
    f"fewer than {FEWEST_PEOPLE} people, or where they do not differ."
)
# As `edge protocol` names them to the operator.
_MOTIONS = {
    "static": ("Still", "the head does not move"),
    "tx": ("Slide", "from side to side, facing forward"),
    "roll": ("Tilt", "from shoulder to shoulder"),
    "pitch": ("Nod", "up and down"),
    "yaw": ("Turn", "left and right"),
    "diagonal": ("Diagonal", "leaning and turning from corner to corner"),
}
_PAPER = " The paper's figures were measured on its own data."
_MATRIX = "A row is the true expression and a column the answer. The last column counts takes with no face."
_DPI = 150
_FLAGGED_SHOWN = 10


def page(report: Report) -> str:
    style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    facts = "".join(
        f"<div><dt>{escape(name)}</dt><dd>{escape(_listed(value))}</dd></div>"
        for name, value in report.facts.items()
    )
    printed = any(isinstance(part, Table) and part.paper for part in report.parts)
    faults = _items(report.faults)
    links = "".join(f'<a href="#{escape(part.name)}">{escape(part.title)}</a>' for part in report.parts)
    sections = "\n".join(map(_section, report.parts))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(report.title)}</title><style>{style}</style></head><body>
<nav>{links}</nav><main>
{f'<p class="banner">{_SIMULATED}</p>' if report.simulated else ""}
<h1>{escape(report.title)}</h1><dl>{facts}</dl>
{f'<div class="banner fault"><b>Some inputs could not be used in full.</b>{faults}</div>' if faults else ""}
{_flagged(report)}
{_items([*report.notes, _READING + _PAPER * printed, *_motion_key(report)])}
{sections}
<footer>edge {__version__}. The labels describe a face's appearance, not what someone feels.</footer>
</main></body></html>
"""


def _flagged(report: Report) -> str:
    if not report.flagged:
        return ""
    takes = _items([f"{take}: {', '.join(checks)}" for take, checks in report.flagged.items()])
    return f"""<div class="banner"><b>{flagged_note(len(report.flagged))}</b> In a table, † counts them.
<details{" open" * (len(report.flagged) <= _FLAGGED_SHOWN)}><summary>The takes, and what they failed</summary>
{takes}</details></div>"""


def _motion_key(report: Report) -> list[str]:
    named = {
        name for part in report.parts if isinstance(part, Table) for name in (*part.cells, *part.columns)
    }
    keys = [
        f"{motion} is {title} ({meaning})" for motion, (title, meaning) in _MOTIONS.items() if motion in named
    ]
    return [f"Head motions: {'; '.join(keys)}."] if keys else []


def _heading(name: str) -> str:
    return f"{name} ({_MOTIONS[name][0]})" if name in _MOTIONS and name != "diagonal" else escape(name)


def _listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _items(texts: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in texts)}</ul>" if texts else ""


def _section(part: Table | Plot | Confusions) -> str:
    heading = f"<h2>{escape(part.title)}</h2><p>{escape(part.note)}</p>"
    return f'<section id="{escape(part.name)}">{heading}{_body(part)}</section>'


def _body(part: Table | Plot | Confusions) -> str:
    if isinstance(part, Table):
        return _table(part)
    if isinstance(part, Confusions):
        matrices = "".join(_matrix(part.classes, *named) for named in part.matrices.items())
        return f'<p>{_MATRIX}</p><div class="matrices">{matrices}</div>'
    image = io.BytesIO()
    part.figure.savefig(image, format="png", dpi=_DPI)
    source = base64.b64encode(image.getvalue()).decode()
    width = round(part.figure.get_figwidth() * 96)
    return f'<img alt="{escape(part.title)}" width="{width}" src="data:image/png;base64,{source}">'


def _table(table: Table) -> str:
    unit = f" <small>{escape(table.unit)}</small>"
    head = "".join(f"<th>{_heading(column)}{unit}</th>" for column in table.columns)
    rows = [f"<tr><th>{escape(table.corner)}</th>{head}</tr>"]
    for row, cells in table.cells.items():
        line = f'<tr><th scope="row">{_heading(row)}</th>'
        for column in table.columns:
            value, span, paper = table.texts(row, column)
            line += f"<td>{value}<small>{span}</small>"
            if cell := cells.get(column):
                mark = f' <b class="flagged">†{cell.flagged}</b>' if cell.flagged else ""
                line += f"<small>{cell.samples}{mark}</small>"
            line += f'<small class="paper">paper {paper}</small></td>' if paper else "</td>"
        rows.append(f"{line}</tr>")
    return f'<div class="wide"><table class="values">{"".join(rows)}</table></div>'


def _matrix(classes: tuple[str, ...], name: str, counts: Array) -> str:
    head = "".join(f'<th scope="col">{escape(answer)}</th>' for answer in classes)
    rows = [f'<tr><th></th>{head}<th scope="col">no face</th></tr>']
    for truth, row in zip(classes, counts.tolist(), strict=True):
        if any(row):
            cells = "".join(_shaded(count, count / sum(row)) for count in row)
            rows.append(f'<tr><th scope="row">{escape(truth)}</th>{cells}</tr>')
    return f'<table class="matrix"><caption>{escape(name)}</caption>{"".join(rows)}</table>'


def _shaded(count: int, share: float) -> str:
    return f'<td style="--share:{share:.2f}"{" class=dark" * (share > 0.6)}>{count or ""}</td>'
