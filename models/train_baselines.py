"""Trains the paper's three registrations with `lbp` on the training people, as the shipped baselines.

python models/train_baselines.py --data ../shared/data
"""

import argparse
from pathlib import Path

from edge.model.weights import SHIPPED
from edge.study.datasets.dataset import load_dataset
from edge.study.datasets.unseen import training_people
from edge.study.training.fitting import fit_model
from edge.study.work import plan_work


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--jobs", type=int, default=0)
    arguments = parser.parse_args()
    work = plan_work(arguments.cache, jobs=arguments.jobs)
    takes = [take for name in ("ravdess", "london") for take in load_dataset(arguments.data / name)]
    allowed = training_people(takes)
    takes = [take for take in takes if take.subject in allowed and "profile" not in take.name]
    for registration in ("eyes", "shape", "3dmm"):
        name = f"{registration}-lbp"
        trained = fit_model(takes, SHIPPED / f"{name}.model.onnx", registration, "lbp", None, work)
        for head, score in trained.scores.items():
            print(f"{name}, {head}, folds by person over the training people: {score.accuracy}", flush=True)


if __name__ == "__main__":
    main()
