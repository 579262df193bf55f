"""Runs the registration study on simulated takes and on London's photographs, and rewrites docs/results.md.

python benchmarks/study_results.py takes

`takes` is the folder from the `edge simulate` command in docs/results.md.
An interrupted run resumes from the cache.
"""

import argparse
import csv
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.study.allaert.experiments import run_study
from edge.study.allaert.report import study_report
from edge.study.allaert.svm import cross_validate
from edge.study.datasets.dataset import FIXED, HELMET, load_dataset
from edge.study.datasets.labels import read_labels
from edge.study.report.files import as_markdown, write_report
from edge.study.report.parts import Table
from edge.study.work import plan_work

PAGE = Path(__file__).parent.parent / "docs" / "results.md"
FEATURES = "lbp,lbp-top,hoof,residual-flow,hog,net"
SHUFFLES = 10


def london_takes(data):
    """The frontal photograph plays the helmet view, and each three-quarter one the fixed view."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labels.csv")
        with path.open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow(["path", "subject", "expression", "camera", "take"])
            for label in read_labels(data.absolute() / "london" / "labels.csv"):
                if (view := label.other["view"]).endswith("3quarter"):
                    front = label.path.with_name(label.path.name.replace(view, "front"))
                    table.writerow([front, label.subject, label.expression, HELMET, view])
                    table.writerow([label.path, label.subject, label.expression, FIXED, view])
        return load_dataset(path)


def london_tables(report):
    ssim = {
        "SSIM to the unregistered front view": report.table("table1"),
        "SSIM to the registered front view": report.table("table1-same"),
    }
    cells = {name: {row: own["all"] for row, own in table.cells.items()} for name, table in ssim.items()}
    retention = report.table("table2-retention").cells
    cells |= {f"{name}, retention, trained unregistered": row for name, row in retention.items()}
    cells |= report.table("table2-same").cells
    return {"london": Table("", "", "", "Measure", cells)}


def controls(study, takes, work):
    """`lbp` on the helmet view: as it is, with leaking folds, and with each person's labels shuffled."""
    roster = study.roster
    leaking = run_study(takes, "none", "lbp", "paper", work)
    vectors = np.array([found.vectors["none", "lbp", HELMET] for found in study.measures])
    right = np.zeros(len(takes))
    for seed in range(SHUFFLES):
        random, labels = np.random.default_rng(seed), roster.labels.copy()
        for person in sorted(set(roster.people)):
            labels[roster.people == person] = random.permutation(labels[roster.people == person])
        right += cross_validate([[vectors]], labels, roster.people)[0].argmax(1) == labels
    cells = {
        "Folds by person": study.own("lbp", HELMET, "none").right,
        "The paper's random folds": leaking.own("lbp", HELMET, "none").right,
        f"Shuffled labels, mean of {SHUFFLES} shuffles (chance is 14.3)": right / SHUFFLES,
    }
    cells = {name: {"Accuracy": roster.mean(values)} for name, values in cells.items()}
    return {"controls": Table("", "", "", "`lbp` on the helmet view", cells)}


def rewrite(page, tables):
    """Each table goes between `<!-- its name -->` and the next `<!-- end -->`.

    The paper's figures are left out, because they come from other data.
    """

    def fill(marked):
        if marked[1] not in tables:
            return marked[0]
        return f"<!-- {marked[1]} -->\n{as_markdown(replace(tables[marked[1]], paper={}))}\n<!-- end -->"

    text = re.sub(r"<!-- (\S+) -->\n.*?<!-- end -->", fill, page.read_text(encoding="utf-8"), flags=re.DOTALL)
    page.write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("takes", type=Path)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--jobs", type=int, default=0)
    parser.add_argument("--page", type=Path, default=PAGE)
    parser.add_argument("--reports", type=Path, help="also write both full reports into this folder")
    arguments = parser.parse_args()
    work = plan_work(arguments.cache, jobs=arguments.jobs)

    takes = load_dataset(arguments.takes)
    study = run_study(takes, None, FEATURES, "person", work)

    def checked(name, report):
        if report.faults:
            raise SystemExit("\n".join(report.faults))
        if arguments.reports:
            write_report(report, arguments.reports / name)
        return report

    tables = {
        part.name: part for part in checked("simulated", study_report(study)).parts if isinstance(part, Table)
    }
    overall = {
        features: {name: row["all"] for name, row in tables[f"table3-{features}"].cells.items()}
        for features in study.features
    }
    tables["table3-all"] = replace(tables["table2"], cells=overall)
    same = tables["table2-same"].cells
    kept = {features: same[f"{features}, retention"] for features in study.features}
    tables["same-retention"] = replace(tables["table2"], cells=kept)
    rewrite(arguments.page, tables | controls(study, takes, work))
    london = run_study(london_takes(arguments.data), None, "lbp,net", "person", work)
    rewrite(arguments.page, london_tables(checked("london", study_report(london))))
    print(arguments.page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
