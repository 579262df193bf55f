"""Do expressions survive head movement? Retention by motion, and how often a neutral face reads neutral.

python benchmarks/head_motion.py takes --subjects actor13,actor14,actor15,actor16,actor17,actor18

`takes` is a folder from `edge simulate` or `edge protocol`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import edge
from edge.study.datasets.dataset import FIXED, load_dataset
from edge.study.datasets.unseen import training_people
from edge.study.outcomes import Roster
from edge.study.report.files import as_markdown
from edge.study.report.parts import Table
from edge.study.scoring import score_model
from edge.study.work import plan_work


def print_table(title, heading, cells):
    print(f"\n{title}\n\n{as_markdown(Table('', title, '', heading, cells))}", flush=True)


def retention(takes, models, work):
    by_model = {}
    for model in models:
        report = score_model(takes, model, work)
        if report.faults:
            raise SystemExit("\n".join(report.faults))
        by_model[model] = next(part for part in report.parts if part.name == "by-motion").cells
        print(f"{model}: {report.facts['takes']} takes of {report.facts['people']} people")
    for column, title in [
        ("helmet", "Helmet accuracy"),
        ("fixed", "Fixed accuracy"),
        ("retention", "Retention"),
    ]:
        cells = {
            model: {motion: row[column] for motion, row in rows.items()} for model, rows in by_model.items()
        }
        print_table(f"{title} (%)", "Model", cells)


def neutral_shares(take, model):
    """While the head is furthest out: neutral among the ok frames, and ok among all frames."""
    start, end = take.held or (0, np.inf)
    rows = edge.analyze(take.clips[FIXED].path, model=model, faces=1)
    answers = [row["expression"] for row in rows if row["camera"] == FIXED and start <= row["time"] <= end]
    ok = [answer == "neutral" for answer in answers if answer]
    return np.mean(ok) if ok else 0.0, len(ok) / len(answers)


def neutral(takes, model, video):
    roster = Roster([take for take in takes if take.expression == "neutral"])
    if roster.takes:
        reads, ok = np.array([neutral_shares(take, model) for take in roster.takes]).T
        cells = {"neutral, of ok": roster.by_motion(reads), "ok, of all": roster.by_motion(ok)}
        print_table(f"A neutral face in the fixed view, {model} (% of held frames)", "Frames", cells)
    if video:
        rows = list(edge.analyze(video, model=model))
        answers = [row["expression"] for row in rows if row["status"] == "ok"]
        print(f"\n{video.name}: {answers.count('neutral')} neutral of {len(answers)} ok, of {len(rows)} rows")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("takes", type=Path)
    parser.add_argument("--subjects", help="only these people, as a,b")
    parser.add_argument("--models", default="default,eyes-lbp,shape-lbp,3dmm-lbp", help="names or files")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--jobs", type=int, default=0)
    parser.add_argument(
        "--tuning", action="store_true", help="allow training people, and skip the test video"
    )
    arguments = parser.parse_args()

    takes = load_dataset(arguments.takes)
    takes = [
        take for take in takes if not arguments.subjects or take.subject in arguments.subjects.split(",")
    ]
    seen = training_people(takes)
    if arguments.tuning:
        print("The models may have seen these people: these figures are for tuning only.")
        takes = [replace(take, subject=f"seen {take.subject}") for take in takes]
    else:
        takes = [take for take in takes if take.subject not in seen]
    if not takes:
        parser.error("no takes of people that the models have not seen; --tuning allows the others")
    if any(take.simulated for take in takes):
        print("Simulated takes.")
    models = arguments.models.split(",")
    retention(takes, models, plan_work(arguments.cache, jobs=arguments.jobs))
    neutral(takes, models[0], None if arguments.tuning else arguments.data / "video" / "head-turn.mp4")


if __name__ == "__main__":
    main()
